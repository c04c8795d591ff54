"""Drop-in replacements for rouge-score and LLMLingua: change the import, and keep the rest.

from gistr.compat import rouge_scorer, scoring    # for `from rouge_score import ...`
from gistr.compat import PromptCompressor         # for `from llmlingua import ...`
"""

from gistr.compat import rouge_scorer, scoring
from gistr.compat._llmlingua import PromptCompressor
from gistr.compat.rouge_scorer import RougeScorer
from gistr.compat.scoring import AggregateScore, BootstrapAggregator, Score

__all__ = [
    "AggregateScore",
    "BootstrapAggregator",
    "PromptCompressor",
    "RougeScorer",
    "Score",
    "rouge_scorer",
    "scoring",
]
