"""What the benchmarks share: arguments, rows and tables."""

import argparse
import gzip
import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

Row = dict[str, Any]


def parser(description: str | None) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    result.add_argument("data", type=Path, help="the folder of data sets")
    result.add_argument("--gistr", type=Path, default=Path("target/release/gistr"))
    result.add_argument("--results", type=Path, default=Path("target/benchmarks"))
    return result


def rows(path: Path) -> Iterator[Row]:
    with gzip.open(path, "rb") as lines:
        yield from map(json.loads, lines)


def spread(path: Path, count: int) -> list[Row]:
    """At most `count` rows, from all through the file."""
    every = list(rows(path))
    count = min(count, len(every))
    return [every[at * len(every) // count] for at in range(count)]


def as_jsonl(items: Iterable[Row]) -> bytes:
    return "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in items).encode()


def download_punkt() -> None:
    """Gets NLTK's sentence splitter, which sumy needs too, unless it is installed."""
    import nltk

    try:
        nltk.data.find("tokenizers/punkt_tab/english/")
    except LookupError:
        nltk.download("punkt_tab", raise_on_error=True)


def print_table(header: Sequence[str], lines: Iterable[Sequence[str]]) -> None:
    for cells in itertools.chain([header, ["---"] * len(header)], lines):
        print("|", " | ".join(cells), "|", flush=True)
    print()


def save(results: Path, name: str, value: object) -> None:
    results.mkdir(parents=True, exist_ok=True)
    (results / f"{name}.json").write_text(json.dumps(value, indent=1))
