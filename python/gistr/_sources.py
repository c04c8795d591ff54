"""From what a caller gives to what the native module takes."""

import functools
import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from gistr import _native
from gistr._errors import InputError, UsageError
from gistr._options import value_as_json

OneSource = str | bytes | os.PathLike[str] | Mapping[str, Any]
Sources = OneSource | Iterable[OneSource]

_SINGLE = (str, bytes, bytearray, memoryview, os.PathLike, Mapping)


class Given(NamedTuple):
    content: bytes = b""
    is_text: bool = False
    path: str | None = None
    id: str | None = None
    title: str | None = None


class Job(NamedTuple):
    sources: list[Given]
    query: str | None
    title: str | None
    lang: str | None
    references: list[str]
    id: Any = None


def job_of(
    sources: Any, references: Any = None, *, query: object = None, title: object = None, lang: object = None
) -> Job:
    given = [_given(source) for source in each(sources)]
    texts = [] if references is None else [checked("a reference", text) for text in each(references)]
    return Job(given, _optional("query", query), _optional("title", title), _optional("lang", lang), texts)


def job_of_item(item: Sources) -> Job:
    """In a batch, a mapping is a row, whose fields have the names that `gistr batch` knows."""
    if _is_missing(item):
        raise InputError("the row has no text")
    if not isinstance(item, Mapping):
        return job_of(item)
    values = [None if _is_missing(value) else value for value in item.values()]
    places = _places(tuple(map(str, item)))
    text, id, query, title, lang, references = (None if place is None else values[place] for place in places)
    if text is None:
        raise InputError("the row has no text")
    return job_of(text, references, query=query, title=title, lang=lang)._replace(id=id)


@functools.lru_cache
def _places(names: tuple[str, ...]) -> list[int | None]:
    return _native.row_fields([checked("a field's name", name) for name in names])


def _is_missing(value: object) -> bool:
    """pandas has NaN or NA for an empty cell."""
    return value is None or (isinstance(value, float) and value != value) or type(value).__name__ == "NAType"


def each(one_or_many: Any) -> Iterable[Any]:
    return [one_or_many] if is_single(one_or_many) else one_or_many


def is_single(sources: object) -> bool:
    """An open file and a table can be iterated, but their lines and their columns' names are not documents."""
    if isinstance(sources, _SINGLE) or not isinstance(sources, Iterable):
        return True
    return callable(getattr(sources, "read", None)) or hasattr(type(sources), "columns")


def checked(name: str, text: object) -> str:
    if not isinstance(text, str):
        raise UsageError(f"{name} must be a str, not {type(text).__name__}")
    _utf8(name, text)
    return text


def _utf8(name: str, text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        remedy = 'mend it with .encode(errors="replace").decode()'
        raise InputError(f"{name} has a lone surrogate at index {error.start}; {remedy}") from None


def _optional(name: str, text: object) -> str | None:
    return None if text is None else checked(name, text)


def _given(source: Any) -> Given:
    if isinstance(source, str):
        return Given(_utf8("the text", source), is_text=True)
    if isinstance(source, bytes | bytearray | memoryview):
        return Given(bytes(source))
    if isinstance(source, os.PathLike):
        return Given(path=os.fsdecode(source))
    if isinstance(source, Mapping):
        if source.get("text") is None or "query" in source:
            raise UsageError('a mapping needs the key "text", and may have "id" and "title"; rows go to .batch()')
        id = None if source.get("id") is None else value_as_json("id", source["id"])
        return _given(source["text"])._replace(id=id, title=_optional("title", source.get("title")))
    if callable(getattr(source, "read", None)):
        return _given(source.read())
    raise UsageError(f"a source is a str, a path, bytes or a mapping, not {type(source).__name__}")
