"""The quality tasks, on which gistr and its peers are both scored: their rows, budgets and metrics."""

import itertools
import json
import re
import statistics
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from common import Row, rows
from rouge_score_rs import RougeScorer

# Scores by task, then by peer.
Scores = dict[str, dict[str, float]]

PEERS_FILE = Path(__file__).with_name("peers.json")
BUDGET_FLAGS = {"sentences": "-n", "words": "-w", "chars": "--chars", "ratio": "-u word -r"}
SCORERS = {stem: RougeScorer(["rouge1", "rouge2", "rougeLsum"], use_stemmer=stem) for stem in (False, True)}
WORD = re.compile(r"\w+")


def peer_scores() -> Scores:
    """What peers.py last measured."""
    return dict(json.loads(PEERS_FILE.read_text()))


def sources(row: Row) -> list[str]:
    return list(row.get("documents") or [row["document"]])


def without_references(row: Row) -> Row:
    return {key: value for key, value in row.items() if key not in {"summaries", "answers"}}


def mean_rouge(row: Row, summary: str) -> float:
    texts = [summary, *row["summaries"]]
    is_english = row.get("lang", "en") == "en"
    if not is_english:
        # The scorer keeps only ASCII, so each word is spelled as the hexadecimal of its bytes.
        texts = [WORD.sub(lambda word: word[0].encode().hex(), re.sub(r"[^\w\n]", " ", text.lower())) for text in texts]
    best = SCORERS[is_english].score_multi(texts[1:], texts[0])
    return statistics.fmean(score.fmeasure for score in best.values())


def has_answer(row: Row, summary: str) -> float:
    haystack, *needles = (" ".join(text.lower().split()) for text in [summary, *row["answers"]])
    return float(any(needle in haystack for needle in needles))


def word_f1(row: Row, summary: str) -> float:
    own, *references = (Counter(WORD.findall(text.lower())) for text in [summary, *row["summaries"]])
    return max(2 * (own & other).total() / max(1, (own + other).total()) for other in references)


def boundary_f1(given: Iterable[Row], split: Callable[[str, str], Iterable[str]]) -> float:
    """F1 of the sentence ends inside each text, from 0 to 100. `split` takes a text and its language."""

    def inner_ends(sentences: Iterable[str]) -> set[int]:
        lengths = [length for sentence in sentences if (length := len("".join(sentence.split())))]
        return set(itertools.accumulate(lengths[:-1]))

    agreed = marked = 0
    for row in given:
        found, expected = inner_ends(split(row["text"], row["lang"])), inner_ends(row["sentences"])
        agreed, marked = agreed + len(found & expected), marked + len(found) + len(expected)
    return 200 * agreed / marked


@dataclass(frozen=True)
class Task:
    """A data set with a budget of `limit` in `unit`. A `ratio` is a share of the words, kept by deleting words."""

    name: str
    unit: Literal["sentences", "words", "chars", "ratio"]
    limit: float
    max_rows: int = 500
    metric: Callable[[Row, str], float] = mean_rouge

    @property
    def flags(self) -> str:
        """The budget as gistr's options."""
        return f"{BUDGET_FLAGS[self.unit]} {self.limit}"

    def rows(self, data: Path, split: str) -> list[Row]:
        return list(itertools.islice(rows(data / self.name / f"{split}.jsonl.gz"), self.max_rows))

    def score(self, given: list[Row], summaries: Iterable[str]) -> float:
        """From 0 to 100, for a summary of each row with a sentence on each line."""
        return 100 * statistics.fmean(itertools.starmap(self.metric, zip(given, summaries, strict=True)))


SUMMARIES = [
    Task("cnndm", "sentences", 3, 1000),
    Task("cnn", "sentences", 3),
    Task("scitldr", "sentences", 1),
    Task("scisummnet", "words", 150),
    Task("dialogsum", "words", 30),
    Task("klexikon", "words", 250, 80),
    Task("multinews", "words", 250),
    Task("neus", "words", 80),
    Task("wikigen", "words", 150),
    Task("viwikisum", "words", 150, 80),
    Task("qmsum", "words", 80),
    Task("squality", "words", 250),
]
ANSWERS = [
    Task("xquad_en", "words", 60, metric=has_answer),
    Task("xquad_other", "chars", 400, 1100, has_answer),
    Task("nq20", "words", 150, 600, has_answer),
]
ENGLISH_ANSWERS = [task for task in ANSWERS if task.name != "xquad_other"]
COMPRESSIONS = [
    Task("compression_google", "ratio", 0.4, metric=word_f1),
    Task("compression_broadcast", "ratio", 0.75, metric=word_f1),
]
BOUNDARIES = ["ud_ewt", "ud_gum", "ud_pud"]
