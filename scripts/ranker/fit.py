"""Trains the networks that find a query's answer, calibrates them, and prints the tables of the model card.

    cargo build --release -p gistr-extract --example ranker_features
    python scripts/ranker/fit.py DATA target/release/examples/ranker_features crates/extract/model/ranker.safetensors

DATA has a folder for each set of examples.py. Run it again whenever the encoder or the salience model changes.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import torch
from examples import SETS, Question, load
from networks import Mlp, answers_kept, fit_ranker, fit_relevance, fit_spans, is_answered, prior_weights, span_logits
from safetensors.torch import save, save_file
from torch import Tensor

# How many of the input's features each relevance head reads.
HEADS = {"lexical": 7, "word_vectors": 14, "encoder": 19}
NO_MATCH = 0.2
BINS = [0, 0.1, 0.2, 0.4, 0.6, 0.8, 1]


def load_all(data: Path, command: list[str]) -> tuple[list[Question], list[Question]]:
    def load_set(name: str) -> tuple[list[Question], list[Question]]:
        loaded = load(data, name, "train", command), load(data, name, "valid", command)
        print(f"computed the features of {name}", file=sys.stderr, flush=True)
        return loaded

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        sets = list(pool.map(load_set, SETS))
    return [one for train, _ in sets for one in train], [one for _, valid in sets for one in valid]


def ranker_probs(ranker: Mlp, question: Question) -> Tensor:
    return ranker(question.features[:, : len(ranker.mean)]).softmax(0)


def reliability(predicted: Tensor, labels: Tensor, weights: Tensor) -> str:
    """In each bin, the mean prediction and how often it came true."""
    cells = []
    for low, high in zip(BINS, BINS[1:], strict=False):
        own = weights * ((predicted >= low) & (predicted < high))
        cells.append(f"{own @ predicted / own.sum():.2f} / {own @ labels / own.sum():.2f}" if own.any() else "")
    return " | ".join(cells)


def report(name: str, valid: list[Question], head: Mlp, spans: Tensor, probs_of: Callable[[Question], Tensor]) -> None:
    relevance = head(torch.stack([question.summary[: HEADS[name]] for question in valid])).sigmoid()
    weights, sizes = prior_weights(valid), torch.tensor([len(question.words) for question in valid])
    of_spans = torch.cat([(spans[0] * span_logits(probs_of(question)) + spans[1]).sigmoid() for question in valid])
    of_spans *= relevance.repeat_interleave(sizes)
    labels = torch.cat([question.evidence.any(0).float() for question in valid])
    print(f"\n{name}: answers kept {answers_kept(valid, probs_of)}")
    print(f"| the input | {reliability(relevance, is_answered(valid), weights)} |")
    print(f"| a sentence | {reliability(of_spans, labels, weights.repeat_interleave(sizes))} |")
    by_kind = {
        kind: relevance[torch.tensor([one.kind == kind and one.set == "everyday" for one in valid])]
        for kind in ("answered", "off-topic", "unanswerable")
    }
    for kind, own in by_kind.items():
        print(f"everyday, {kind}: {(own < NO_MATCH).float().mean():.1%} get the warning")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("data", "example", "out"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    # The weights would otherwise depend on the number of cores.
    torch.set_num_threads(1)
    with tempfile.NamedTemporaryFile() as first:
        command = [str(args.example), first.name]
        quick = fit_ranker(load_all(args.data, command)[0])
        # The first ranker decides which sentences the encoder reads.
        save_file({"word_vectors.ranker": quick.flat()}, first.name)
        train, valid = load_all(args.data, [*command, "encoder"])
    full = fit_ranker(train)
    tensors = {"word_vectors.ranker": quick.flat(), "encoder.ranker": full.flat()}
    models: list[Callable[[Question], Tensor]] = [
        lambda question: question.lexical,
        partial(ranker_probs, quick),
        partial(ranker_probs, full),
    ]
    for (name, width), probs_of in zip(HEADS.items(), models, strict=True):
        head, spans = fit_relevance(train, valid, width), fit_spans(valid, probs_of)
        tensors |= {f"{name}.relevance": head.flat(), f"{name}.relevance.spans": spans}
        report(name, valid, head, spans, probs_of)
    (unfinished := args.out.with_suffix(".part")).write_bytes(save(tensors))
    unfinished.replace(args.out)


if __name__ == "__main__":
    main()
