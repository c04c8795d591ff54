"""How many of a document's key points a summary of 150 words makes."""

import statistics
from pathlib import Path

from common import Row, parser, print_table, rows
from quality import gistr_score
from questions import ask, has_evidence
from tasks import Task

METHODS = ["auto", "lead", "tfidf", "lexrank"]
FRENCH = Task("orangesum_fr", "words", 40, 300)


def points_made(gistr: Path, method: str, documents: list[Row]) -> float:
    shares = (
        statistics.fmean(any(has_evidence(result["text"], sentence) for sentence in point) for point in row["points"])
        for row, result in zip(documents, ask(gistr, method, 150, documents), strict=True)
    )
    return 100 * statistics.fmean(shares)


def main() -> None:
    args = parser(__doc__).parse_args()
    sets = {name: list(rows(args.data / name / "test.jsonl.gz")) for name in ("everyday", "talk")}
    lines = [[name, *(f"{points_made(args.gistr, m, own):.1f}" for m in METHODS)] for name, own in sets.items()]
    french = (gistr_score(FRENCH, args.gistr, args.data, "test", ["-m", method]) for method in METHODS)
    print_table(["task", *METHODS], [*lines, [FRENCH.name, *(f"{score:.1f}" for score in french)]])


if __name__ == "__main__":
    main()
