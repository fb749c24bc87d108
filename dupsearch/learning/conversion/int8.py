"""Quantise a BERT to int8 with fixed activation scales.

Fixed scales make a text's result independent of its batch. They cost precision, which two steps win back:
each input channel gets a gain of its own (SmoothQuant), and each weight's rounding error is pushed onto the
weights that are not rounded yet (GPTQ).
"""

from dataclasses import dataclass

import torch

WEIGHT_LIMIT = 64
"""Without VNNI, x86 adds two uint8 x int8 products in 16 bits. 2 * 255 * 64 fits, so all CPUs agree."""
SMOOTHING = 0.75
"""The share of an input channel's range that moves into the weights."""


@dataclass
class InputStatistics:
    """What one linear layer was fed on the calibration texts."""

    low: torch.Tensor
    high: torch.Tensor
    second_moment: torch.Tensor


class Observer:
    """Collects `InputStatistics` as a `TorchBert` runs."""

    def __init__(self) -> None:
        self.layers: dict[str, InputStatistics] = {}

    def __call__(self, name: str, inputs: torch.Tensor) -> None:
        rows = inputs.flatten(0, -2)
        seen = self.layers.setdefault(name, InputStatistics(rows[0], rows[0], torch.zeros(())))
        seen.low = torch.minimum(seen.low, rows.amin(dim=0))
        seen.high = torch.maximum(seen.high, rows.amax(dim=0))
        seen.second_moment = seen.second_moment + rows.T @ rows


def quantise(weights: dict[str, torch.Tensor], observer: Observer) -> dict[str, torch.Tensor]:
    """Return the weights as a model folder stores them. The pooler and classifier stay floats."""
    stored = dict(weights)
    stored["words.scale"] = weights["words.weight"].abs().amax(dim=1, keepdim=True).clamp(min=1e-9) / 127
    stored["words.weight"] = (weights["words.weight"] / stored["words.scale"]).round().to(torch.int8)
    for name, seen in observer.layers.items():
        if name[0].isdigit():
            parts = _quantise_linear(weights[f"{name}.weight"], seen)
            stored |= {f"{name}.{part}": tensor for part, tensor in parts.items()}
    return {name: tensor.contiguous() for name, tensor in stored.items()}


def _quantise_linear(weight: torch.Tensor, seen: InputStatistics) -> dict[str, torch.Tensor]:
    """The layer becomes `(round(x * gain) @ weight) * scale`, with `zero` added to fit uint8."""
    reach = torch.maximum(-seen.low, seen.high).clamp(min=0.01)
    divisor = reach**SMOOTHING / weight.square().mean(dim=1).sqrt() ** (1 - SMOOTHING)
    low, high = (seen.low / divisor).min().clamp(max=0), (seen.high / divisor).max()
    step = (high - low) / 255
    gain = 1 / (divisor * step)
    weight = weight / gain[:, None]
    scale = weight.abs().amax(dim=0) / WEIGHT_LIMIT
    return {
        "weight": _round_with_feedback(weight / scale, seen.second_moment * gain * gain[:, None]),
        "scale": scale,
        "gain": gain,
        "zero": (-low / step).round().to(torch.uint8),
    }


def _round_with_feedback(weight: torch.Tensor, second_moment: torch.Tensor) -> torch.Tensor:
    order = second_moment.diag().argsort(descending=True)
    weight, moment = weight[order], second_moment[order][:, order].double()
    damped = moment + 0.01 * moment.diag().mean() * torch.eye(len(moment))
    spread = torch.linalg.cholesky(torch.linalg.inv(damped), upper=True).float()
    errors = torch.zeros_like(weight)
    for row in range(len(weight)):
        wanted = weight[row] - spread[:row, row] @ errors[:row]
        weight[row] = wanted.round().clamp(-WEIGHT_LIMIT, WEIGHT_LIMIT)
        errors[row] = (wanted - weight[row]) / spread[row, row]
    return weight[order.argsort()].to(torch.int8)
