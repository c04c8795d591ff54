"""Fine-tunes an exported encoder to find the sentence that answers a question, while it still follows the teacher.

    python scripts/distill/finetune.py DATA ENCODER WORK [--steps N]

ENCODER is the encoder.safetensors that export.py wrote. The checkpoint is WORK/student.pt, which export.py reads too,
and a second run goes on from it.
"""

import argparse
import random
import time
from pathlib import Path

import torch
from model import Encoder, Packed, load_teacher
from passages import Group, Sampler, group_of
from quantize import from_exported, rounded_to_four_bits
from texts import batches_of, read_split, tokenize
from torch import Tensor
from train import initial_state, save, unrotated

LEARNING_RATE, WARMUP_STEPS, BATCH_WORDS = 6e-4, 40, 420
# Cosines are multiplied by this to give logits, as they were when the teacher was trained.
COSINE_SCALE = 20
ANSWER_WEIGHT = 0.12
CHECKPOINT_EVERY, VALIDATE_EVERY = 100, 500


def texts_of(groups: list[Group]) -> list[list[int]]:
    """All the sentences, and then all the questions."""
    sentences = [text for group in groups for text in group.sentences]
    return tokenize(sentences + [query for group in groups for query, _ in group.questions])


def answer_log_probs(groups: list[Group], vectors: Tensor) -> Tensor:
    """For each question that has an answer, the log-probability of picking one from its group's sentences."""
    sizes = [len(group.sentences) for group in groups]
    queries, found = iter(vectors[sum(sizes) :]), [torch.zeros(0)]
    for group, sentences in zip(groups, vectors[: sum(sizes)].split(sizes), strict=True):
        for (_, answers), query in zip(group.questions, queries, strict=False):
            if answers:
                found.append((COSINE_SCALE * sentences @ query).log_softmax(0)[answers].logsumexp(0, keepdim=True))
    return torch.cat(found)


def loss_of(student: Encoder, teacher: Encoder, groups: list[Group]) -> Tensor:
    packed = Packed(texts_of(groups))
    with torch.no_grad():
        theirs = packed.hidden_states(teacher)
    ours = packed.hidden_states(student)
    errors = [((a - b).square().sum(-1) / b.square().sum(-1)).mean() for a, b in zip(ours, theirs, strict=True)]
    own, target = packed.vectors(ours[-1]), packed.vectors(theirs[-1])
    difference, sizes = own - target, [len(group.sentences) for group in groups]
    # What a document's sentences have in common does not rank them, so the rest of the error counts twice.
    centred = torch.cat([part - part.mean(0) for part in difference[: sum(sizes)].split(sizes)])
    distillation = 1.5 * difference.square().sum(1).mean() + 1.5 * centred.square().sum(1).mean()
    distillation = distillation + errors[-1] + 0.5 * torch.stack(errors[:-1]).mean()
    log_probs = answer_log_probs(groups, own)
    return distillation - ANSWER_WEIGHT * log_probs.sum() / max(3, len(log_probs))


@torch.no_grad()
def vectors_of(encoder: Encoder, groups: list[Group]) -> list[Tensor]:
    packs = [Packed(texts_of([group])) for group in groups]
    return [packed.vectors(packed.hidden_states(encoder)[-1]) for packed in packs]


def report(name: str, valid: list[Group], vectors: list[Tensor], targets: list[Tensor]) -> None:
    loss = -torch.cat([answer_log_probs([group], own) for group, own in zip(valid, vectors, strict=True)]).mean()
    cosine = (torch.cat(vectors) * torch.cat(targets)).sum(1).mean()
    print(f"{name}: answer loss {loss:.3f}, cosine {cosine:.4f}, {time.process_time():.0f} CPU seconds", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("data", "encoder", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--steps", type=int, default=4000)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    teacher, path, sampler = load_teacher(), args.work / "student.pt", Sampler(args.data)
    words, draw = rounded_to_four_bits(teacher.words), random.Random(0)
    valid = [group_of(row, 6, 0, draw) for row in read_split(args.data, "everyday", "valid")]
    targets = vectors_of(teacher, valid)
    report("teacher", valid, targets, targets)
    if not path.exists():
        start = Encoder(words, from_exported(args.encoder, list(teacher.weights)), teacher.num_layers)
        report("start", valid, vectors_of(start, valid), targets)
        save(initial_state(start, batches_of(texts_of(sampler.batch(-1, 8000)), 0)), path)
    state = torch.load(path)
    parameters = [weight.requires_grad_() for weight in state["rotated"].values()]
    optimizer = torch.optim.Adam(parameters, betas=(0.9, 0.98), fused=True)
    if "optimizer" in state:
        optimizer.load_state_dict(state["optimizer"])

    for step in range(state["step"] + 1, args.steps + 1):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * min(step / WARMUP_STEPS, 1 - (step - 1) / args.steps)
        optimizer.zero_grad()
        student = Encoder(words, unrotated(state["rotated"], state["bases"]), teacher.num_layers)
        loss_of(student, teacher, sampler.batch(step, BATCH_WORDS)).backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        if step % VALIDATE_EVERY == 0 or step == args.steps:
            report(f"step {step}", valid, vectors_of(student, valid), targets)
        if step % CHECKPOINT_EVERY == 0 or step == args.steps:
            weights = {name: weight.detach() for name, weight in student.weights.items()}
            save(state | {"step": step, "average": weights, "optimizer": optimizer.state_dict()}, path)


if __name__ == "__main__":
    main()
