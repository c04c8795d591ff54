"""A replacement for `rouge_score.scoring`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gistr import UsageError, _native

__all__ = ["AggregateScore", "BootstrapAggregator", "Score", "fmeasure"]


class Score(NamedTuple):
    """One metric of one pair of texts."""

    precision: float
    recall: float
    fmeasure: float


class AggregateScore(NamedTuple):
    """The ends of an interval, and the median of the resampled means."""

    low: Score
    mid: Score
    high: Score


class BootstrapAggregator:
    """Intervals for the mean of many scores. Its resampling is seeded, so the same scores give the same interval."""

    def __init__(self, confidence_interval: float = 0.95, n_samples: int = 1000) -> None:
        if not 0 <= confidence_interval <= 1:
            raise UsageError(f"confidence_interval is {confidence_interval}; give a share from 0 to 1")
        if n_samples < 1:
            raise UsageError(f"n_samples is {n_samples}; give at least 1")
        self._tail = (1 - confidence_interval) / 2
        self._resamples = n_samples
        self._scores: defaultdict[str, list[Score]] = defaultdict(list)

    def add_scores(self, scores: Mapping[str, Score]) -> None:
        """Adds one pair's scores, as `RougeScorer.score` gives them."""
        for metric, score in scores.items():
            self._scores[metric].append(score)

    def aggregate(self) -> dict[str, AggregateScore]:
        """Returns a confidence interval for each metric."""
        return {metric: self._interval(scores) for metric, scores in self._scores.items()}

    def _interval(self, scores: list[Score]) -> AggregateScore:
        means = _native.resampled_means(list(zip(*scores, strict=True)), self._resamples)
        quantiles = (self._tail, 0.5, 1 - self._tail)
        return AggregateScore(
            *(type(scores[0])(*(_quantile(column, share) for column in means)) for share in quantiles)
        )


def _quantile(ordered: Sequence[float], share: float) -> float:
    below, part = divmod(share * (len(ordered) - 1), 1)
    low, high = ordered[int(below)], ordered[min(int(below) + 1, len(ordered) - 1)]
    return low + (high - low) * part


def fmeasure(precision: float, recall: float) -> float:
    """Returns the harmonic mean of precision and recall."""
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0
