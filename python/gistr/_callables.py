"""The options that cannot be JSON: a scorer, a function that counts tokens, and compiled patterns."""

import array
import inspect
import operator
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from gistr._errors import UsageError
from gistr._options import Scorer, TokenCounter, as_json


@dataclass(frozen=True, slots=True)
class Callables:
    """A user's functions and patterns, wrapped for the native module, which calls these methods.

    The methods check the types of the results. The native module checks the number of scores, and rejects NaN.
    """

    scorer: Scorer | None
    tokenizer: TokenCounter | None
    patterns: list[re.Pattern[str]]

    def score(self, units: list[str], query: str | None) -> list[float]:
        assert self.scorer is not None
        result = self.scorer(units, query)
        if not isinstance(result, Iterable) or isinstance(result, str | bytes | Mapping | set | frozenset):
            raise UsageError(f"`scorer` returned {_describe(result)}; return a list with a number for each unit")
        scores: list[Any] = list(result)
        try:
            return array.array("d", scores).tolist()
        except (TypeError, ValueError, OverflowError) as error:
            raise UsageError(f"`scorer` must return a number for each unit: {error}") from None

    def count(self, text: str) -> int:
        assert self.tokenizer is not None
        result = self.tokenizer(text)
        try:
            count = operator.index(result)
        except TypeError:
            remedy = "return the number of tokens as an int, as in lambda text: len(encode(text))"
            raise UsageError(f"`tokenizer` returned {_describe(result)}; {remedy}") from None
        if not 0 <= count < 1 << 63:
            raise UsageError(f"`tokenizer` returned {count}, which cannot be a number of tokens")
        return count

    def pattern_names(self) -> list[str]:
        return [pattern.pattern.encode(errors="replace").decode() for pattern in self.patterns]

    def find(self, index: int, text: str) -> list[tuple[int, int]]:
        return [match.span() for match in self.patterns[index].finditer(text)]


def _describe(result: object) -> str:
    if inspect.iscoroutine(result):
        result.close()
        return "a coroutine, and it must be an ordinary function"
    return "None" if result is None else f"a {type(result).__name__}"


def has_function(options: Mapping[str, Any]) -> bool:
    return options.get("scorer") is not None or callable(options.get("tokenizer"))


def for_native(options: Mapping[str, Any]) -> tuple[str, Callables | None]:
    """Splits options into those that are JSON and those that are not."""
    json_options = dict(options)
    scorer = json_options.pop("scorer", None)
    if scorer is not None and not callable(scorer):
        raise UsageError(f"`scorer` is {_describe(scorer)}; give a function of the units and the query")
    tokenizer = json_options.pop("tokenizer") if callable(json_options.get("tokenizer")) else None
    keep = json_options.get("keep")
    patterns = []
    if isinstance(keep, re.Pattern) or (isinstance(keep, Iterable) and not isinstance(keep, str | bytes)):
        entries = [keep] if isinstance(keep, re.Pattern) else list(keep)
        patterns = [pattern for pattern in entries if isinstance(pattern, re.Pattern)]
        json_options["keep"] = [pattern for pattern in entries if not isinstance(pattern, re.Pattern)]
    if any(isinstance(pattern.pattern, bytes) for pattern in patterns):
        raise UsageError("`keep` has a pattern of bytes; compile it from a str")
    has_any = scorer is not None or tokenizer is not None or patterns
    return as_json(json_options), Callables(scorer, tokenizer, patterns) if has_any else None
