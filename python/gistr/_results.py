"""Results, from the command's JSON, with offsets into Python's strings."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from gistr import _native, _notebook

Json = dict[str, Any]


@dataclass(frozen=True, slots=True, kw_only=True)
class Span:
    """A kept stretch: `summary.sources[source].text[start:end] == text`.

    `rank` is the order of picking, and `cut` says that it is part of a unit that did not fit. `page` is for a PDF, from
    1, and `time` for subtitles, in seconds.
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
    _json: str = field(repr=False, compare=False)

    def __str__(self) -> str:
        return self.text

    def to_json(self) -> str:
        """What the command prints with `--format json`. The offsets in it count UTF-8 bytes."""
        return self._json


@dataclass(frozen=True, kw_only=True)
class Summary(Result):
    """What was kept. The budget holds for `text`, which is made of `spans`. A notebook shows them lit, in place.

    `id` is that of a batch's row.
    """

    spans: list[Span] = field(repr=False)
    id: Any = field(default=None, repr=False)

    def _repr_html_(self) -> str:
        return _notebook.highlighted(self)


def common_fields(printed: str, result: Json, texts: Sequence[str], warnings: Sequence[str]) -> Json:
    """Those of `Result`."""
    return {
        "text": result["text"],
        "sources": [Source(text=text, **source) for source, text in zip(result["sources"], texts, strict=True)],
        "input": Counts(**result["input"]),
        "output": Counts(**result["output"]),
        "method": result["method"],
        "warnings": list(map(_native.in_keywords, dict.fromkeys([*warnings, *result.get("warnings", [])]))),
        "_json": printed,
    }


def summary_of(printed: str, texts: Sequence[str], warnings: Sequence[str], id: Any = None) -> Summary:
    result = json.loads(printed)
    index_by_character(result["spans"], texts)
    return Summary(
        spans=[Span(**span) for span in result["spans"]], id=id, **common_fields(printed, result, texts, warnings)
    )


def index_by_character(spans: Iterable[Json], texts: Sequence[str]) -> None:
    """Turns each span's offsets from bytes into characters, in one pass over each text."""
    by_source = defaultdict(list)
    for span in spans:
        by_source[span.get("source", 0)].append(span)
    for source, own in by_source.items():
        if texts[source].isascii():
            continue
        encoded, characters, last = texts[source].encode(), {0: 0}, 0
        for offset in sorted({span[key] for span in own for key in ("start", "end")}):
            characters[offset], last = characters[last] + len(encoded[last:offset].decode()), offset
        for span in own:
            span["start"], span["end"] = characters[span["start"]], characters[span["end"]]
