"""The options, as keywords."""

import json
import numbers
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, SupportsFloat, TypedDict

from gistr._errors import InputError, UsageError

StrPath = str | os.PathLike[str]
Scorer = Callable[[list[str], str | None], Iterable[SupportsFloat]]
TokenCounter = Callable[[str], int]


class Options(TypedDict, total=False):
    """The command's options, by their long names; `--from` is `input_format`. `None` is the default.

    Where several budgets are given, all hold. With none, it is a tenth of the words, from 60 to 300. `quiet` turns off
    warnings and the bar of a download. Those from `extractor` on are for writing.

    `scorer(units, query)` returns a score for each unit, in place of a method. `tokenizer` may be a function that
    returns the number of tokens in a text. An exception that either raises comes back as itself.
    """

    sentences: int | None
    paragraphs: int | None
    words: int | None
    chars: int | None
    tokens: int | None
    ratio: float | str | None
    tokenizer: StrPath | TokenCounter | None
    unit: Literal["word", "sentence", "paragraph"] | None
    query: str | None
    title: str | None
    method: str | None
    model: StrPath | None
    scorer: Scorer | None
    keep: str | re.Pattern[str] | Sequence[str | re.Pattern[str]] | None
    prefer: str | Sequence[str] | None
    min_relevance: float | None
    order: Literal["source", "rank"] | None
    gap: str | None
    cite: bool | None
    headings: bool | None
    each: bool | None
    section: str | None
    lang: str | None
    input_format: str | None
    skip_unreadable: bool | None
    encoding: str | None
    pages: str | None
    max_size: int | str | None
    idf: StrPath | None
    seed: int | None
    device: Literal["cpu", "cuda", "metal"] | None
    precision: Literal["f32", "int8"] | None
    threads: int | None
    quiet: bool | None
    extractor: str | None
    extract_model: StrPath | None
    input_tokens: int | None
    endpoint: str | None
    prompt: str | None
    beams: int | None
    length_penalty: float | None
    no_repeat_ngram: int | None
    top_k: int | None
    top_p: float | None
    min_p: float | None


def plain(value: object) -> object:
    """Converts paths, NumPy's numbers and collections to types that `json.dumps` accepts."""
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if getattr(value, "dtype", None) == "bool":
        return bool(value)
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return list(value)
    raise TypeError(f"gistr takes no {type(value).__name__} here")


def value_as_json(name: str, value: object) -> str:
    try:
        return json.dumps(value, default=plain, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise UsageError(f"{name}: {error}") from None


def messages_as_json(messages: Iterable[object]) -> str:
    """The OpenAI and Anthropic packages return messages and their parts as Pydantic models."""

    def dumped(value: object) -> object:
        dump = getattr(value, "model_dump", None)
        return plain(value) if dump is None else dump(exclude_none=True)

    try:
        return json.dumps(list(messages), default=dumped, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"messages: {error}") from None


def as_json(options: Mapping[str, object]) -> str:
    """Serializes options for the native module, which checks their names and values."""
    pairs = (f"{json.dumps(name)}:{value_as_json(name, value)}" for name, value in options.items() if name != "quiet")
    return f"{{{','.join(pairs)}}}"
