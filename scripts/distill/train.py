"""Distils gistr's sentence encoder from all-MiniLM-L6-v2: prunes the teacher, then trains it to match the whole one.

    python scripts/distill/train.py DATA WORK [--steps N]

DATA has a folder for each set of texts.py. The checkpoint is WORK/student.pt, and a second run goes on from it.
"""

import argparse
import itertools
import time
from pathlib import Path
from typing import Any

import torch
from model import Encoder, Weights, linear_inputs, load_teacher
from prune import prune
from quantize import rounded_to_four_bits
from texts import batches_of, read_texts, tokenize
from torch import Tensor
from torch.nn import functional

HEADS, FFN_UNITS = 6, 384
CALIBRATION_BATCHES = 60
# The rate stays constant, and the model is a moving average of the weights, so a run can be made longer.
LEARNING_RATE, WARMUP_STEPS, EMA_DECAY = 5e-4, 50, 0.995
CHECKPOINT_EVERY = 250


def loss_of(ours: list[Tensor], theirs: list[Tensor]) -> Tensor:
    """The sentence vector matters most. The tokens' states at each layer give far more to learn from in each text."""
    errors = [(own - other).square().sum(-1) / other.square().sum(-1) for own, other in zip(ours, theirs, strict=True)]
    inner = torch.stack([error.mean() for error in errors[:-1]]).mean()
    return 4 * (1 - cosines(ours[-1], theirs[-1]).mean()) + errors[-1].mean() + inner


def cosines(ours: Tensor, theirs: Tensor) -> Tensor:
    return functional.cosine_similarity(ours.mean(1), theirs.mean(1))


def initial_state(pruned: Encoder, batches: list[Tensor]) -> dict[str, Any]:
    """Adam works on each linear layer in the eigenbasis of its inputs, as in SOAP (Vyas et al. 2025). A few directions
    have most of the inputs' variance, and would otherwise set the step size for all the rest."""
    inputs = linear_inputs(pruned, batches)
    bases = {f"{name}.weight": torch.linalg.eigh(rows.T @ rows).eigenvectors for name, rows in inputs.items()}
    rotated = {name: one @ bases[name] if name in bases else one.clone() for name, one in pruned.weights.items()}
    return {"step": 0, "bases": bases, "rotated": rotated, "average": pruned.weights}


def unrotated(rotated: Weights, bases: Weights) -> Weights:
    return {name: weight @ bases[name].T if name in bases else weight for name, weight in rotated.items()}


def save(state: dict[str, Any], path: Path) -> None:
    torch.save(state, partial := path.with_suffix(".part"))
    partial.replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--steps", type=int, default=2000)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    teacher, path = load_teacher(), args.work / "student.pt"
    words = rounded_to_four_bits(teacher.words)
    texts = tokenize(read_texts(args.data, "train", 0))
    valid = batches_of(tokenize(read_texts(args.data, "valid", 0)[:400]), 0)
    with torch.no_grad():
        valid_targets = [teacher.hidden_states(ids)[-1] for ids in valid]
    print(f"{len(texts)} texts, {sum(map(len, texts))} tokens", flush=True)

    if not path.exists():
        calibration = batches_of(texts, -1)[:CALIBRATION_BATCHES]
        save(initial_state(prune(teacher, words, calibration, HEADS, FFN_UNITS), calibration[:16]), path)
    state = torch.load(path)
    average = Encoder(words, state["average"], teacher.num_layers)
    parameters = [weight.requires_grad_() for weight in state["rotated"].values()]
    optimizer = torch.optim.Adam(parameters, betas=(0.9, 0.98), fused=True)
    if "optimizer" in state:
        optimizer.load_state_dict(state["optimizer"])

    batches = enumerate(ids for epoch in itertools.count() for ids in batches_of(texts, epoch))
    for step, ids in itertools.islice(batches, state["step"], args.steps):
        with torch.no_grad():
            targets = teacher.hidden_states(ids)
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * min(1, (step + 1) / WARMUP_STEPS)
        optimizer.zero_grad()
        student = Encoder(words, unrotated(state["rotated"], state["bases"]), teacher.num_layers)
        loss_of(student.hidden_states(ids), targets).backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        with torch.no_grad():
            for name, weight in student.weights.items():
                average.weights[name].lerp_(weight, max(1 - EMA_DECAY, 9 / (step + 10)))
            if (step + 1) % CHECKPOINT_EVERY == 0 or step + 1 == args.steps:
                pairs = zip(valid, valid_targets, strict=True)
                cosine = torch.cat([cosines(average.hidden_states(ids)[-1], target) for ids, target in pairs]).mean()
                print(f"step {step + 1}: valid cosine {cosine:.4f}, {time.process_time():.0f} CPU seconds", flush=True)
                save(state | {"step": step + 1, "optimizer": optimizer.state_dict()}, path)


if __name__ == "__main__":
    main()
