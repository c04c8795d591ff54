"""How well the article is found in saved web pages: precision, recall and F1 of runs of four words."""

import json
import re
import subprocess
from collections import Counter
from pathlib import Path
from statistics import fmean

from common import parser, print_table, rows


def runs(text: str) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    return Counter(zip(words, words[1:], words[2:], words[3:], strict=False))


def article(gistr: Path, page: str) -> str:
    """The marked articles have no headline and no captions, so those are left out."""
    command = [str(gistr), "split", "--from", "html", "--encoding", "utf-8", "--format", "json"]
    spans = json.loads(subprocess.run(command, input=page.encode(), stdout=subprocess.PIPE, check=True).stdout)["spans"]
    body = spans[1:] if spans and spans[0]["kind"] == "heading" else spans
    return " ".join(span["text"] for span in body if span["kind"] != "caption")


def main() -> None:
    args = parser(__doc__).parse_args()
    pages = rows(args.data / "web_pages/test.jsonl.gz")
    pairs = [(runs(article(args.gistr, page["document"])), runs(page["article"])) for page in pages]
    precision, recall = (
        fmean((pair[0] & pair[1]).total() / pair[side].total() for pair in pairs if pair[side]) for side in (0, 1)
    )
    scores = [precision, recall, 2 * precision * recall / (precision + recall)]
    print_table(["precision", "recall", "F1"], [[f"{100 * score:.1f}" for score in scores]])


if __name__ == "__main__":
    main()
