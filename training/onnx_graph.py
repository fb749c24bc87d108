"""Write the ONNX graph of a quantised BERT. It holds no weights: it points into the safetensors file beside it."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from dupsearch.runtime.torch_bert import NORM_EPSILON

TYPES = {"F32": TensorProto.FLOAT, "I8": TensorProto.INT8, "U8": TensorProto.UINT8}
FUSED = {"MatMulIntegerToFloat", "MultiHeadAttention", "Gelu"}


def write_graph(weights: Path, heads: int) -> None:
    """The graph takes `ids` and `segments` of one length, so it needs no padding and no attention mask."""
    graph = _Graph(_point_into(weights), heads)
    result = graph.bert()
    used = {name for node in graph.nodes for name in node.input}
    model = helper.make_model(
        helper.make_graph(
            graph.nodes,
            weights.stem,
            [helper.make_tensor_value_info(name, TensorProto.INT32, ["rows", "tokens"]) for name in ("ids", "types")],
            [helper.make_tensor_value_info(result, TensorProto.FLOAT, None)],
            [tensor for name, tensor in graph.tensors.items() if name in used],
        ),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
        ir_version=8,
    )
    onnx.save(model, weights.with_suffix(".onnx"))


def _point_into(weights: Path) -> dict[str, TensorProto]:
    content = weights.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    tensors = {}
    for name, entry in json.loads(content[8:start]).items():
        tensor = TensorProto(name=name, data_type=TYPES[entry["dtype"]], dims=entry["shape"])
        tensor.data_location = TensorProto.EXTERNAL
        begin, end = entry["data_offsets"]
        for key, value in {"location": weights.name, "offset": start + begin, "length": end - begin}.items():
            tensor.external_data.add(key=key, value=str(value))
        tensors[name] = tensor
    return tensors


class _Graph:
    def __init__(self, tensors: dict[str, TensorProto], heads: int) -> None:
        self.tensors = tensors
        self.heads = heads
        self.nodes: list[onnx.NodeProto] = []

    def bert(self) -> str:
        words = self.op("Cast", self.op("Gather", "words.weight", "ids"), to=TensorProto.FLOAT)
        words = self.op("Mul", words, self.op("Gather", "words.scale", "ids"))
        length = self.op("Shape", "ids", start=1)
        positions = self.op("Slice", "positions", self.constant([0]), length)
        hidden = self.norm("input", words, self.op("Add", self.op("Gather", "segments", "types"), positions))
        layers = sum(name.endswith(".qkv.weight") for name in self.tensors)
        classifies = "classifier.weight" in self.tensors
        for layer in range(layers):
            hidden = self.layer(layer, hidden, first_token_only=classifies and layer == layers - 1)
        if not classifies:
            # ReduceMean would sum in an order that depends on the batch size.
            return self.op("Flatten", self.op("GlobalAveragePool", self.op("Transpose", hidden, perm=[0, 2, 1])))
        pooled = self.op("Tanh", self.float_linear("pooler", hidden))
        return self.op("Reshape", self.float_linear("classifier", pooled), self.constant([-1]))

    def layer(self, layer: int, hidden: str, first_token_only: bool) -> str:
        packed = self.linear(f"{layer}.qkv", hidden)
        query, key, value = (f"{layer}.{part}" for part in ("query", "key", "value"))
        self.nodes.append(helper.make_node("Split", [packed], [query, key, value], axis=2))
        if first_token_only:
            query, hidden = (self.op("Gather", name, self.constant([0]), axis=1) for name in (query, hidden))
        attended = self.op("MultiHeadAttention", query, key, value, num_heads=self.heads)
        hidden = self.norm(f"{layer}.mix", self.linear(f"{layer}.mix", attended), hidden)
        inner = self.op("Gelu", self.linear(f"{layer}.up", hidden))
        return self.norm(f"{layer}.down", self.linear(f"{layer}.down", inner), hidden)

    def linear(self, name: str, inputs: str) -> str:
        one, zero = self.constant(np.float32(1)), f"{name}.zero"
        rounded = self.op("QuantizeLinear", self.op("Mul", inputs, f"{name}.gain"), one, zero)
        return self.op(
            "MatMulIntegerToFloat", rounded, f"{name}.weight", one, f"{name}.scale", zero, "", f"{name}.bias"
        )

    def float_linear(self, name: str, inputs: str) -> str:
        return self.op("Add", self.op("MatMul", inputs, f"{name}.weight"), f"{name}.bias")

    def norm(self, name: str, inputs: str, skip: str) -> str:
        return self.op(
            "LayerNormalization", self.op("Add", inputs, skip), f"{name}.gamma", f"{name}.beta", epsilon=NORM_EPSILON
        )

    def constant(self, value: Any) -> str:
        name = f"constant.{len(self.tensors)}"
        self.tensors[name] = numpy_helper.from_array(np.asarray(value), name)
        return name

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        output = f"{kind}.{len(self.nodes)}"
        domain = "com.microsoft" if kind in FUSED else None
        self.nodes.append(helper.make_node(kind, inputs, [output], name=output, domain=domain, **attributes))
        return output
