"""Time and peak memory as the input grows: one long document, 100,000 sentences, and a long corpus.

Needs GNU time, since a child of this process would be charged for this one's memory.
"""

import itertools
import json
import subprocess
import tempfile
import time
from pathlib import Path

from common import as_jsonl, parser, print_table, rows


def measure(*command: str | Path) -> tuple[float, float, bool]:
    """Seconds, peak megabytes, and whether it succeeded."""
    start = time.perf_counter()
    done = subprocess.run(["time", "-f", "%M", *command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) * 1024 / 1e6, done.returncode == 0


def main() -> None:
    args = parser(__doc__).parse_args()
    shards = sorted((args.data / "cnndm").glob("train*.jsonl.gz"))
    articles = (row["document"] for shard in shards for row in rows(shard))
    news = "\n\n".join(articles).encode()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input.txt")
        lines, previous = [], None
        for megabytes in [1, 10, 100]:
            path.write_bytes(news[: news.rindex(b"\n\n", 0, megabytes * 10**6)])
            seconds, peak, worked = min(measure(args.gistr, path, "--threads", "1") for _ in range(5))
            if not worked:
                raise SystemExit(f"gistr failed on {megabytes} MB")
            growth = f"{seconds / previous:.1f}" if previous else ""
            lines.append([f"{megabytes} MB", f"{seconds:.2f}", growth, f"{peak:.0f}"])
            previous = seconds
        print_table(["one document", "seconds", "times the row above", "peak MB"], lines)

        split = subprocess.run([args.gistr, "split", path], stdout=subprocess.PIPE, check=True).stdout
        path.write_bytes(b"\n".join(split.splitlines()[:100_000]))
        listed = subprocess.run([args.gistr, "methods", "-f", "json"], stdout=subprocess.PIPE, check=True).stdout
        lines = []
        methods = json.loads(listed)["methods"]
        for method in (entry["name"] for entry in methods if not entry["needs_reference"] and not entry["needs_model"]):
            seconds, peak, worked = measure(args.gistr, path, "-n", "5", "-m", method)
            lines.append([method, f"{seconds:.2f}", f"{peak:.0f}", "" if worked else "refuses"])
        print_table(["100,000 sentences", "seconds", "peak MB", ""], lines)

        short_rows = as_jsonl({"document": line.decode()} for line in split.splitlines()[:10_000])
        lines = []
        for copies in [1, 100]:
            with path.open("wb") as corpus:
                corpus.writelines(itertools.repeat(short_rows, copies))
            outputs = [Path(folder, f"out.{kind}") for kind in ["jsonl", "csv", "parquet"]]
            peaks = [measure(args.gistr, "batch", path, "-w", "10", "-m", "tfidf", "-o", out)[1] for out in outputs]
            lines.append([f"{10_000 * copies:,}", *(f"{peak:.0f}" for peak in peaks)])
        print_table(["rows", "peak MB to JSONL", "to CSV", "to Parquet"], lines)


if __name__ == "__main__":
    main()
