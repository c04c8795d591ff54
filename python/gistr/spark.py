"""Summaries of a column of a Spark DataFrame. It needs `pyspark` and `pyarrow`, and gistr on each executor."""

import functools
import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Unpack

import pyarrow
from pyspark.sql import DataFrame, types

from gistr import Error, InputError, Options, UsageError, _native
from gistr._callables import Callables, for_native
from gistr._sources import job_of_item

__all__ = ["summarize"]

_PATH_OPTIONS = ("model", "tokenizer", "idf")


def summarize(
    df: DataFrame,
    column: str,
    *,
    query_column: str | None = None,
    title_column: str | None = None,
    lang_column: str | None = None,
    summary_column: str = "summary",
    error_column: str = "error",
    json_column: str | None = None,
    **options: Unpack[Options],
) -> DataFrame:
    """Returns `df` with a column of summaries and a column of errors. In each row one of the two is null.

    `column` holds text, a file's bytes, a struct with `text` and perhaps `id` and `title`, or an array of one of those.
    A row's own query, title and language win over the options. `json_column` adds the whole result, as the command's
    JSON. A task uses one thread, unless `threads` gives a model or a large input more.
    """
    column_names = {"documents": column, "query": query_column, "title": title_column, "lang": lang_column}
    column_indices = {key: _column_index(df, name) for key, name in column_names.items() if name is not None}
    if not _holds_text(data_type := df.schema.fields[column_indices["documents"]].dataType):
        raise UsageError(f"the column {column} is {data_type.simpleString()}; give a column of text")
    added = [summary_column, error_column, *([json_column] if json_column else [])]
    for position, name in enumerate(added):
        if name.lower() in (other.lower() for other in [*df.columns, *added[:position]]):
            parameter = ("summary_column", "error_column", "json_column")[position]
            raise UsageError(f"there is already a column {name}; give another name as {parameter}")
    text, callables = for_native(options | {"threads": options.get("threads") or 1})
    task = _Task(text, callables, column_indices, ["text", "error", "json"][: len(added)])
    # A mistake should show here and not in every task, but a path may be there only on the executors.
    if any(options.get(name) and not callable(options.get(name)) for name in _PATH_OPTIONS):
        _native.check_options(task.options)
    else:
        _native.Summarizer(task.options, bool(options.get("quiet")), callables)
    # mapInArrow looks columns up by name, which fails for one that has a dot or a duplicate name.
    numbered = df.toDF(*(f"_{position}" for position in range(len(df.columns))))
    fields = [*numbered.schema.fields, *(types.StructField(name, types.StringType()) for name in task.added)]
    return numbered.mapInArrow(task.run, types.StructType(fields)).toDF(*df.columns, *added)


def _column_index(df: DataFrame, name: str) -> int:
    if not isinstance(name, str):
        raise UsageError(f"give a column's name, not a {type(name).__name__}")
    if df.columns.count(name) != 1:
        raise UsageError(f"there must be one column {name}; the columns are {', '.join(df.columns)}")
    return int(df.columns.index(name))


def _holds_text(data_type: types.DataType) -> bool:
    element = data_type.elementType if isinstance(data_type, types.ArrayType) else data_type
    if isinstance(element, types.StructType):
        return "text" in element.fieldNames()
    return isinstance(element, types.StringType | types.BinaryType | types.NullType)


@functools.lru_cache(maxsize=2)
def _summarizer(options: str) -> _native.Summarizer:
    """Spark reuses its Python workers, so a model is loaded once for each."""
    return _native.Summarizer(options, True)


class _Task(NamedTuple):
    options: str
    callables: Callables | None
    column_indices: dict[str, int]
    added: list[str]

    def run(self, batches: Iterable[Any]) -> Iterator[Any]:
        summarizer = _summarizer(self.options).sharing(self.options, self.callables)
        for batch in batches:
            cells = zip(*(batch.column(index) for index in self.column_indices.values()), strict=True)
            results = [self._result(summarizer, row) for row in cells]
            columns = [
                pyarrow.array([row[position] for row in results], pyarrow.string())
                for position in range(len(self.added))
            ]
            yield pyarrow.RecordBatch.from_arrays(batch.columns + columns, batch.schema.names + self.added)

    def _result(self, summarizer: _native.Summarizer, cells: Iterable[Any]) -> tuple[str | None, ...]:
        try:
            row = {key: _value(cell) for key, cell in zip(self.column_indices, cells, strict=True)}
            json_text, _, _ = summarizer.summarize(job_of_item(row))
        except Error as error:
            return None, str(error), None
        return json.loads(json_text)["text"], None, json_text


def _value(cell: Any) -> Any:
    try:
        return cell.as_py()
    except UnicodeDecodeError:
        raise InputError("a string is not UTF-8; cast the column to binary, and its encoding is detected") from None
