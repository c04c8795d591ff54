"""gistr's speed beside release 0.1, sumy and lede, in one run.

Each figure is the median of rounds in which all take turns. gistr is timed as a whole process.
"""

import statistics
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

import lede
from common import as_jsonl, download_punkt, parser, print_table, rows
from speed import peer_rate, run, seconds, sumy_method

ROUNDS = 5
STARTS_PER_ROUND = 40
FOLDER_FILES = 2000


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--baseline", type=Path, help="the binary of 0.1; by default RESULTS/0.1/bin/gistr")
    args = arguments.parse_args()
    programs = {"old": args.baseline or args.results / "0.1/bin/gistr", "new": args.gistr}
    download_punkt()
    texts = [row["document"] for row in rows(args.data / "cnn/train.jsonl.gz")]
    peers = {"lede": (lede.summarize, 400), "sumy's LexRank": (sumy_method("lexrank"), 30)}
    budgets, starts = ["-n 3", "-t 100", "-u word -r 0.5", "-n 3 -m lead"], ["-w 100", "-t 100", "--version"]
    samples: dict[tuple[str, ...], list[float]] = defaultdict(list)

    with tempfile.TemporaryDirectory() as scratch:
        corpus, article, joined, folder = (Path(scratch, name) for name in ["news.jsonl", "a.txt", "all.txt", "news"])
        corpus.write_bytes(as_jsonl({"document": text} for text in texts))
        article.write_text(sorted(texts, key=len)[len(texts) // 2])
        joined.write_text("\n\n".join(texts))
        folder.mkdir()
        for index, text in enumerate(texts[:FOLDER_FILES]):
            (folder / f"{index}.txt").write_text(text)
        large = {
            f"one document of {joined.stat().st_size / 1e6:.0f} MB": joined,
            f"a folder of {FOLDER_FILES:,} files": folder,
        }

        for round_ in range(ROUNDS):
            for name, program in programs.items():
                for flags in budgets:
                    batch = partial(run, program, "batch", corpus, *flags.split(), "--threads", "1")
                    samples["rate", flags, name].append(len(texts) / seconds(batch))
                for flags in starts:
                    start = partial(run, program, article, *flags.split())
                    samples["start", flags, name] += [1000 * seconds(start) for _ in range(STARTS_PER_ROUND)]
                for label, path in large.items():
                    for threads in "12":
                        samples[label, threads, name].append(seconds(partial(run, program, path, "--threads", threads)))
            for name, (summarize, count) in peers.items():
                samples[name,].append(peer_rate(summarize, texts[round_ :: len(texts) // count]))

    def median(*key: str) -> float:
        return statistics.median(samples[key])

    def compared(kind: str, flags: str, digits: int) -> list[str]:
        old, new = (median(kind, flags, name) for name in programs)
        return [f"`{flags}`", f"{old:,.{digits}f}", f"{new:,.{digits}f}", f"{new / old:.2f}"]

    def by_threads(label: str) -> list[str]:
        times = [median(label, threads, name) for name in programs for threads in "12"]
        return [label, *(f"{time:.2f}" for time in times), f"{times[2] / times[3]:.2f}"]

    print_table(["articles a second", "0.1", "now", "ratio"], (compared("rate", flags, 0) for flags in budgets))
    own = median("rate", budgets[0], "new")
    print_table(
        ["peer", "articles a second", "gistr's ratio"],
        ([name, f"{median(name):,.0f}", f"{own / median(name):.1f}"] for name in peers),
    )
    print_table(["one article, ms", "0.1", "now", "ratio"], (compared("start", flags, 1) for flags in starts))
    header = ["seconds", "0.1, one thread", "0.1, two", "now, one thread", "now, two", "speed-up on two"]
    print_table(header, map(by_threads, large))


if __name__ == "__main__":
    main()
