"""Trains the network that says which lines of a log tell why it failed.

    cargo build --release -p gistr-structure --example log_features
    python scripts/logs/fit_logs.py DATA target/release/examples/log_features crates/structure/model/log.safetensors

DATA has the folder logchunks (Brandt et al. 2020).
"""

import argparse
import gzip
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import save
from torch import Tensor
from torch.nn import functional

sys.path.insert(0, str(Path(__file__).parent.parent / "ranker"))
from networks import Mlp

HIDDEN_SIZE, STEPS, BATCH, LEARNING_RATE, WEIGHT_DECAY, DROPOUT = 32, 1500, 2048, 1e-2, 0.2, 0.1
BUDGET_CHARS = 2000
COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# The lines that only Travis writes. Every log is also seen without them and without colours, as another service's is.
TRAVIS = re.compile(r"(?m)^.*(travis_(time|fold)|The command .* (exited with|failed and)|Your build|Done\. Your).*\n?")


class Example(NamedTuple):
    features: Tensor
    labels: Tensor
    lengths: Tensor


def plain(text: str) -> str:
    return "".join(COLOUR.sub("", text).split())


def labels_of(lines: list[str], evidence: list[str]) -> Tensor:
    """A marked line may also occur elsewhere, so it counts only in the stretch that has the most of them."""
    wanted = {part for text in evidence for line in re.split("[\r\n]", text) if re.search(r"\w", part := plain(line))}
    found = torch.tensor([float(plain(line) in wanted) for line in lines])
    reach = len(evidence) + 5
    near = functional.avg_pool1d(found[None], 2 * reach + 1, 1, reach)[0] * found
    centre = len(lines) - 1 - int(near.flip(0).argmax())
    return found * ((torch.arange(len(lines)) - centre).abs() <= 2 * reach)


def load(data: Path, split: str, program: Path, is_bare: bool) -> list[Example]:
    with gzip.open(data / "logchunks" / f"{split}.jsonl.gz", "rt", encoding="utf8", newline="\n") as file:
        rows = list(map(json.loads, file))
    texts = (COLOUR.sub("", TRAVIS.sub("", row["document"])) if is_bare else row["document"] for row in rows)
    examples = []
    with tempfile.TemporaryFile() as output:
        subprocess.run(
            [program], input="".join(json.dumps(text) + "\n" for text in texts).encode(), stdout=output, check=True
        )
        output.seek(0)
        for row in rows:
            head = json.loads(output.readline())
            lines, numbers = head["lines"], bytearray(output.read(4 * head["width"] * len(head["lines"])))
            if lines and (labels := labels_of(lines, row["evidence"])).any():
                features = torch.frombuffer(numbers, dtype=torch.float32).view(len(lines), -1)
                examples.append(Example(features, labels, torch.tensor([len(line) + 1 for line in lines])))
    return examples


def fit(examples: list[Example]) -> Mlp:
    """Each log counts about equally, however many lines it has marked. Those are drawn more and weighed less."""
    features, labels = torch.cat([one.features for one in examples]), torch.cat([one.labels for one in examples])
    weights = torch.cat([torch.where(one.labels > 0, (6 / one.labels.sum()).clamp(max=3), 1.0) for one in examples])
    boosts = 1 + 29 * labels
    torch.manual_seed(0)
    batches = torch.multinomial(weights * boosts, STEPS * BATCH, replacement=True).view(STEPS, BATCH)
    model = Mlp(features[batches[:8].flatten()], [HIDDEN_SIZE])
    optimizer = torch.optim.AdamW(model.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, STEPS)
    for batch in batches:
        logits = model(model.mean + functional.dropout(features[batch] - model.mean, DROPOUT))
        optimizer.zero_grad()
        functional.binary_cross_entropy_with_logits(logits, labels[batch]).backward()
        optimizer.step()
        schedule.step()
    model.requires_grad_(False)
    model.layers[-1].bias.sub_(boosts.max().log())
    return model


def lines_kept(examples: list[Example], model: Mlp) -> float:
    shares = []
    for features, labels, lengths in examples:
        order = (model(features).sigmoid() / (lengths + 60)).argsort(descending=True)
        shares.append(float(labels[order[lengths[order].cumsum(0) <= BUDGET_CHARS]].sum() / labels.sum()))
    return 100 * sum(shares) / len(shares)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("data", "example", "out"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    # The weights would otherwise depend on the number of cores.
    torch.set_num_threads(1)
    model = fit([one for is_bare in (False, True) for one in load(args.data, "train", args.example, is_bare)])
    for name, is_bare in ("as they are", False), ("bare", True):
        print(f"valid logs, {name}: {lines_kept(load(args.data, 'valid', args.example, is_bare), model):.1f}% kept")
    (unfinished := args.out.with_suffix(".part")).write_bytes(save({"log": model.flat()}))
    unfinished.replace(args.out)


if __name__ == "__main__":
    main()
