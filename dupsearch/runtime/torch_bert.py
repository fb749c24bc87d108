"""BERT's forward pass in torch, over a flat dictionary of weights and batches of one length."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn import functional

NORM_EPSILON = 1e-12


@dataclass(frozen=True)
class TorchBert:
    """`weights` holds floats, with each linear layer as `[inputs, outputs]`."""

    weights: Mapping[str, torch.Tensor]
    config: Mapping[str, Any]
    observe: Callable[[str, torch.Tensor], None] | None = None
    """Sees the input of every linear layer; quantisation measures its ranges this way."""

    def __call__(self, ids: torch.Tensor, segments: torch.Tensor) -> torch.Tensor:
        """Return a logit per row from a pair classifier, or a pooled vector from an encoder."""
        weights = self.weights
        hidden = weights["words.weight"][ids] + weights["segments"][segments]
        hidden = self._norm("input", hidden + weights["positions"][: ids.shape[1]])
        for layer in range(sum(name.endswith(".qkv.weight") for name in weights)):
            hidden = self._layer(layer, hidden)
        if "classifier.weight" not in weights:
            return hidden[:, 0].float() if self.config["pooling"] == "cls" else hidden.float().mean(dim=1)
        pooled = self._linear("pooler", hidden[:, 0]).tanh()
        return self._linear("classifier", pooled)[:, 0].float()

    def _layer(self, layer: int, hidden: torch.Tensor) -> torch.Tensor:
        packed = torch.unflatten(self._linear(f"{layer}.qkv", hidden), 2, (3, self.config["num_attention_heads"], -1))
        query, key, value = packed.permute(2, 0, 3, 1, 4)
        length, bias = hidden.shape[1], self.weights.get("attention_bias")  # MPNet's relative positions
        bias = bias if bias is None else bias[..., :length, :length]
        attended = functional.scaled_dot_product_attention(query, key, value, bias).transpose(1, 2).flatten(2)
        hidden = self._norm(f"{layer}.mix", hidden + self._linear(f"{layer}.mix", attended))
        inner = functional.gelu(self._linear(f"{layer}.up", hidden))
        return self._norm(f"{layer}.down", hidden + self._linear(f"{layer}.down", inner))

    def _linear(self, name: str, inputs: torch.Tensor) -> torch.Tensor:
        if self.observe:
            self.observe(name, inputs)
        return functional.linear(inputs, self.weights[f"{name}.weight"].T, self.weights[f"{name}.bias"])

    def _norm(self, name: str, inputs: torch.Tensor) -> torch.Tensor:
        gamma, beta = self.weights[f"{name}.gamma"], self.weights[f"{name}.beta"]
        return functional.layer_norm(inputs, gamma.shape, gamma, beta, NORM_EPSILON)


def dequantise(stored: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """Turn the int8 weights of a model folder back into floats."""
    weights = {name: tensor.float() for name, tensor in stored.items()}
    for name in [name.removesuffix(".scale") for name in stored if name.endswith(".scale")]:
        weights[f"{name}.weight"] *= weights.pop(f"{name}.scale")
        if f"{name}.gain" in weights:
            weights[f"{name}.weight"] *= weights.pop(f"{name}.gain")[:, None]
    return weights
