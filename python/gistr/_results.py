"""Results, from the command's JSON, with offsets into Python's strings."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

from gistr import _notebook
from gistr._errors import TypedWarning

Json = dict[str, Any]
# A kind, a message and the options that it names.
NativeWarning = tuple[str, str, list[str]]


@dataclass(frozen=True, slots=True, kw_only=True)
class Span:
    """A kept range of a source: `summary.sources[source].text[start:end] == text`.

    `rank` is the order of selection, and `cut` says that it is part of a unit that did not fit. `page` is for a PDF,
    from 1, and `time` for subtitles, in seconds. With a query, `relevance` is the probability that the span answers it.
    `section` has the headings over it, the outermost first, and `line` is its line in a text file, from 1.
    """

    source: int
    start: int
    end: int
    text: str
    score: float
    rank: int | None = None
    cut: bool = False
    page: int | None = None
    time: float | None = None
    relevance: float | None = None
    section: list[str] = field(default_factory=list, hash=False)
    line: int | None = None


def _restore_span(span: Span, values: list[Any]) -> None:
    """A span is pickled as a list of its fields, and one from an earlier release lacks the last."""
    for name, value in zip_longest(Span.__slots__, values):
        object.__setattr__(span, name, [] if name == "section" and value is None else value)


# `dataclass` would replace a method in the class's body.
setattr(Span, "__setstate__", _restore_span)  # noqa: B010


@dataclass(frozen=True, slots=True, kw_only=True)
class Segment:
    """A unit from `split`. Its `kind` is `prose`, `heading`, `list_item`, `table_row`, `code` and so on."""

    source: int
    start: int
    end: int
    text: str
    kind: str
    page: int | None = None
    time: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Keyword:
    """A key phrase. A higher score is better."""

    text: str
    score: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Source:
    """A source as it was read. `text` is what the offsets index: for a plain `str`, that string."""

    name: str
    format: str
    language: str
    text: str = field(repr=False)
    id: Any = None
    title: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Counts:
    """The size of a text. `tokens` is there when a tokenizer is in use."""

    sentences: int
    words: int
    chars: int
    tokens: int | None = None


@dataclass(frozen=True, kw_only=True)
class Result:
    text: str
    sources: list[Source] = field(repr=False)
    input: Counts
    output: Counts
    method: str
    warnings: list[str]
    relevance: float | None = None
    # The default is a class attribute, so a pickle from a release without this field has it too.
    typed_warnings: Sequence[TypedWarning] = field(default=(), repr=False, compare=False)
    _json: str = field(repr=False, compare=False)

    def __str__(self) -> str:
        return self.text

    def to_json(self) -> str:
        """Returns what the command prints with `--format json`. The offsets in it count UTF-8 bytes."""
        return self._json


@dataclass(frozen=True, kw_only=True)
class Summary(Result):
    """A summary. The budget applies to `text`, which is made of `spans`. A notebook highlights them in the sources.

    In a batch, `id` is the id of the row.
    """

    spans: list[Span] = field(repr=False)
    id: Any = field(default=None, repr=False)

    def _repr_html_(self) -> str:
        return _notebook.highlighted(self)


def typed_warnings(warnings: Sequence[NativeWarning]) -> list[TypedWarning]:
    """Converts the native module's warnings, and drops duplicates."""
    typed = (TypedWarning(kind=kind, message=message, options=tuple(options)) for kind, message, options in warnings)
    return list(dict.fromkeys(typed))


def common_fields(json_text: str, result: Json, texts: Sequence[str], warnings: Sequence[NativeWarning]) -> Json:
    """Returns the fields that every `Result` has."""
    typed = typed_warnings(warnings)
    return {
        "text": result["text"],
        "sources": [Source(text=text, **source) for source, text in zip(result["sources"], texts, strict=True)],
        "input": Counts(**result["input"]),
        "output": Counts(**result["output"]),
        "method": result["method"],
        "relevance": result.get("relevance"),
        "warnings": [warning.message for warning in typed],
        "typed_warnings": typed,
        "_json": json_text,
    }


def summary_of(json_text: str, texts: Sequence[str], warnings: Sequence[NativeWarning], id: Any = None) -> Summary:
    result = json.loads(json_text)
    index_by_character(result["spans"], texts)
    return Summary(
        spans=[Span(**span) for span in result["spans"]], id=id, **common_fields(json_text, result, texts, warnings)
    )


def index_by_character(spans: Iterable[Json], texts: Sequence[str]) -> None:
    """Turns each span's offsets from bytes into characters, in one pass over each text."""
    by_source = defaultdict(list)
    for span in spans:
        by_source[span.get("source", 0)].append(span)
    for source, source_spans in by_source.items():
        if texts[source].isascii():
            continue
        encoded, characters, last = texts[source].encode(), {0: 0}, 0
        for offset in sorted({span[key] for span in source_spans for key in ("start", "end")}):
            characters[offset], last = characters[last] + len(encoded[last:offset].decode()), offset
        for span in source_spans:
            span["start"], span["end"] = characters[span["start"]], characters[span["end"]]
