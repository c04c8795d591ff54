"""Structured pruning: removes heads and feed-forward units, and refits what reads them by least squares.

The units to remove are chosen as in Optimal Brain Surgeon (Hassibi & Stork 1993), a group at a time as in ZipLM
(Kurtic et al. 2023). Each layer is fitted on the pruned layers' own output, so it makes up for their errors.
"""

import torch
from model import HEAD_DIM, HIDDEN_SIZE, Encoder
from torch import Tensor

RIDGE = 1e-3


def keep_best(inputs: Tensor, targets: Tensor, group: int, count: int, scales: Tensor) -> tuple[Tensor, Tensor]:
    """The `count` groups of columns that best predict `targets`, and the regression's weights.

    The last column of `inputs` is for the bias, and always stays. `scales` is the importance of each target.
    """
    gram, cross = (inputs.T @ inputs).double(), (inputs.T @ targets).double()
    gram += RIDGE * gram.diagonal().mean() * torch.eye(len(gram))
    inverse = torch.linalg.inv(gram)
    weights, groups = (inverse @ cross * scales).float(), torch.arange(len(gram) - 1).view(-1, group)
    while len(groups) > count:
        blocks, own = inverse[groups[:, :, None], groups[:, None, :]], weights[groups].double()
        costs = (own * torch.linalg.solve(blocks, own)).sum((1, 2))
        # Several at once while many are left, since each removal updates the whole inverse.
        order = costs.argsort()
        removed = max(1, (len(groups) - count) // 20)
        gone, groups = groups[order[:removed]].flatten(), groups[order[removed:].sort().values]
        update = inverse[:, gone] @ torch.linalg.inv(inverse[gone][:, gone])
        weights, inverse = weights - update.float() @ weights[gone], inverse - update @ inverse[gone]
    kept = torch.cat([groups.flatten(), torch.tensor([len(gram) - 1])])
    return kept[:-1], torch.linalg.solve(gram[kept][:, kept], cross[kept]).float()


@torch.no_grad()
def prune(teacher: Encoder, words: Tensor, batches: list[Tensor], heads: int, units: int) -> Encoder:
    """A student with the embedding table `words`, fitted to `teacher` on `batches` of token ids."""
    student = Encoder(words, {name: weight.clone() for name, weight in teacher.weights.items()}, teacher.num_layers)
    theirs, ours = [teacher.embed(ids) for ids in batches], [student.embed(ids) for ids in batches]

    def rows(parts: list[Tensor]) -> Tensor:
        return torch.cat([part.flatten(0, 1) for part in parts])

    for layer in range(teacher.num_layers):
        parts = [("attention", Encoder.attend, "qkv", HEAD_DIM, heads), ("ffn", Encoder.expand, "ffn_in", 1, units)]
        for part, inner, source, group, count in parts:
            name = f"layers.{layer}.{part}"
            sums = [hidden + teacher.linear(f"{name}_out", inner(teacher, layer, hidden)) for hidden in theirs]
            inputs = rows([inner(student, layer, hidden) for hidden in ours])
            # The layer norm that follows divides each token by its own deviation, and so does the fit.
            weight = 1 / rows(sums).std(1, keepdim=True)
            inputs = torch.cat([inputs, torch.ones(len(inputs), 1)], 1) * weight
            scales = teacher.weights[f"{name}_norm.weight"].abs()
            kept, fitted = keep_best(inputs, (rows(sums) - rows(ours)) * weight, group, count, scales)
            student.weights[f"{name}_out.weight"] = fitted[:-1].T.contiguous()
            student.weights[f"{name}_out.bias"] = fitted[-1].clone()
            if source == "qkv":
                kept = torch.cat([kept + at * HIDDEN_SIZE for at in range(3)])
            for key in (f"layers.{layer}.{source}.weight", f"layers.{layer}.{source}.bias"):
                student.weights[key] = student.weights[key][kept]
            theirs = [teacher.norm(f"{name}_norm", total) for total in sums]
            outputs = (hidden + student.linear(f"{name}_out", inner(student, layer, hidden)) for hidden in ours)
            ours = [student.norm(f"{name}_norm", total) for total in outputs]
        print(f"pruned layer {layer}: error {(rows(theirs) - rows(ours)).square().mean():.4f}", flush=True)
    return student
