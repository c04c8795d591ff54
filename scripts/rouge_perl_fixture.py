"""Freeze the outputs of the Perl script ROUGE-1.5.5, which `gistr rouge --perl` is tested against.

Usage: python scripts/rouge_perl_fixture.py RELEASE-1.5.5

The folder is the script's own. It needs Perl's XML::DOM, and its data/WordNet-2.0.exc.db built.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

FIXTURE = Path(__file__).parents[1] / "crates/rouge/tests/fixtures/perl.jsonl"
LIMITS: list[dict[str, int]] = [{}, {"bytes": 75}, {"bytes": 20}, {"words": 9}]
REPORT = """The harbour shut on Monday after a storm broke the sea-wall.
Ferries stay in port until Friday.
The council says that repairs will cost 2.5 million."""
CASES: list[tuple[str, list[str]]] = [
    ("A storm broke the wall of the harbour on Monday, and the council says the ferries stay in port.", [REPORT]),
    ("Ferries stay in port.\nRepairs will cost 2.5 million.\n\nThe storm shut the harbour on Monday.", [REPORT]),
    (REPORT, ["The harbour shut.\nThe ferries stay.", "Repairs to the sea wall will cost the council a million."]),
    ("the the the dam\nthe dam held", ["the dam held the flood\nthe flood fell"]),
    ("tide wind\nwind tide rain", ["wind tide wind\nrain tide\nwind"]),
    ("kite", ["kite boat"]),
]


def perl_scores(release: Path, candidate: str, references: list[str], limit: dict[str, int]) -> dict[str, list[float]]:
    """Each metric's precision, recall and F1."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}.txt") for index in range(1 + len(references))]
        for path, text in zip(paths, [candidate, *references], strict=True):
            path.write_text(text + "\n", encoding="utf-8")
        listing = Path(folder, "list")
        listing.write_text(" ".join(map(str, paths)) + "\n", encoding="utf-8")
        flags = [part for unit, size in limit.items() for part in ("-b" if unit == "bytes" else "-l", str(size))]
        command = ["perl", str(release / "ROUGE-1.5.5.pl"), "-e", str(release / "data"), "-n", "2", "-2", "4", "-u"]
        printed = subprocess.check_output([*command, "-d", *flags, "-z", "SPL", str(listing)], text=True)
    found = re.findall(r"ROUGE-(\w+) Eval \S+ R:(\S+) P:(\S+) F:(\S+)", printed)
    return {name: [float(precision), float(recall), float(f1)] for name, recall, precision, f1 in found}


def main() -> None:
    """Write every case at every limit."""
    release, lines = Path(sys.argv[1]), []
    for candidate, references in CASES:
        for limit in LIMITS:
            scores = perl_scores(release, candidate, references, limit)
            lines.append(json.dumps({"candidate": candidate, "references": references, **limit, "scores": scores}))
    FIXTURE.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
