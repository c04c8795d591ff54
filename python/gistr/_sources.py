"""From what a caller gives to what the native module takes."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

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


def job_of(
    sources: Any, references: Any = None, *, query: object = None, title: object = None, lang: object = None
) -> Job:
    given = [_given(source) for source in each(sources)]
    texts = [] if references is None else [checked("a reference", text) for text in each(references)]
    return Job(given, _optional("query", query), _optional("title", title), _optional("lang", lang), texts)


def job_of_item(item: Sources) -> Job:
    """In a batch, a mapping is a row."""
    if not isinstance(item, Mapping):
        return job_of(item)
    key = next((key for key in ("document", "documents", "text") if item.get(key) is not None), None)
    if key is None:
        raise InputError("the row has no text; give it a document, or a list of documents")
    references = item.get("summaries", item.get("summary"))
    return job_of(item[key], references, query=item.get("query"), title=item.get("title"), lang=item.get("lang"))


def each(one_or_many: Any) -> Iterable[Any]:
    return [one_or_many] if is_single(one_or_many) else one_or_many


def is_single(sources: object) -> bool:
    return isinstance(sources, _SINGLE) or hasattr(sources, "read") or not isinstance(sources, Iterable)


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
        if source.get("text") is None:
            raise UsageError('a mapping needs the key "text", and may have "id" and "title"; rows go to .batch()')
        id = None if source.get("id") is None else value_as_json("id", source["id"])
        return _given(source["text"])._replace(id=id, title=_optional("title", source.get("title")))
    # An open file is iterable, and each of its lines would be taken for a document.
    if hasattr(source, "read"):
        return _given(source.read())
    raise UsageError(f"a source is a str, a path, bytes or a mapping, not {type(source).__name__}")
