"""Rows that are in memory, as the JSON Lines that the native module reads."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from gistr._errors import InputError, UsageError
from gistr._options import StrPath, plain
from gistr._sources import is_missing

# A file of rows, or rows in a list, a pandas DataFrame or a Hugging Face dataset.
Rows = StrPath | Iterable[Mapping[str, Any]]


def records(rows: Any) -> Iterable[Any]:
    """Returns an iterable of rows. A DataFrame needs converting, since it iterates over its column names."""
    if hasattr(type(rows), "itertuples"):
        found: list[Any] = rows.to_dict("records")
        return found
    if isinstance(rows, Mapping | bytes) or not isinstance(rows, Iterable):
        raise UsageError(f"give a path or a list of rows, not one {type(rows).__name__}")
    return rows


def json_lines(rows: Any) -> Iterator[bytes]:
    for number, row in enumerate(records(rows), 1):
        if not isinstance(row, Mapping):
            raise UsageError(f"row {number} is a {type(row).__name__}; give a mapping, such as a dict")
        try:
            fields = {str(name): None if is_missing(value) else value for name, value in row.items()}
            yield json.dumps(fields, default=_json_default, ensure_ascii=False).encode() + b"\n"
        except (TypeError, ValueError) as error:
            raise InputError(f"row {number}: {error}") from None


def _json_default(value: object) -> object:
    if isinstance(value, os.PathLike | bytes):
        raise TypeError("a row holds text, and not a path or bytes; read the file first")
    try:
        return plain(value)
    except TypeError:
        # Such as a date, in a column that gistr does not read.
        return str(value)
