"""The student's weights as small integers."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

# The 16 values that best stand for a standard normal variable (Max 1960).
_POSITIVE = [0.1284, 0.3881, 0.6568, 0.9424, 1.2562, 1.6181, 2.0690, 2.7326]
LEVELS = torch.tensor([-level for level in reversed(_POSITIVE)] + _POSITIVE)


def to_four_bits(table: Tensor) -> tuple[Tensor, Tensor]:
    """Each number's index in `LEVELS`, and each row's scale."""
    scales = table.square().mean(1, keepdim=True).sqrt()
    codes = torch.bucketize(table / scales, (LEVELS[1:] + LEVELS[:-1]) / 2)
    return codes, (table * LEVELS[codes]).sum(1) / LEVELS[codes].square().sum(1)


def rounded_to_four_bits(table: Tensor) -> Tensor:
    codes, scales = to_four_bits(table)
    return LEVELS[codes] * scales[:, None]


def to_seven_bits(weight: Tensor, largest_inputs: Tensor) -> dict[str, Tensor]:
    """A linear layer's weights from -63 to 63, with its largest inputs evened out as in SmoothQuant."""
    smoothing = (largest_inputs.clamp(min=1e-3) / weight.abs().amax(0).clamp(min=1e-3)).sqrt()
    smoothed = weight * smoothing
    scales = smoothed.abs().amax(1) / 63
    codes = (smoothed / scales[:, None]).round().to(torch.int8)
    return {"weight": codes, "input_scales": 1 / smoothing, "output_scales": scales}


def from_exported(path: Path, names: list[str]) -> dict[str, Tensor]:
    """The tensors `names` of an exported encoder, as floats again."""
    stored = load_file(path)

    def restored(name: str) -> Tensor:
        if stored[name].dtype != torch.int8:
            return stored[name].clone()
        layer = name.removesuffix(".weight")
        return stored[name] * stored[f"{layer}.output_scales"][:, None] * stored[f"{layer}.input_scales"]

    return {name: restored(name) for name in names}
