"""The questions that the ranker learns from, and the features that gistr computes for them."""

import gzip
import json
import random
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor

Row = dict[str, Any]
Kind = Literal["answered", "off-topic", "unanswerable"]


class Source(NamedTuple):
    """How much of a set is used, and its share of the loss."""

    documents: int
    questions_each: int
    weight: float


SETS = {
    "everyday": Source(198, 6, 8),
    "facts": Source(198, 6, 2.5),
    "talk": Source(35, 6, 1.5),
    "fairytaleqa": Source(100, 16, 2),
    "covidqa": Source(60, 14, 1.5),
    "policyqa": Source(20, 20, 0),
    "hotpotqa": Source(771, 1, 2.5),
    "nq20": Source(400, 1, 1.5),
    "selqa": Source(350, 1, 0.7),
    "qed": Source(300, 1, 0.3),
    "shifts_wiki": Source(150, 5, 0.6),
    "shifts_reddit": Source(200, 5, 0.6),
    "shifts_amazon": Source(200, 5, 0.6),
    "qmsum": Source(150, 1, 0.7),
    "squality": Source(100, 1, 0.4),
    "xquad_en": Source(0, 1, 0),
}
MAX_VALID_DOCUMENTS = 100
# `talk` has no valid rows, so every fifth train row stands in for them.
TALK_VALID_EVERY = 5


@dataclass
class Question:
    set: str
    kind: Kind
    features: Tensor
    summary: Tensor
    lexical: Tensor
    words: Tensor
    # For each piece of evidence, which candidates hold it.
    evidence: Tensor


def as_facts(row: Row, draw: random.Random) -> Row:
    """A short notice made of one sentence of evidence for each question, in no order.

    The other short texts are asked about in their own words, and their neighbouring sentences are related. Without
    these, a model would expect both of every short text.
    """
    questions = [{**question, "evidence": [draw.choice(question["evidence"])]} for question in row["questions"]]
    sentences = list(dict.fromkeys(" ".join(question["evidence"][0].split()).lstrip("-*> ") for question in questions))
    draw.shuffle(sentences)
    document = " ".join(sentence if sentence.endswith(".") else f"{sentence}." for sentence in sentences)
    return {**row, "document": document, "questions": questions, "format": "text"}


def read_rows(data: Path, name: str, split: str) -> list[Row]:
    if name == "facts":
        draw = random.Random(0)
        return [as_facts(row, draw) for row in read_rows(data, "everyday", split)]
    path = data / name / f"{'train' if name == 'talk' else split}.jsonl.gz"
    if not path.exists():
        return []
    with gzip.open(path, "rt", encoding="utf8") as lines:
        rows = [row for row in map(json.loads, lines) if "NC" not in row.get("licence", "")]
    if name == "talk":
        rows = [row for index, row in enumerate(rows) if (index % TALK_VALID_EVERY == 0) == (split == "valid")]
    count = SETS[name].documents if split == "train" else MAX_VALID_DOCUMENTS
    return random.Random(0).sample(rows, min(count, len(rows)))


def asked_of(rows: list[Row], name: str) -> list[list[tuple[Kind, Row]]]:
    """Each row's own questions, and some that it does not answer: its unanswerable ones, and other rows' questions."""
    draw, asked = random.Random(0), []
    for index, row in enumerate(rows):
        own = row.get("questions", [row])
        questions: list[tuple[Kind, Row]] = [
            ("answered", one) for one in draw.sample(own, min(len(own), SETS[name].questions_each))
        ]
        questions += [("unanswerable", {"query": query}) for query in row.get("unanswerable", [])]
        # One policy or meeting answers another's questions.
        if name in ("everyday", "facts", "talk") or (
            name.startswith(("shifts", "qed", "selqa", "fairy")) and index % 2
        ):
            for other in draw.sample([other for other in rows if other is not row], 2 if "points" in row else 1):
                questions.append(("off-topic", draw.choice(other.get("questions", [other]))))
        asked.append(questions)
    return asked


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def pairs_of(text: str) -> set[tuple[str, ...]]:
    words = words_of(text)
    return set(zip(words, words[1:], strict=False)) or {tuple(words)}


def evidence_in(sentences: list[str], pairs: list[set[tuple[str, ...]]], question: Row) -> Tensor:
    """Splitters differ, so a sentence holds a piece of evidence if either is mostly inside the other."""
    if question.get("evidence"):
        wanted = map(pairs_of, question["evidence"])
        rows = [
            [len(own & one) >= max(0.6 * min(len(own), len(one)), min(3, len(one))) for own in pairs] for one in wanted
        ]
    elif question.get("answers"):
        answers = [" ".join(words_of(answer)) for answer in question["answers"]]
        rows = [[any(answer in " ".join(words_of(text)) for answer in answers) for text in sentences]]
    else:
        # The answer is a summary, so its evidence is the few sentences that share the most word pairs with it.
        summary = pairs_of(" ".join(question["summaries"]))
        shares = torch.tensor([len(own & summary) / (len(own) + 8) for own in pairs])
        rows = [(torch.arange(len(pairs)) == best).tolist() for best in shares.topk(min(6, len(pairs))).indices]
    found = torch.tensor(rows, dtype=torch.bool).view(len(rows), len(sentences))
    return found[found.any(1)]


def load(data: Path, name: str, split: str, command: list[str]) -> list[Question]:
    """Runs `command`, which is the example `ranker_features`, on a set."""
    rows, questions = read_rows(data, name, split), []
    asked = asked_of(rows, name)
    documents = [row.get("documents") or [row["document"]] for row in rows]
    lines = (
        {"documents": texts, "queries": [one["query"] for _, one in own], "format": row.get("format")}
        for row, texts, own in zip(rows, documents, asked, strict=True)
    )
    with tempfile.TemporaryFile() as output:
        subprocess.run(
            command, input="".join(json.dumps(line) + "\n" for line in lines).encode(), stdout=output, check=True
        )
        output.seek(0)
        for texts, own in zip(documents, asked, strict=True):
            encoded = [text.encode() for text in texts]
            spans: list[list[int]] = []
            for kind, question in own:
                head = json.loads(output.readline())
                if not head["spans"]:
                    continue
                numbers = bytearray(output.read(4 * head["width"] * len(head["spans"])))
                if head["spans"] != spans:
                    spans = head["spans"]
                    sentences = [encoded[source][start:end].decode() for source, start, end in spans]
                    pairs = list(map(pairs_of, sentences))
                    words = torch.tensor([len(text.split()) for text in sentences])
                is_answered = kind == "answered"
                evidence = evidence_in(sentences, pairs, question) if is_answered else torch.zeros(0, len(spans)).bool()
                if len(evidence) or not is_answered:
                    features = torch.frombuffer(numbers, dtype=torch.float32).view(len(spans), -1)
                    summary, lexical = torch.tensor(head["summary"]), torch.tensor(head["lexical"])
                    questions.append(Question(name, kind, features, summary, lexical, words, evidence))
    return questions
