"""Fits the small networks of crates/extract/src/answers, and lays out their weights as it reads them."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable

import torch
from examples import SETS, Question
from torch import Tensor, nn
from torch.nn import functional

RANKER_STEPS, RANKER_BATCH, RANKER_LEARNING_RATE = 1200, 32, 4e-3
# The share of each kind of question that `relevance` is calibrated for.
PRIOR = {"answered": 0.6, "off-topic": 0.25, "unanswerable": 0.15}
BUDGET_WORDS = {"hotpotqa": 150, "nq20": 150, "xquad_en": 60}


class Mlp(nn.Module):
    """Its inputs are standardized, which `flat` folds into the first layer."""

    def __init__(self, sample: Tensor, hidden: list[int]) -> None:
        super().__init__()
        widths = [sample.shape[1], *hidden, 1]
        self.layers = nn.ModuleList(nn.Linear(a, b) for a, b in zip(widths, widths[1:], strict=False))
        # An input that never varies in training gets no weight.
        self.mean, self.scale = sample.mean(0), (sample.std(0) > 1e-6) / sample.std(0).clamp(min=0.05)

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = (inputs - self.mean) * self.scale
        for layer in self.layers[:-1]:
            hidden = layer(hidden).relu()
        return self.layers[-1](hidden)[:, 0]

    @torch.no_grad()
    def flat(self) -> Tensor:
        parts = [(layer.weight, layer.bias) for layer in self.layers]
        weight = parts[0][0] * self.scale
        parts[0] = (weight, parts[0][1] - weight @ self.mean)
        return torch.cat([tensor for weight, bias in parts for tensor in (weight.T.flatten(), bias)])


def ranking_loss(logits: Tensor, question: Question) -> Tensor:
    """Half for finding any of the evidence, and half for finding each piece of it."""
    probs = logits.softmax(0)
    each, anywhere = question.evidence.float() @ probs, probs[question.evidence.any(0)].sum()
    return -((each + 1e-9).log().mean() + (anywhere + 1e-9).log()) / 2


def fit_ranker(questions: list[Question]) -> Mlp:
    questions = [question for question in questions if question.kind == "answered" and len(question.words) > 1]
    counts, draw = Counter(question.set for question in questions), random.Random(0)
    weights = [SETS[question.set].weight / counts[question.set] for question in questions]
    torch.manual_seed(0)
    model = Mlp(torch.cat([question.features for question in draw.choices(questions, weights, k=1000)]), [32, 16])
    optimizer = torch.optim.AdamW(model.parameters(), RANKER_LEARNING_RATE, weight_decay=0.5)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, RANKER_STEPS)
    for _ in range(RANKER_STEPS):
        batch = draw.choices(questions, weights, k=RANKER_BATCH)
        logits = model(torch.cat([question.features for question in batch])).split([len(one.words) for one in batch])
        losses = [ranking_loss(own, question) for own, question in zip(logits, batch, strict=True)]
        optimizer.zero_grad()
        torch.stack(losses).mean().backward()
        optimizer.step()
        schedule.step()
    model.requires_grad_(False)
    return model


def answers_kept(questions: list[Question], probs_of: Callable[[Question], Tensor]) -> dict[str, float]:
    """For each set, how often the likeliest sentences for their length have the evidence within a budget."""
    results = defaultdict(list)
    for question in (question for question in questions if question.kind == "answered"):
        room, words = BUDGET_WORDS.get(question.set, 100), question.words.tolist()
        kept: list[int] = []
        for row in (probs_of(question) / (question.words + 10)).argsort(descending=True)[:40].tolist():
            if words[row] <= room:
                room, kept = room - words[row], [*kept, row]
        found = question.evidence[:, kept].any(1)
        results[question.set].append(float(found.all() if question.set == "hotpotqa" else found.any()))
    return {name: round(100 * sum(own) / len(own), 1) for name, own in results.items()}


def prior_weights(questions: list[Question]) -> Tensor:
    """Weights that give each kind of question its share of `PRIOR`, and each set its share within that."""
    counts = Counter((question.set, question.kind) for question in questions)
    totals = {kind: sum(SETS[name].weight for name, own in counts if own == kind) for kind in PRIOR}
    weights = [
        PRIOR[one.kind] * SETS[one.set].weight / totals[one.kind] / counts[one.set, one.kind] for one in questions
    ]
    return torch.tensor(weights)


def is_answered(questions: list[Question]) -> Tensor:
    return torch.tensor([float(question.kind == "answered") for question in questions])


def platt(logits: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    """The slope and the intercept that calibrate `logits` (Platt 1999)."""
    line = torch.tensor([1.0, 0.0], requires_grad=True)
    optimizer = torch.optim.LBFGS([line], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        total = functional.binary_cross_entropy_with_logits(
            line[0] * logits + line[1], labels, weights / weights.mean()
        )
        total.backward()
        return total

    optimizer.step(loss)
    return line.detach()


def fit_relevance(train: list[Question], valid: list[Question], width: int) -> Mlp:
    """Fits a head on the first `width` features of `train`, and calibrates it on `valid`."""
    inputs, held_out = (torch.stack([question.summary[:width] for question in own]) for own in (train, valid))
    torch.manual_seed(0)
    model, labels, weights = Mlp(inputs, [16]), is_answered(train), prior_weights(train)
    optimizer = torch.optim.AdamW(model.parameters(), 0.01, weight_decay=1.0)
    for _ in range(300):
        optimizer.zero_grad()
        functional.binary_cross_entropy_with_logits(model(inputs), labels, weights, reduction="sum").backward()
        optimizer.step()
    model.requires_grad_(False)
    slope, intercept = platt(model(held_out), is_answered(valid), prior_weights(valid))
    model.layers[-1].weight.mul_(slope)
    model.layers[-1].bias.mul_(slope).add_(intercept)
    return model


def span_logits(probs: Tensor) -> Tensor:
    return probs.clamp(1e-12, 1 - 1e-4).logit()


def fit_spans(valid: list[Question], probs_of: Callable[[Question], Tensor]) -> Tensor:
    """Calibrates the probability that a sentence is evidence, given that its input has an answer."""
    answered = [question for question in valid if question.kind == "answered"]
    logits = torch.cat([span_logits(probs_of(question)) for question in answered])
    labels = torch.cat([question.evidence.any(0).float() for question in answered])
    weights = prior_weights(answered).repeat_interleave(torch.tensor([len(one.words) for one in answered]))
    # Only sentences that could be kept matter, and the rest are far more.
    likely = logits > -6
    return platt(logits[likely], labels[likely], weights[likely])
