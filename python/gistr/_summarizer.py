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
        native = self._with(options)
        summary = summary_of(*native.summarize(job_of(sources, references)))
        is_deaf = (self._options | options).get("query") and not native.uses_query
        deaf = [f"{summary.method} takes no account of the query"] if is_deaf else []
        self._warn(summary.warnings + deaf, options)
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

        An item is what `summarize` takes, or a row: a mapping with `document` or `documents`, and perhaps `query`,
        `title`, `lang` and `summary`. With `return_exceptions`, an item that fails gives its error as its result.
        """
        if is_single(items):
            raise UsageError(f"batch takes a list of items, not one {type(items).__name__}; use .summarize()")
        native, remaining = self._with(options), iter(items)
        results: list[Summary | Error] = []
        while jobs := [_job_or_error(item) for item in itertools.islice(remaining, _STRIDE)]:
            done = iter(native.batch([job for job in jobs if isinstance(job, Job)]))
            for job in jobs:
                result = next(done) if isinstance(job, Job) else job
                if isinstance(result, Error) and not return_exceptions:
                    raise type(result)(f"item {len(results)}: {result}")
                results.append(result if isinstance(result, Error) else summary_of(*result))
        return results

    def count_tokens(self, text: str) -> int:
        """By this summarizer's tokenizer, which is `o200k_base` by default."""
        return self._native().count_tokens(checked("the text", text))

    def _with(self, overrides: Options) -> _native.Summarizer:
        return self._native().sharing(as_json(self._options | overrides)) if overrides else self._native()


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
    printed, texts = _using_only(_READING, "split", options).split(job_of(sources))
    segments = json.loads(printed)
    index_by_character(segments, texts)
    return [Segment(**segment) for segment in segments]


def keywords(sources: Sources, n: int = 10, **options: Unpack[Options]) -> list[Keyword]:
    """Up to `n` key phrases, best first."""
    if not hasattr(n, "__index__") or not 0 < n < 1 << 32:
        raise UsageError(f"n is {n!r}; give a whole number, at least 1")
    printed, _ = _using_only(_FOR_KEYWORDS, "keywords", options).keywords(job_of(sources), operator.index(n))
    return [Keyword(**keyword) for keyword in json.loads(printed)]


def _using_only(used: set[str], function: str, options: Options) -> _native.Summarizer:
    for name, value in options.items():
        if name not in used and value is not None:
            raise UsageError(f"{function} has no option {name}; it has {', '.join(sorted(used))}")
    return Summarizer(**options)._native()
