"""Converts a caller's sources to the form that the native module takes."""

import functools
import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from gistr import _native
from gistr._errors import InputError, UsageError
from gistr._options import value_as_json

OneSource = str | bytes | os.PathLike[str] | Mapping[str, Any]
Sources = OneSource | Iterable[OneSource]

_SINGLE_SOURCE_TYPES = (str, bytes, bytearray, memoryview, os.PathLike, Mapping)


class Given(NamedTuple):
    """One source: UTF-8 text, the bytes of a file, or a path. `id` is JSON."""

    content: bytes = b""
    is_text: bool = False
    path: str | None = None
    id: str | None = None
    title: str | None = None


class Job(NamedTuple):
    """The inputs of one summary. The native module reads these fields by name."""

    sources: list[Given]
    query: str | None
    title: str | None
    lang: str | None
    references: list[str]
    id: Any = None


def job_of(
    sources: Any, references: Any = None, *, query: object = None, title: object = None, lang: object = None
) -> Job:
    native_sources = [_to_native_source(source) for source in each(sources)]
    texts = [] if references is None else [checked("a reference", text) for text in each(references)]
    return Job(native_sources, _optional("query", query), _optional("title", title), _optional("lang", lang), texts)


def job_of_item(item: Sources) -> Job:
    """Converts one item of a batch. A mapping is a row, whose fields have the names that `gistr batch` knows."""
    if is_missing(item):
        raise InputError("the row has no text")
    if not isinstance(item, Mapping):
        return job_of(item)
    values = [None if is_missing(value) else value for value in item.values()]
    indices = _field_indices(tuple(map(str, item)))
    text, id, query, title, lang, references = (None if index is None else values[index] for index in indices)
    if text is None:
        raise InputError("the row has no text")
    return job_of(text, references, query=query, title=title, lang=lang)._replace(id=id)


@functools.lru_cache
def _field_indices(names: tuple[str, ...]) -> list[int | None]:
    return _native.row_fields([checked("a field's name", name) for name in names])


def is_missing(value: object) -> bool:
    """Whether a cell is empty. pandas uses NaN or NA for that."""
    return value is None or (isinstance(value, float) and value != value) or type(value).__name__ == "NAType"


def each(one_or_many: Any) -> Iterable[Any]:
    return [one_or_many] if is_single(one_or_many) else one_or_many


def is_single(sources: object) -> bool:
    """Whether this is one source. An open file and a table can be iterated, but not as a list of documents."""
    if isinstance(sources, _SINGLE_SOURCE_TYPES) or not isinstance(sources, Iterable):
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


def _to_native_source(source: Any) -> Given:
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
        return _to_native_source(source["text"])._replace(id=id, title=_optional("title", source.get("title")))
    if callable(getattr(source, "read", None)):
        return _to_native_source(source.read())
    raise UsageError(f"a source is a str, a path, bytes or a mapping, not {type(source).__name__}")
