"""`TorchBert` as an int8 ONNX graph."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from onnx import helper

from dupsearch.learning.conversion.onnx_graph import Graph
from dupsearch.runtime.torch_bert import NORM_EPSILON


class BertGraph(Graph):
    def __init__(self, weights: Path, config: Mapping[str, Any]) -> None:
        super().__init__(weights)
        self._config = config

    def write(self) -> None:
        length = self.op("Shape", "ids", start=1)
        positions = self.op("Slice", "positions", self.constant([0]), length)
        hidden = self._norm("input", self.words(), self.op("Add", self.op("Gather", "segments", "types"), positions))
        layers, first_token = self._config["num_hidden_layers"], self._config["pooling"] == "cls"
        for layer in range(layers):
            hidden = self._layer(layer, hidden, length, first_token_only=first_token and layer == layers - 1)
        if "classifier.weight" in self.tensors:
            pooled = self.op("Tanh", self._float_linear("pooler", hidden))
            self.save(self.op("Reshape", self._float_linear("classifier", pooled), self.constant([-1])))
        else:
            # ReduceMean would sum in an order that depends on the batch size.
            self.save(self.op("Flatten", self.op("GlobalAveragePool", self.op("Transpose", hidden, perm=[0, 2, 1]))))

    def _layer(self, layer: int, hidden: str, length: str, first_token_only: bool) -> str:
        packed = self._linear(f"{layer}.qkv", hidden)
        query, key, value = (f"{layer}.{part}" for part in ("query", "key", "value"))
        self.nodes.append(helper.make_node("Split", [packed], [query, key, value], axis=2))
        if first_token_only:
            query, hidden = (self.op("Gather", name, self.constant([0]), axis=1) for name in (query, hidden))
        bias = []
        if "attention_bias" in self.tensors:
            ends = self.op("Concat", self.constant([1]) if first_token_only else length, length, axis=0)
            bias = ["", "", self.op("Slice", "attention_bias", self.constant([0, 0]), ends, self.constant([2, 3]))]
        heads = self._config["num_attention_heads"]
        attended = self.op("MultiHeadAttention", query, key, value, *bias, num_heads=heads)
        hidden = self._norm(f"{layer}.mix", self._linear(f"{layer}.mix", attended), hidden)
        inner = self.op("Gelu", self._linear(f"{layer}.up", hidden))
        return self._norm(f"{layer}.down", self._linear(f"{layer}.down", inner), hidden)

    def _linear(self, name: str, inputs: str) -> str:
        one, zero = self.constant(np.float32(1)), f"{name}.zero"
        rounded = self.op("QuantizeLinear", self.op("Mul", inputs, f"{name}.gain"), one, zero)
        return self.op(
            "MatMulIntegerToFloat", rounded, f"{name}.weight", one, f"{name}.scale", zero, "", f"{name}.bias"
        )

    def _float_linear(self, name: str, inputs: str) -> str:
        return self.op("Add", self.op("MatMul", inputs, f"{name}.weight"), f"{name}.bias")

    def _norm(self, name: str, inputs: str, skip: str) -> str:
        return self.op(
            "LayerNormalization", self.op("Add", inputs, skip), f"{name}.gamma", f"{name}.beta", epsilon=NORM_EPSILON
        )
