"""Summaries, units and key phrases."""

import itertools
import json
import operator
from collections.abc import Iterable
from typing import Literal, Unpack, overload

from gistr import _native
from gistr._errors import Error, UsageError
from gistr._loaded import Loaded
from gistr._options import Options, as_json
from gistr._results import Keyword, Segment, Summary, index_by_character, summary_of
from gistr._sources import Job, Sources, checked, is_single, job_of, job_of_item

# Items are handed over this many at a time, so that their copies stay few and an error comes early.
_STRIDE = 1024
_LOADED_WITH = {"model", "device", "precision"}
_READING = {"unit", "lang", "input_format", "encoding", "pages", "max_size", "quiet"}
_FOR_KEYWORDS = _READING - {"unit"} | {"query", "title", "model"}


class Summarizer(Loaded[_native.Summarizer]):
    """Checks the options and loads what they name, once. Threads may share it, and it survives pickle and fork."""

    _load = _native.Summarizer

    def __init__(self, **options: Unpack[Options]) -> None:
        super().__init__(options)

    def summarize(
        self, sources: Sources, *, references: str | Iterable[str] | None = None, **options: Unpack[Options]
    ) -> Summary:
        """One summary of all the sources.

        `options` change this call only, and load nothing. `references` are for the methods `oracle` and `cheating`.
        """
        summary = summary_of(*self._with(options).summarize(job_of(sources, references)))
        self._warn(summary.warnings, options)
        return summary

    @overload
    def batch(
        self, items: Iterable[Sources], *, return_exceptions: Literal[False] = False, **options: Unpack[Options]
    ) -> list[Summary]: ...

    @overload
    def batch(
        self, items: Iterable[Sources], *, return_exceptions: bool, **options: Unpack[Options]
    ) -> list[Summary | Error]: ...

    def batch(
        self, items: Iterable[Sources], *, return_exceptions: bool = False, **options: Unpack[Options]
    ) -> list[Summary] | list[Summary | Error]:
        """A summary for each item, in order, on all cores.

        An item is what `summarize` takes, but a mapping is a row, as for `gistr batch`: `document` or `documents`, and
        perhaps `id`, `query`, `title`, `lang` and `summary`.
        With `return_exceptions`, an item that fails gives its error as its result.
        """
        if is_single(items):
            remedy = 'give a column, or .to_dict("records")' if hasattr(items, "columns") else "use .summarize()"
            raise UsageError(f"batch takes a list of items, not one {type(items).__name__}; {remedy}")
        native, remaining = self._with(options), iter(items)
        results: list[Summary | Error] = []
        while jobs := [_job_or_error(item) for item in itertools.islice(remaining, _STRIDE)]:
            done = iter(native.batch([job for job in jobs if isinstance(job, Job)]))
            for job in jobs:
                result = next(done) if isinstance(job, Job) else job
                if isinstance(result, Error) and not return_exceptions:
                    raise type(result)(f"item {len(results)}: {result}")
                results.append(result if isinstance(result, Error) else summary_of(*result, getattr(job, "id", None)))
        return results

    def count_tokens(self, text: str) -> int:
        """By this summarizer's tokenizer, which is `o200k_base` by default."""
        return self._native().count_tokens(checked("the text", text))

    def _with(self, overrides: Options) -> _native.Summarizer:
        if not overrides:
            return self._native()
        for name in _LOADED_WITH.intersection(overrides):
            if (wanted := overrides.get(name)) is not None and str(wanted) != str(self._options.get(name)):
                raise UsageError(f"{name} cannot change in a call; give it to Summarizer(...)")
        # Another method finds the model by itself, if it is for it.
        unset: Options = {"model": None} if overrides.get("method") else {}
        return self._native().sharing(as_json(self._options | unset | overrides))


def _job_or_error(item: Sources) -> Job | Error:
    try:
        return job_of_item(item)
    except Error as error:
        return error


def summarize(
    sources: Sources, *, references: str | Iterable[str] | None = None, **options: Unpack[Options]
) -> Summary:
    """The parts of one source or several that matter, within the budget.

    A model that the options name is loaded for each call: a `Summarizer` keeps it.
    """
    return Summarizer(**options).summarize(sources, references=references)


def split(sources: Sources, **options: Unpack[Options]) -> list[Segment]:
    """All the text, as sentences or as another `unit`."""
    summarizer = _using_only(_READING, "split", options)
    printed, texts, warnings = summarizer._native().split(job_of(sources))
    summarizer._warn(map(_native.in_keywords, warnings), {})
    segments = json.loads(printed)
    index_by_character(segments, texts)
    return [Segment(**segment) for segment in segments]


def keywords(sources: Sources, n: int = 10, **options: Unpack[Options]) -> list[Keyword]:
    """Up to `n` key phrases, best first."""
    if not hasattr(n, "__index__") or not 0 < n < 1 << 32:
        raise UsageError(f"n is {n!r}; give a whole number, at least 1")
    summarizer = _using_only(_FOR_KEYWORDS, "keywords", options)
    printed, _, warnings = summarizer._native().keywords(job_of(sources), operator.index(n))
    summarizer._warn(map(_native.in_keywords, warnings), {})
    return [Keyword(**keyword) for keyword in json.loads(printed)]


def _using_only(used: set[str], function: str, options: Options) -> Summarizer:
    for name, value in options.items():
        if name not in used and value is not None:
            raise UsageError(f"{function} has no option {name}; it has {', '.join(sorted(used))}")
    return Summarizer(**options)
