"""A replacement for `rouge_score.rouge_scorer`."""

import json
from collections.abc import Iterable
from typing import Protocol

from gistr import UsageError, _native, split
from gistr._errors import warn
from gistr._options import as_json
from gistr._sources import checked
from gistr.compat.scoring import Score

__all__ = ["RougeScorer"]


class _Tokenizer(Protocol):
    def tokenize(self, text: str) -> Iterable[str]: ...


class RougeScorer:
    """Gives rouge-score's figures. Like it, it sees only ASCII letters and digits: `gistr.rouge` reads every script."""

    def __init__(
        self,
        rouge_types: Iterable[str],
        use_stemmer: bool = False,
        split_summaries: bool = False,
        tokenizer: _Tokenizer | None = None,
    ) -> None:
        self.rouge_types = list(rouge_types)
        self._tokenizer, self._splits = tokenizer, split_summaries
        self._settings = as_json(
            {"metrics": self.rouge_types, "ascii": True, "stem": bool(use_stemmer and not tokenizer)}
        )
        # This call validates the metric names.
        _native.rouge("", [""], self._settings)
        if use_stemmer and tokenizer:
            warn("use_stemmer has no effect with a tokenizer of your own, as in rouge-score")
        if split_summaries:
            warn("split_summaries uses gistr's sentences and not NLTK's, so rougeLsum can differ from rouge-score's")

    def score(self, target: str, prediction: str) -> dict[str, Score]:
        """Returns a score for each of `rouge_types`. The reference is the first argument."""
        token_ids: dict[str, int] = {}
        reference, candidate = (self._prepare(text, token_ids) for text in (target, prediction))
        scores = json.loads(_native.rouge(candidate, [reference], self._settings))
        return {name: Score(*(scores[name][key] for key in ("precision", "recall", "f1"))) for name in self.rouge_types}

    def score_multi(self, targets: Iterable[str], prediction: str) -> dict[str, Score]:
        """For each metric, the score against the target that gives the best F-measure."""
        scores = [self.score(target, prediction) for target in targets]
        if not scores:
            raise UsageError("there is no target to score against; give at least one")
        return {
            name: max((by_metric[name] for by_metric in scores), key=lambda score: score.fmeasure)
            for name in self.rouge_types
        }

    def _prepare(self, text: str | bytes, token_ids: dict[str, int]) -> str:
        text = checked("the text", text.decode() if isinstance(text, bytes) else text)
        lines = [" ".join(unit.text.split()) for unit in split(text)] if self._splits else text.split("\n")
        if self._tokenizer:
            # A number stands for each token, so that gistr's own tokenizer leaves it whole.
            tokenized = (self._tokenizer.tokenize(line) for line in lines if line)
            lines = [" ".join(str(token_ids.setdefault(token, len(token_ids))) for token in line) for line in tokenized]
        return "\n".join(lines)
