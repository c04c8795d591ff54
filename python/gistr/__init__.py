"""Keep the parts of a text that matter, to a budget.

A `str` is plain text, a `PathLike` is a file or a folder, and `bytes` are a file's content. The options are the
command's long names, as keywords: see `Options`.
"""

from gistr._errors import (
    BudgetError,
    Error,
    GistrWarning,
    InputError,
    ModelError,
    TooLongError,
    TypedWarning,
    UsageError,
)
from gistr._evaluate import Evaluation, evaluate
from gistr._native import VERSION as __version__
from gistr._options import Options
from gistr._results import Counts, Keyword, Segment, Source, Span, Summary
from gistr._rouge import rouge
from gistr._summarizer import Summarizer, fit_messages, keywords, split, summarize
from gistr._train import train
from gistr._writer import Unsupported, Writer, Written, WrittenSentence, write

__all__ = [
    "BudgetError",
    "Counts",
    "Error",
    "Evaluation",
    "GistrWarning",
    "InputError",
    "Keyword",
    "ModelError",
    "Options",
    "Segment",
    "Source",
    "Span",
    "Summarizer",
    "Summary",
    "TooLongError",
    "TypedWarning",
    "Unsupported",
    "UsageError",
    "Writer",
    "Written",
    "WrittenSentence",
    "__version__",
    "evaluate",
    "fit_messages",
    "keywords",
    "rouge",
    "split",
    "summarize",
    "train",
    "write",
]

# So that tracebacks and users' pickles hold the public names, and the private modules can move.
for _name in set(__all__) - {"__version__"}:
    globals()[_name].__module__ = __name__
