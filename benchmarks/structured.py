"""What gistr keeps of failed CI logs and of code, and how long a large log takes, beside tail, grep and headroom.

Needs GNU time.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from common import Row, as_jsonl, parser, print_table, rows
from questions import in_turns
from scale import measure

# headroom reports its use unless it is told not to.
os.environ.update(HEADROOM_OFFLINE="1", HEADROOM_BEACON="off")

BUDGET_CHARS, MAX_QUESTIONS = 2000, 400
COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
GREP = ["grep", "-a", "-i", "-C3", "-E", "error|fail|exception|fatal"]
HEADROOM = """import sys
from headroom.transforms.log_compressor import LogCompressor, LogCompressorConfig
LogCompressor(LogCompressorConfig(enable_ccr=False)).compress(open(sys.argv[1], encoding="utf8").read())"""


def lines_kept(row: Row, summary: str) -> float:
    def plain(text: str) -> str:
        return "".join(COLOUR.sub("", text).split())

    lines = (plain(line) for text in row["evidence"] for line in re.split("[\r\n]", text))
    wanted, shown = {line for line in lines if re.search(r"\w", line)}, plain(summary)
    return 100 * sum(line in shown for line in wanted) / max(1, len(wanted))


def by_gistr(gistr: Path, given: list[Row], flags: list[str]) -> list[str]:
    inputs = as_jsonl({key: row[key] for key in ("document", "query") if key in row} for row in given)
    command = [str(gistr), "batch", "-", "--quiet", "--chars", str(BUDGET_CHARS), *flags]
    output = subprocess.run(command, input=inputs, stdout=subprocess.PIPE, check=True).stdout
    return [json.loads(line)["text"] for line in output.splitlines()]


def by_grep(log: str) -> str:
    return subprocess.run(GREP, input=log.encode(), stdout=subprocess.PIPE).stdout.decode()


def by_headroom(log: str) -> str:
    from headroom.transforms.log_compressor import LogCompressor, LogCompressorConfig

    return str(LogCompressor(LogCompressorConfig(enable_ccr=False)).compress(log).compressed)


def cells(given: list[Row], summaries: list[str]) -> list[str]:
    kept = statistics.fmean(lines_kept(row, summary) for row, summary in zip(given, summaries, strict=True))
    return [f"{kept:.1f}", f"{statistics.median(map(len, summaries)):,.0f}"]


def print_times(gistr: Path, logs: list[Row]) -> None:
    text = "".join(row["document"] + "\n" for row in logs).encode()
    with tempfile.NamedTemporaryFile(suffix=".log") as file:
        whole = text * (10**8 // len(text) + 1)
        file.write(whole[: whole.rindex(b"\n", 0, 10**8) + 1])
        file.flush()
        commands: dict[str, list[str | Path]] = {
            "gistr": [gistr, "--chars", str(BUDGET_CHARS), "--threads", "1"],
            "tail": ["tail", "-c", str(BUDGET_CHARS)],
            "grep": ["sh", "-c", '"$@" | tail -c 2000', "-", *GREP],
            "headroom": [sys.executable, "-c", HEADROOM],
        }
        results = {name: min(measure(*command, file.name) for _ in range(2)) for name, command in commands.items()}
    if failed := [name for name, (*_, worked) in results.items() if not worked]:
        raise SystemExit(f"{failed[0]} failed on the large log")
    lines = ([name, f"{seconds:.2f}", f"{peak:.0f}"] for name, (seconds, peak, _) in results.items())
    print_table(["100 MB of log", "seconds", "peak MB"], lines)


def main() -> None:
    args = parser(__doc__).parse_args()
    logs = list(rows(args.data / "logchunks" / "test.jsonl.gz"))
    peers: dict[str, Callable[[str], str]] = {
        "`tail`": lambda log: COLOUR.sub("", log)[-BUDGET_CHARS:],
        "`grep -C3`, then `tail`": lambda log: by_grep(COLOUR.sub("", log))[-BUDGET_CHARS:],
        "headroom, then `tail`": lambda log: by_headroom(COLOUR.sub("", log))[-BUDGET_CHARS:],
        "headroom, with no budget": lambda log: by_headroom(COLOUR.sub("", log)),
    }
    lines = [["gistr", *cells(logs, by_gistr(args.gistr, logs, ["--from", "log"]))]]
    lines += ([name, *cells(logs, [peer(row["document"]) for row in logs])] for name, peer in peers.items())
    print_table(["logchunks", "lines kept", "median characters"], lines)
    questions = in_turns(list(rows(args.data / "code_python" / "test.jsonl.gz")))[:MAX_QUESTIONS]
    runs = [["--from", "code", "-m", method] for method in ("auto", "quick", "bm25")]
    scores = ([f"`{flags[-1]}`", cells(questions, by_gistr(args.gistr, questions, flags))[0]] for flags in runs)
    print_table(["code_python", "lines kept"], scores)
    print_times(args.gistr, logs)


if __name__ == "__main__":
    main()
