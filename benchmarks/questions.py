"""How often gistr keeps the answer to a question, how well it knows when there is none, and how long it takes."""

import itertools
import json
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from common import Row, as_jsonl, parser, print_table, rows


class QuestionSet(NamedTuple):
    words: int
    max_questions: int
    # Whether one sentence of evidence is enough, or all are needed.
    needs: Callable[[Iterable[bool]], bool] = any


SETS = {
    "everyday": QuestionSet(100, 1000),
    "talk": QuestionSet(100, 1000),
    "policyqa": QuestionSet(100, 400),
    "fairytaleqa": QuestionSet(100, 400),
    "covidqa": QuestionSet(100, 400),
    "hotpotqa": QuestionSet(150, 400, all),
}
METHODS = ["auto", "quick", "bm25"]
DOWNLOADED = ["embed", "rerank"]
# Splitters differ, so a sentence counts as kept if this share of its word pairs is.
MIN_SHARE_OF_PAIRS = 0.7
ROUNDS = 5


def pairs_of(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text.lower())
    return set(itertools.pairwise(words)) or {(word,) for word in words}


def has_evidence(summary: str, sentence: str) -> bool:
    wanted = pairs_of(sentence)
    return len(wanted & pairs_of(summary)) >= MIN_SHARE_OF_PAIRS * len(wanted)


def in_turns(documents: list[Row]) -> list[Row]:
    """A row for each question. The documents take turns, so that any prefix covers them evenly."""
    asked = ([document | question for question in document.get("questions", [{}])] for document in documents)
    return [row for turn in itertools.zip_longest(*asked) for row in turn if row]


def ask(gistr: Path, method: str, words: int, questions: list[Row]) -> list[Row]:
    results: dict[int, Row] = {}
    for name in {row.get("format") for row in questions}:
        own = {index: row for index, row in enumerate(questions) if row.get("format") == name}
        keys = ("title", "query", "document", "documents")
        inputs = as_jsonl({key: row[key] for key in keys if key in row} for row in own.values())
        command = [str(gistr), "batch", "-", "-m", method, "-w", str(words), *(["--from", name] if name else [])]
        output = subprocess.run(command, input=inputs, stdout=subprocess.PIPE, check=True).stdout
        results.update(zip(own, map(json.loads, output.splitlines()), strict=True))
    return [results[index] for index in range(len(questions))]


def among_others(documents: list[Row], count: int) -> list[Row]:
    """Puts each document among the next `count` others of its format, at a place that varies."""
    mixed = []
    for index, row in enumerate(documents):
        others = documents[index + 1 :] + documents[:index]
        texts = [other["document"] for other in others if other.get("format") == row.get("format")][:count]
        texts.insert(index % (count + 1), row["document"])
        mixed.append({key: row[key] for key in ("format", "questions") if key in row} | {"documents": texts})
    return mixed


def answers_kept(gistr: Path, method: str, data: Path, name: str, other_files: int = 0) -> float:
    words, max_questions, needs = SETS[name]
    documents = list(rows(data / name / "test.jsonl.gz"))
    questions = in_turns(among_others(documents, other_files) if other_files else documents)[:max_questions]
    return 100 * statistics.fmean(
        needs(has_evidence(result["text"], sentence) for sentence in row["evidence"])
        for row, result in zip(questions, ask(gistr, method, words, questions), strict=True)
    )


def relevance_aucs(gistr: Path, method: str, documents: list[Row]) -> list[float]:
    """Against off-topic questions, which are another document's, and then against unanswerable ones."""
    others = documents[len(documents) // 2 :] + documents
    off_topic = [row | {"questions": other["questions"][:2]} for row, other in zip(documents, others, strict=False)]
    unanswerable = [row | {"questions": [{"query": query} for query in row["unanswerable"]]} for row in documents]
    answered, *decoys = (
        [result["relevance"] for result in ask(gistr, method, 100, in_turns(own))]
        for own in (documents, off_topic, unanswerable)
    )
    return [100 * statistics.fmean((a > b) + (a == b) / 2 for a in answered for b in own) for own in decoys]


def print_times(gistr: Path, documents: list[Row]) -> None:
    """Each whole process on one thread. The methods take turns in each round."""
    text = "\n\n".join(row["document"] for row in documents)
    short = "".join(re.findall(r"\S+\s*", text)[:3000])
    lines = []
    for name, content in ("3,000 words", short), ("10 MB", (text * (10**7 // len(text) + 1))[: 10**7]):
        with tempfile.NamedTemporaryFile("w", suffix=".md", encoding="utf8") as file:
            print(content, file=file, flush=True)
            times: dict[str, list[float]] = {method: [] for method in METHODS}
            for method in METHODS * ROUNDS:
                command = [str(gistr), file.name, "-m", method, "-w", "100", "--threads", "1"]
                start = time.perf_counter()
                subprocess.run([*command, "-q", documents[0]["questions"][0]["query"]], capture_output=True, check=True)
                times[method].append(time.perf_counter() - start)
        lines.append([name, *(f"{1000 * statistics.median(own):.0f}" for own in times.values())])
    print_table(["ms for a question on", *METHODS], lines)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--downloads", action="store_true", help="also score the pretrained methods on everyday")
    args = options.parse_args()
    scores = ([name, *(f"{answers_kept(args.gistr, m, args.data, name):.1f}" for m in METHODS)] for name in SETS)
    mixed = (f"{answers_kept(args.gistr, m, args.data, 'everyday', other_files=3):.1f}" for m in METHODS)
    print_table(["task", *METHODS], [*scores, ["everyday, among four files", *mixed]])
    everyday = list(rows(args.data / "everyday" / "test.jsonl.gz"))
    aucs = ([m, *(f"{auc:.1f}" for auc in relevance_aucs(args.gistr, m, everyday))] for m in ("auto", "quick"))
    print_table(["method", "off-topic", "unanswerable"], aucs)
    print_times(args.gistr, everyday)
    if args.downloads:
        scores = ([m, f"{answers_kept(args.gistr, m, args.data, 'everyday'):.1f}"] for m in DOWNLOADED)
        print_table(["method", "everyday"], scores)


if __name__ == "__main__":
    main()
