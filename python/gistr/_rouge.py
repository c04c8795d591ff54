"""ROUGE scores."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from gistr import _native
from gistr._errors import UsageError
from gistr._options import StrPath, as_json
from gistr._sources import checked, each, job_of


def rouge(
    candidate: StrPath,
    references: StrPath | Iterable[StrPath],
    *,
    stem: bool = False,
    ascii: bool = False,
    metrics: Sequence[str] | None = None,
    limit_bytes: int | None = None,
    limit_words: int | None = None,
    limit_references: bool = False,
    perl: bool = False,
) -> dict[str, Any]:
    """Scores `candidate` against `references`, and returns what `gistr rouge --format json` prints.

    The result has `precision`, `recall` and `f1` under each metric, and a `signature`.

    A `str` is text, with a sentence on each line for `rougeLsum`, and a `PathLike` is a text file.
    """
    settings = {
        "stem": stem,
        "ascii": ascii,
        "metrics": metrics,
        "limit_bytes": limit_bytes,
        "limit_words": limit_words,
        "limit_references": limit_references,
        "perl": perl,
    }
    json_text = _native.rouge(_text(candidate), [_text(text) for text in each(references)], as_json(settings))
    scores: dict[str, Any] = json.loads(json_text)
    return scores


def _text(source: StrPath) -> str:
    if isinstance(source, str):
        return checked("the text", source)
    _, texts, _ = _native.Summarizer(as_json({"input_format": "text"}), True).split(job_of(source))
    if len(texts) != 1:
        raise UsageError(f"{source} is not one text; give a str or a file")
    return texts[0]
