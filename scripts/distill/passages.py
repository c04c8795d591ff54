"""Groups of sentences from one document, with questions about them, for fine-tuning."""

import math
import random
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from texts import read_split, sentences_of

# Each set's share of the groups, and the most questions in one. The small sets get one, so that they are not memorized.
SETS = {
    "everyday": (36, 1),
    "talk": (6, 1),
    "shifts_wiki": (5, 5),
    "shifts_reddit": (12, 5),
    "shifts_amazon": (10, 5),
    "selqa": (5, 1),
    "qed": (5, 1),
    "fairytaleqa": (7, 4),
    "covidqa": (4, 2),
    "hotpotqa": (4, 1),
    "tifu": (2, 0),
    "wikigen": (4, 0),
    "cnn": (2, 0),
}
GROUP_WORDS = 280
HARD_NEGATIVES = 3


@dataclass
class Group:
    sentences: list[str]
    # Each question, with the indices of the sentences that answer it.
    questions: list[tuple[str, list[int]]]


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def answering(sentences: list[list[str]], question: dict[str, Any]) -> list[int]:
    """The sentences that hold most of a piece of the evidence, or that are mostly inside one."""
    pieces = [set(zip(words, words[1:], strict=False)) for words in map(words_of, question.get("evidence", []))]
    own = [set(zip(words, words[1:], strict=False)) for words in sentences]
    return [
        index
        for index, pairs in enumerate(own)
        if any(len(pairs & piece) >= max(3, 0.6 * min(len(pairs), len(piece))) for piece in pieces)
    ]


def group_of(row: dict[str, Any], count: int, words: int, draw: random.Random) -> Group:
    """`count` questions with their answers, the sentences that share the most words with them, and others at random."""
    sentences = [text[:512] for text in dict.fromkeys(sentences_of(row, draw))]
    split = list(map(words_of, sentences))
    frequency = Counter(word for own in split for word in set(own))
    asked = [one for one in row.get("questions", [row]) if one.get("query")]
    chosen, questions = [], []
    for question in draw.sample(asked, min(count, len(asked))):
        answers, query = answering(split, question), set(words_of(question["query"]))
        overlap = [sum(math.log(len(split) / frequency[word]) for word in sorted(query & set(own))) for own in split]
        alike = sorted(range(len(split)), key=overlap.__getitem__, reverse=True)[: 3 * HARD_NEGATIVES]
        chosen += draw.sample(answers, min(1, len(answers))) + draw.sample(alike, min(HARD_NEGATIVES, len(alike)))
        questions.append((question["query"], answers))
    kept: list[int] = []
    for position, index in enumerate(chosen + draw.sample(range(len(split)), len(split))):
        if position >= len(chosen) and words <= 0:
            break
        if index not in kept:
            kept.append(index)
            words -= len(split[index])
    labelled = [(query, [kept.index(at) for at in answers if at in kept]) for query, answers in questions]
    return Group([sentences[index] for index in kept], labelled)


class Sampler:
    def __init__(self, data: Path) -> None:
        self.rows = {name: read_split(data, name, "train") for name in SETS}

    def batch(self, step: int, words: int) -> list[Group]:
        """Groups with about `words` words in all. They depend on nothing but `step`."""
        draw, groups = random.Random(step), []
        while words > 0:
            (name,) = draw.choices(list(SETS), [share for share, _ in SETS.values()])
            group = group_of(draw.choice(self.rows[name]), SETS[name][1], GROUP_WORDS, draw)
            if group.sentences:
                groups.append(group)
                words -= sum(len(text.split()) for text in group.sentences)
        return groups
