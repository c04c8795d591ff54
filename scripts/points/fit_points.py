"""Trains the network that says which sentences make a text's key points.

    cargo build --release -p gistr-extract --example point_features
    python scripts/points/fit_points.py DATA target/release/examples/point_features OUT

DATA has a folder for each set of SETS, and OUT is crates/extract/model/points.safetensors. Run it again whenever the
salience model changes.
"""

import argparse
import gzip
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save
from torch import Tensor
from torch.nn import functional

sys.path.insert(0, str(Path(__file__).parent.parent / "ranker"))
from examples import TALK_VALID_EVERY, evidence_in, pairs_of, words_of
from networks import Mlp

Row = dict[str, Any]

# The most training rows of each set, and its share of the loss.
SETS = {
    "everyday": (198, 10.0),
    "talk": (35, 2.5),
    "cnn": (300, 0.6),
    "cnndm": (300, 0.4),
    "neus": (200, 0.4),
    "scitldr": (200, 0.2),
    "scisummnet": (60, 0.5),
    "klexikon": (40, 0.4),
    "wikigen": (40, 0.4),
    "viwikisum": (40, 0.3),
    "orangesum_fr": (200, 0.3),
    "tifu": (200, 0.3),
}
HIDDEN_SIZE, MEMBERS, STEPS, BATCH, LEARNING_RATE, WEIGHT_DECAY = 12, 4, 400, 2048, 1e-2, 0.5
BUDGET_WORDS = 150


@dataclass
class Example:
    set: str
    features: Tensor
    words: Tensor
    targets: Tensor
    # For each key point, which sentences make it.
    points: list[Tensor]


def read_rows(data: Path, name: str, split: str) -> list[Row]:
    path = min((data / name).glob(f"{'train' if name == 'talk' else split}*.jsonl.gz"))
    with gzip.open(path, "rt", encoding="utf8") as lines:
        rows = [row for row in map(json.loads, lines) if "NC" not in row.get("licence", "")]
    if name == "talk":
        rows = [row for index, row in enumerate(rows) if (index % TALK_VALID_EVERY == 0) == (split == "valid")]
    return random.Random(0).sample(rows, min(SETS[name][0], len(rows)))


def summary_matches(sentences: list[str], summary: str) -> Tensor:
    """For each sentence, how well it matches the line of the summary that it is nearest to, where the best has 1."""
    bags = [{word[:6] for word in words_of(text)} for text in sentences]
    counts = Counter(word for bag in bags for word in bag)
    weights = {word: 1 / (2 + count) for word, count in counts.items()}
    totals = [sum(weights[word] for word in bag) for bag in bags]
    matches = torch.zeros(len(sentences))
    for line in re.split(r"\n|(?<=[.!?]) ", summary):
        wanted = {word[:6] for word in words_of(line)}
        scores = torch.tensor(
            [sum(weights[word] for word in bag & wanted) / (total + 4) for bag, total in zip(bags, totals, strict=True)]
        )
        matches = matches.maximum((scores / scores.max().clamp(min=0.1)) ** 4)
    return matches


def labelled(name: str, row: Row, sentences: list[str], features: Tensor) -> Example:
    """A set without key points has only summaries, whose words the salience model has learned already."""
    pairs, matches = list(map(pairs_of, sentences)), summary_matches(sentences, row["summaries"][0])
    points = [evidence_in(sentences, pairs, {"evidence": point}).any(0) for point in row.get("points", [])]
    targets = 0.75 * torch.stack(points).any(0) + 0.25 * matches if points else 0.15 * matches
    return Example(name, features, torch.tensor([len(text.split()) for text in sentences]), targets, points)


def load(data: Path, name: str, split: str, program: Path) -> list[Example]:
    rows, examples = read_rows(data, name, split), []
    documents = [row.get("documents") or [row["document"]] for row in rows]
    texts = [[one["text"] if isinstance(one, dict) else one for one in own] for own in documents]
    lines = (
        json.dumps({"documents": own, "title": row.get("title"), "format": row.get("format")}) + "\n"
        for row, own in zip(rows, texts, strict=True)
    )
    with tempfile.TemporaryFile() as output:
        subprocess.run([program], input="".join(lines).encode(), stdout=output, check=True)
        output.seek(0)
        for row, own in zip(rows, texts, strict=True):
            head, encoded = json.loads(output.readline()), [text.encode() for text in own]
            if sentences := [encoded[source][start:end].decode() for source, start, end in head["spans"]]:
                numbers = bytearray(output.read(4 * head["width"] * len(sentences)))
                features = torch.frombuffer(numbers, dtype=torch.float32).view(len(sentences), -1)
                examples.append(labelled(name, row, sentences, features))
    return examples


def fit(examples: list[Example]) -> Mlp:
    """Fits a few small networks and returns their mean as one, since there are few labels to learn from."""
    sizes: Counter[str] = Counter()
    for example in examples:
        sizes[example.set] += len(example.words) ** 0.5
    weights = torch.cat(
        [torch.full([len(one.words)], SETS[one.set][1] / sizes[one.set] / len(one.words) ** 0.5) for one in examples]
    )
    features, targets = torch.cat([one.features for one in examples]), torch.cat([one.targets for one in examples])
    torch.manual_seed(0)
    batches = torch.multinomial(weights, STEPS * BATCH, replacement=True).view(STEPS, BATCH)
    model = Mlp(features[batches[:8].flatten()], [MEMBERS * HIDDEN_SIZE])
    hidden, output = model.layers
    optimizer = torch.optim.AdamW(model.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, STEPS)
    prior = targets[batches].mean().logit()
    for batch in batches:
        inputs = functional.dropout((features[batch] - model.mean) * model.scale, 0.15)
        logits = (hidden(inputs).relu() * output.weight).view(BATCH, MEMBERS, -1).sum(2) + output.bias + prior
        optimizer.zero_grad()
        functional.binary_cross_entropy_with_logits(logits, targets[batch, None].expand_as(logits)).backward()
        optimizer.step()
        schedule.step()
    model.requires_grad_(False)
    output.weight.div_(MEMBERS)
    output.bias.add_(prior)
    return model


def points_kept(examples: list[Example], model: Mlp) -> dict[str, float]:
    """For each set, the share of key points that the likeliest sentences for their length make within a budget."""
    results: defaultdict[str, list[float]] = defaultdict(list)
    for example in examples:
        room, words = BUDGET_WORDS, example.words.tolist()
        kept: list[int] = []
        for row in (model(example.features).sigmoid() / (example.words + 2)).argsort(descending=True)[:60].tolist():
            if words[row] <= room:
                room, kept = room - words[row], [*kept, row]
        results[example.set] += [float(point[kept].any()) for point in example.points]
    return {name: round(100 * sum(own) / len(own), 1) for name, own in results.items() if own}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("data", "example", "out"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    # The weights would otherwise depend on the number of cores.
    torch.set_num_threads(1)
    model = fit([one for name in SETS for one in load(args.data, name, "train", args.example)])
    valid = [one for name in ("everyday", "talk") for one in load(args.data, name, "valid", args.example)]
    print(f"key points kept: {points_kept(valid, model)}")
    (unfinished := args.out.with_suffix(".part")).write_bytes(save({"points": model.flat()}))
    unfinished.replace(args.out)


if __name__ == "__main__":
    main()
