"""Written summaries: beside `auto`'s extracts, and by what each extractor adds over truncation."""

import json
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

from common import Row, as_jsonl, parser, print_table, spread
from tasks import mean_rouge

BUDGETS = {"wikigen": "150", "neus": "80"}
TRUNCATION = "identity"


def summarize(gistr: Path, given: list[Row], flags: list[str]) -> tuple[list[float], float]:
    """Each row's mean ROUGE F1 in percent, and the mean number of words."""
    command = [str(gistr), "batch", "-", "--quiet", *flags]
    printed = subprocess.run(command, input=as_jsonl(given), stdout=subprocess.PIPE, check=True).stdout
    results = [json.loads(line) for line in printed.splitlines()]
    scores = [100 * mean_rouge(row, result["text"]) for row, result in zip(given, results, strict=True)]
    return scores, statistics.fmean(result["output"]["words"] for result in results)


def gain(base: list[float], other: list[float]) -> str:
    """The paired difference, with half of its 95% interval."""
    gains = [b - a for a, b in zip(base, other, strict=True)]
    return f"{statistics.fmean(gains):+.1f} ± {1.96 * statistics.stdev(gains) / len(gains) ** 0.5:.1f}"


def beside_auto(gistr: Path, sets: dict[str, list[Row]], flags: list[str]) -> Iterator[list[str]]:
    for name, given in sets.items():
        budget = ["-w", BUDGETS[name]]
        (extracted, _), (written, words) = (summarize(gistr, given, budget + more) for more in ([], flags))
        means = (f"{statistics.fmean(scores):.1f}" for scores in (extracted, written))
        yield [name, str(len(given)), BUDGETS[name], *means, gain(extracted, written), f"{words:.0f}"]


def by_extractor(gistr: Path, given: list[Row], flags: list[str], extractors: list[str]) -> list[str]:
    flags = [*flags, "-w", BUDGETS["wikigen"], "--extractor"]
    truncated, *others = (summarize(gistr, given, [*flags, name])[0] for name in [TRUNCATION, *extractors])
    return [f"{statistics.fmean(truncated):.1f}", *(gain(truncated, scores) for scores in others)]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--only", choices=["auto", "extractors"])
    options.add_argument("--split", default="test")
    options.add_argument("--rows", type=int, default=100, help="the most rows of a set")
    options.add_argument("--input-tokens", nargs="+", default=["200", "600"])
    options.add_argument("--extractors", nargs="+", default=["tfidf", "textrank", "sumbasic", "auto"])
    options.epilog = "Other options, such as --model and --endpoint, are passed on to gistr."
    args, writer = options.parse_known_args()
    flags = ["--write", *writer]
    sets = {name: spread(args.data / name / f"{args.split}.jsonl.gz", args.rows) for name in BUDGETS}
    if args.only in (None, "auto"):
        header = ["set", "rows", "budget in words", "`auto`", "written", "difference", "words written"]
        print_table(header, beside_auto(args.gistr, sets, flags))
    if args.only in (None, "extractors"):
        lines = (
            [length, *by_extractor(args.gistr, sets["wikigen"], [*flags, "--input-tokens", length], args.extractors)]
            for length in args.input_tokens
        )
        print_table(["input tokens", "truncation", *(f"`{name}`" for name in args.extractors)], lines)


if __name__ == "__main__":
    main()
