"""Summaries, units and key phrases."""

import itertools
import json
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, Unpack, overload

from gistr import _native
from gistr._callables import for_native, has_function
from gistr._errors import Error, UsageError
from gistr._loaded import Loaded
from gistr._options import Options, messages_as_json
from gistr._results import Keyword, NativeWarning, Segment, Summary, index_by_character, summary_of, typed_warnings
from gistr._sources import Job, Sources, checked, is_single, job_of, job_of_item

# Items go to the native module this many at a time, which bounds the copies in memory and raises errors early.
_BATCH_CHUNK = 1024
_LOAD_TIME_OPTIONS = {"model", "device", "precision"}
_SPLIT_OPTIONS = {"unit", "lang", "input_format", "encoding", "pages", "section", "max_size", "quiet"}
_KEYWORD_OPTIONS = _SPLIT_OPTIONS - {"unit"} | {"query", "title", "model"}


class Summarizer(Loaded[_native.Summarizer]):
    """Checks the options and loads what they name, once. Threads may share it, and it survives pickle and fork."""

    _load = _native.Summarizer

    def __init__(self, **options: Unpack[Options]) -> None:
        super().__init__(options)

    def summarize(
        self, sources: Sources, *, references: str | Iterable[str] | None = None, **options: Unpack[Options]
    ) -> Summary:
        """Returns one summary of all the sources.

        `options` change this call only, and load nothing. `references` are for the methods `oracle` and `cheating`.
        """
        summary = summary_of(*self._with_overrides(options).summarize(job_of(sources, references)))
        self._warn(summary.typed_warnings, options)
        return summary

    async def summarize_async(
        self, sources: Sources, *, references: str | Iterable[str] | None = None, **options: Unpack[Options]
    ) -> Summary:
        """Like `summarize`, but runs on a thread of asyncio's executor, so that it does not block the event loop.

        If the task is cancelled, a model stops at its next step.
        """
        # It is slow to import, and a caller that awaits has imported it already.
        import asyncio

        cancellation = _native.Cancellation()

        def work() -> Summary:
            return summary_of(*self._with_overrides(options).summarize_until(job_of(sources, references), cancellation))

        try:
            summary = await asyncio.to_thread(work)
        finally:
            cancellation.cancel()
        self._warn(summary.typed_warnings, options)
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
        """Returns a summary for each item, in order, using all cores.

        An item is what `summarize` takes, but a mapping is a row, as for `gistr batch`: `document` or `documents`, and
        perhaps `id`, `query`, `title`, `lang` and `summary`.
        With `return_exceptions`, an item that fails gives its error as its result.

        A `scorer` or a `tokenizer` function is called for one item at a time, unless `threads` is given.
        """
        if is_single(items):
            remedy = 'give a column, or .to_dict("records")' if hasattr(items, "columns") else "use .summarize()"
            raise UsageError(f"batch takes a list of items, not one {type(items).__name__}; {remedy}")
        native, remaining, merged = self._with_overrides(options), iter(items), self._merged(options)
        is_serial = has_function(merged) and (merged.get("threads") or 1) == 1
        results: list[Any] = []
        while jobs := [_job_or_error(item) for item in itertools.islice(remaining, _BATCH_CHUNK)]:
            ready = [job for job in jobs if isinstance(job, Job)]
            done = _summarize_serially(native, ready) if is_serial else iter(native.batch(ready))
            for job in jobs:
                result = next(done) if isinstance(job, Job) else job
                if not isinstance(result, BaseException):
                    results.append(summary_of(*result, getattr(job, "id", None)))
                elif return_exceptions and isinstance(result, Exception):
                    results.append(result)
                else:
                    raise _with_location(result, f"item {len(results)}")
        return results

    def fit_messages(self, messages: Iterable[Any], **options: Unpack[Options]) -> list[dict[str, Any]]:
        """Returns a chat history cut to the budget, in the form that it came in: OpenAI's messages or Anthropic's.

        System messages, the last user message and the last exchange stay whole. Older tool output is shortened by its
        own format, and then the oldest turns are dropped. What cannot fit is a `BudgetError`.
        """
        if isinstance(messages, str | bytes | Mapping):
            raise UsageError(f"fit_messages takes a list of messages, not one {type(messages).__name__}")
        fitted = self._with_overrides(options).fit_messages(messages_as_json(messages))
        return list(json.loads(fitted))

    def count_tokens(self, text: str) -> int:
        """Counts the tokens of `text` with this summarizer's tokenizer, which is `o200k_base` by default."""
        return self._native().count_tokens(checked("the text", text))

    def _with_overrides(self, overrides: Options) -> _native.Summarizer:
        if not overrides:
            return self._native()
        for name in _LOAD_TIME_OPTIONS.intersection(overrides):
            if (requested := overrides.get(name)) is not None and str(requested) != str(self._options.get(name)):
                raise UsageError(f"{name} cannot change in a call; give it to Summarizer(...)")
        return self._native().sharing(*for_native(self._merged(overrides)))

    def _merged(self, overrides: Options) -> Options:
        # A new method or scorer replaces all three. The native module reuses the loaded model if it suits the method.
        is_replaced = overrides.get("method") or overrides.get("scorer") is not None
        unset: Options = {"method": None, "model": None, "scorer": None} if is_replaced else {}
        return self._options | unset | overrides


def _summarize_serially(
    native: _native.Summarizer, jobs: Sequence[Job]
) -> Iterator[tuple[str, list[str], list[NativeWarning]] | BaseException]:
    for job in jobs:
        try:
            yield native.summarize(job)
        except Exception as error:
            yield error


def _with_location(error: BaseException, location: str) -> BaseException:
    """Adds `location` to an error. A user's own exception gets a note, so that its message is unchanged."""
    if isinstance(error, Error):
        error.args = (f"{location}: {error}",)
    else:
        error.add_note(f"gistr was summarizing {location}")
    return error


def _job_or_error(item: Sources) -> Job | Error:
    try:
        return job_of_item(item)
    except Error as error:
        return error


def summarize(
    sources: Sources, *, references: str | Iterable[str] | None = None, **options: Unpack[Options]
) -> Summary:
    """Returns the parts of one source or several that matter, within the budget.

    A model that the options name is loaded for each call: a `Summarizer` keeps it.
    """
    return Summarizer(**options).summarize(sources, references=references)


def fit_messages(messages: Iterable[Any], **options: Unpack[Options]) -> list[dict[str, Any]]:
    """Returns a chat history cut to the budget, as `Summarizer.fit_messages` does."""
    return Summarizer(**options).fit_messages(messages)


def split(sources: Sources, **options: Unpack[Options]) -> list[Segment]:
    """Splits all the text into sentences, or into another `unit`."""
    summarizer = _summarizer_allowing(_SPLIT_OPTIONS, "split", options)
    json_text, texts, warnings = summarizer._native().split(job_of(sources))
    summarizer._warn(typed_warnings(warnings), {})
    segments = json.loads(json_text)
    index_by_character(segments, texts)
    return [Segment(**segment) for segment in segments]


def keywords(sources: Sources, n: int = 10, **options: Unpack[Options]) -> list[Keyword]:
    """Returns up to `n` key phrases, best first."""
    if not hasattr(n, "__index__") or not 0 < n < 1 << 32:
        raise UsageError(f"n is {n!r}; give a whole number, at least 1")
    summarizer = _summarizer_allowing(_KEYWORD_OPTIONS, "keywords", options)
    json_text, _, warnings = summarizer._native().keywords(job_of(sources), operator.index(n))
    summarizer._warn(typed_warnings(warnings), {})
    return [Keyword(**keyword) for keyword in json.loads(json_text)]


def _summarizer_allowing(allowed: set[str], function: str, options: Options) -> Summarizer:
    for name, value in options.items():
        if name not in allowed and value is not None:
            raise UsageError(f"{function} has no option {name}; it has {', '.join(sorted(allowed))}")
    return Summarizer(**options)
