"""Trains models from Python."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gistr import _native
from gistr._errors import warn
from gistr._options import StrPath, as_json
from gistr._rows import Rows, json_lines, records

_MAX_NAMED_FAILURES = 10


def train(
    arch: str,
    data: Rows | Iterable[StrPath],
    out: StrPath,
    *,
    valid: Rows | Iterable[StrPath] | None = None,
    quiet: bool = False,
    **options: Any,
) -> Path:
    """Trains a model as `gistr train` does, and returns its folder, which `model=` takes.

    `data` and `valid` are each a path, a list of paths, or rows. The other keywords are the command's long names, with
    `from_` for `--from`. A setting is a keyword too, as in `dropout=0.3`, or an entry of the mapping `set`.

    Progress goes to standard error unless `quiet` is set. Ctrl-C saves a checkpoint and then raises
    `KeyboardInterrupt`; repeat the call with `resume=True` to go on.
    """
    with tempfile.TemporaryDirectory(prefix="gistr-") as folder:
        files = {
            name: _as_files(rows, Path(folder, f"{name}.jsonl")) for name, rows in [("data", data), ("valid", valid)]
        }
        failures = _native.train(as_json({**options, **files, "architecture": arch, "out": out}), quiet)
    if failures and not quiet:
        count = "1 row was" if len(failures) == 1 else f"{len(failures)} rows were"
        warn("\n".join([f"{count} left out of the training:", *failures[:_MAX_NAMED_FAILURES]]))
    return Path(out)


def _as_files(rows: Any, scratch: Path) -> list[StrPath]:
    """The trainer reads files, so rows that are in memory are written to `scratch`."""
    items = [] if rows is None else [rows] if isinstance(rows, str | os.PathLike) else list(records(rows))
    if all(isinstance(item, str | os.PathLike) for item in items):
        return items
    with scratch.open("wb") as file:
        file.writelines(json_lines(items))
    return [scratch]
