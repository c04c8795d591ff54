"""Comparisons of methods and models."""

import json
import os
from collections.abc import Iterable, Sequence
from typing import Any

from gistr import _native
from gistr._callables import for_native
from gistr._errors import UsageError, warn
from gistr._options import StrPath, as_json
from gistr._rows import Rows, json_lines
from gistr._sources import each

_MAX_NAMED_FAILURES = 10


class Evaluation(dict[str, Any]):
    """The report that `gistr eval --format json` prints, as a dict. `str()` gives the command's table.

    `failures` says why each row that was left out could not be scored.
    """

    table: str = ""
    failures: Sequence[str] = ()

    def __str__(self) -> str:
        return self.table


def evaluate(
    rows: Rows | None = None,
    methods: str | Iterable[str] | None = None,
    *,
    model: StrPath | Iterable[StrPath] | None = None,
    writer: StrPath | Iterable[StrPath] | None = None,
    judged: StrPath | Iterable[StrPath] | None = None,
    **options: Any,
) -> Evaluation:
    """Compares methods and models by ROUGE and by answers kept, as `gistr eval` does.

    `rows` is a path, or mappings with a `document` and a `summary` or `answers`. `methods` are `auto` and `lead` by
    default, and each is tested against the first. `model` and `writer` each take one model or several. A `scorer` is
    compared too, as the method `custom`.

    The other keywords are the `Options`, the settings of `rouge`, and the command's `sample`, `text_field`, `id_field`,
    `summary_field`, `max_row_size`, `blind`, `with_reference`, `overwrite` and `key`. With `judged` in place of `rows`,
    it reads filled sheets.
    """
    if "method" in options:
        if methods is not None:
            raise UsageError("`method` is another name for `methods`; give one")
        methods = options.pop("method")
    if judged is not None:
        if rows is not None or methods or model or writer or options.keys() - {"key", "seed", "quiet"}:
            raise UsageError("`judged` reads filled sheets, and takes only `key` and `seed` beside it")
        if not (sheets := _as_list(judged)):
            raise UsageError("`judged` has no sheet; give one for each rater")
        return _evaluation(*_native.read_verdict(as_json({**options, "judged": sheets})))
    if rows is None:
        raise UsageError("give the rows to evaluate on: a path, or a list of mappings")
    data = os.fsdecode(rows) if isinstance(rows, str | os.PathLike) else b"".join(json_lines(rows))
    names = methods.split(",") if isinstance(methods, str) else _as_list(methods)
    keys, callables = for_native({**options, "methods": names, "model": _as_list(model), "writer": _as_list(writer)})
    json_text, lines, failures = _native.evaluate(data, keys, bool(options.get("quiet")), callables)
    if failures and not options.get("quiet"):
        count = "1 row is" if len(failures) == 1 else f"{len(failures)} rows are"
        warn("\n".join([f"{count} left out for every method:", *failures[:_MAX_NAMED_FAILURES]]))
    return _evaluation(json_text, lines, failures)


def _as_list(one_or_many: Any) -> list[Any]:
    return [] if one_or_many is None else list(each(one_or_many))


def _evaluation(json_text: str, lines: Sequence[str], failures: Sequence[str] = ()) -> Evaluation:
    evaluation = Evaluation(json.loads(json_text))
    evaluation.table, evaluation.failures = "\n".join(lines), failures
    return evaluation
