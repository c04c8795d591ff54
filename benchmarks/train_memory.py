"""The peak memory of `gistr train` and `gistr prepare` as a corpus grows.

Each row is a few sentences of a news article, so the vocabulary grows as real text's does until the articles run out.
"""

import itertools
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from common import parser, print_table, rows

SENTENCES = 3
TRAIN = ["--preset", "tiny", "--set", "rows=0", "--data"]
COMMANDS = {
    "train transformer-lm": [*TRAIN, "lines.txt"],
    "train nn-se": [*TRAIN, "rows.jsonl"],
    "train t-dmca": [*TRAIN, "rows.jsonl"],
    "prepare sentences": ["--lines", "--min-words", "1", "lines.txt"],
}


def passages(data: Path) -> Iterator[list[str]]:
    """Runs of sentences, from the training articles again and again."""
    for path in itertools.cycle(sorted((data / "cnndm").glob("train*.jsonl.gz"))):
        for row in rows(path):
            sentences = [" ".join(text.split()[:25]) + " ." for text in row["document"].split(" . ")]
            yield from (sentences[at : at + SENTENCES] for at in range(len(sentences) - SENTENCES + 1))


def write_corpus(data: Path, folder: Path, count: int) -> None:
    with open(folder / "rows.jsonl", "w") as row_file, open(folder / "lines.txt", "w") as line_file:
        for sentences in itertools.islice(passages(data), count):
            print(json.dumps({"title": "news", "text": "\n\n".join(sentences), "summary": sentences[1]}), file=row_file)
            print(sentences[0], file=line_file)


def measure(command: list[str], folder: Path) -> str:
    started = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder).pid, 0)
    if status != 0:
        raise RuntimeError(f"{command} failed")
    return f"{usage.ru_maxrss / 1024:.0f} MB, {time.perf_counter() - started:.0f} s"


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--rows", nargs="+", type=int, default=[100_000, 1_000_000])
    args = options.parse_args()

    def line(count: int) -> list[str]:
        with tempfile.TemporaryDirectory() as name:
            write_corpus(args.data, Path(name), count)
            start = [str(args.gistr.resolve())]
            runs = ([*start, *kind.split(), *flags, "--quiet", "--out", kind] for kind, flags in COMMANDS.items())
            size = Path(name, "rows.jsonl").stat().st_size / 1e6
            return [f"{count:,} ({size:.0f} MB)", *(measure(command, Path(name)) for command in runs)]

    print_table(["rows or lines", *(f"`{kind}`" for kind in COMMANDS)], map(line, args.rows))


if __name__ == "__main__":
    main()
