"""Text that a model writes from an extract."""

import json
from dataclasses import dataclass, field
from typing import Unpack

from gistr import _native
from gistr._loaded import Loaded
from gistr._options import Options
from gistr._results import Json, Result, Span, common_fields, index_by_character
from gistr._sources import Sources, job_of


@dataclass(frozen=True, slots=True, kw_only=True)
class Unsupported:
    """A name or a number that no source has. The offsets index its sentence's text."""

    kind: str
    start: int
    end: int
    text: str


@dataclass(frozen=True, slots=True, kw_only=True)
class WrittenSentence:
    """A sentence, with up to three source sentences that have most of its words."""

    text: str
    support: list[Span]
    unsupported: list[Unsupported]
    cut: bool = False


@dataclass(frozen=True, kw_only=True)
class Written(Result):
    """What `model` wrote from `extract`, which `method` chose. The budget holds for `text`."""

    model: str
    sentences: list[WrittenSentence] = field(repr=False)
    extract: list[Span] = field(repr=False)


class Writer(Loaded[_native.Writer]):
    """Loads a model that writes, once. Threads may share it, and it survives pickle and fork."""

    _load = _native.Writer

    def __init__(self, **options: Unpack[Options]) -> None:
        super().__init__(options)

    def write(self, sources: Sources, *, query: str | None = None, title: str | None = None) -> Written:
        """Extracts from the sources, and has the model write from the extract."""
        job = job_of(sources, query=query, title=title)
        json_text, texts, warnings = self._native().write(job)
        result = json.loads(json_text)
        support = [span for sentence in result["sentences"] for span in sentence["support"]]
        index_by_character(result["extract"] + support, texts)
        written = Written(
            model=result["model"],
            sentences=[_sentence(sentence) for sentence in result["sentences"]],
            extract=[Span(**span) for span in result["extract"]],
            **common_fields(json_text, result, texts, warnings),
        )
        self._warn(written.typed_warnings, {})
        return written


def _sentence(sentence: Json) -> WrittenSentence:
    index_by_character(sentence["unsupported"], [sentence["text"]])
    return WrittenSentence(
        text=sentence["text"],
        support=[Span(**span) for span in sentence["support"]],
        unsupported=[Unsupported(**mention) for mention in sentence["unsupported"]],
        cut=sentence.get("cut", False),
    )


def write(sources: Sources, **options: Unpack[Options]) -> Written:
    """Writes a summary in a model's words. The model is loaded for each call: a `Writer` keeps it."""
    return Writer(**options).write(sources)
