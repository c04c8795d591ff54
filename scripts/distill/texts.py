"""The sentences and questions that the student learns from, in batches of one length."""

import functools
import gzip
import json
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from model import MAX_TOKENS, TEACHER
from torch import Tensor
from transformers import AutoTokenizer

# The most sentences, and the most questions, that are taken from each set.
SETS = {
    "everyday": 45_000,
    "talk": 10_000,
    "shifts_wiki": 7000,
    "shifts_reddit": 12_000,
    "shifts_amazon": 12_000,
    "squad_pairs": 9000,
    "qed": 9000,
    "selqa": 6000,
    "fairytaleqa": 10_000,
    "covidqa": 8000,
    "hotpotqa": 9000,
    "nq20": 10_000,
    "qmsum": 7000,
    "squality": 4000,
    "tifu": 8000,
    "wikigen": 15_000,
    "cnn": 12_000,
    "scitldr": 4000,
}
BATCH_TOKENS = 640
SENTENCE_END = re.compile(r"(?<=[.?!])\s+(?=[A-Z\"'(`*\[])|\n\s*\n|\n(?=\s*(?:[-*#|]|\d+\.|\w+:) )")


def sentences_of(row: dict[str, Any], draw: random.Random) -> Iterator[str]:
    """Half of those under a heading have it in front, as they do when gistr reads them."""
    for document in row.get("documents") or [row["document"]]:
        heading = ""
        for part in SENTENCE_END.split(document if isinstance(document, str) else document["text"]):
            if part.startswith("#"):
                heading = part.partition("\n")[0].strip("# ")[:60]
            if len(part.split()) > 2:
                yield f"{heading}: {part}" if heading and draw.random() < 0.5 else part


def read_split(data: Path, name: str, split: str) -> list[dict[str, Any]]:
    """Rows that are marked non-commercial are left out."""
    rows = []
    for path in sorted((data / name).glob(f"{split}*.jsonl.gz")):
        with gzip.open(path, "rt", encoding="utf8") as lines:
            rows += [row for row in map(json.loads, lines) if "NC" not in row.get("licence", "")]
    return rows


def read_texts(data: Path, split: str, seed: int) -> list[str]:
    draw, texts = random.Random(seed), []
    for name, limit in SETS.items():
        rows = read_split(data, name, split)
        questions = [one["query"] for row in rows for one in row.get("questions", [row]) if one.get("query")]
        questions += [question for row in rows for question in row.get("unanswerable", [])]
        for found in ([sentence for row in rows for sentence in sentences_of(row, draw)], questions):
            distinct = list(dict.fromkeys(text[: 8 * MAX_TOKENS] for text in found))
            texts += draw.sample(distinct, min(limit, len(distinct)))
    draw.shuffle(texts)
    return texts


@functools.cache
def load_tokenizer() -> Any:
    return AutoTokenizer.from_pretrained(TEACHER)


def tokenize(texts: list[str]) -> list[list[int]]:
    ids: list[list[int]] = load_tokenizer()(texts, truncation=True, max_length=MAX_TOKENS).input_ids
    return ids


def batches_of(texts: list[list[int]], seed: int) -> list[Tensor]:
    """One epoch, in a random order."""
    draw, by_length = random.Random(seed), defaultdict(list)
    for ids in draw.sample(texts, len(texts)):
        by_length[len(ids)].append(ids)
    batches = [
        torch.tensor(same[start : start + BATCH_TOKENS // length])
        for length, same in by_length.items()
        for start in range(0, len(same), BATCH_TOKENS // length)
    ]
    return draw.sample(batches, len(batches))
