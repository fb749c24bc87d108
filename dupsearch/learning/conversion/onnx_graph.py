"""Builds an ONNX graph that holds no weights: it points into the safetensors file beside it."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

_TYPES = {"F32": TensorProto.FLOAT, "I8": TensorProto.INT8, "U8": TensorProto.UINT8}
_FUSED = {"MatMulIntegerToFloat", "MultiHeadAttention", "Gelu"}


class Graph:
    """It takes `ids` and `types` of one length, so it needs no padding and no attention mask."""

    def __init__(self, weights: Path) -> None:
        self._weights = weights
        self.tensors = _point_into(weights)
        self.nodes: list[onnx.NodeProto] = []

    def save(self, result: str) -> None:
        used = {name for node in self.nodes for name in node.input}
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT32, ["rows", "tokens"]) for name in ("ids", "types")
        ]
        output = helper.make_tensor_value_info(result, TensorProto.FLOAT, None)
        tensors = [tensor for name, tensor in self.tensors.items() if name in used]
        model = helper.make_model(
            helper.make_graph(self.nodes, self._weights.stem, inputs, [output], tensors),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
            ir_version=8,
        )
        onnx.save(model, self._weights.with_suffix(".onnx"))

    def words(self) -> str:
        rounded = self.floats(self.op("Gather", "words.weight", "ids"))
        return self.op("Mul", rounded, self.op("Gather", "words.scale", "ids"))

    def floats(self, inputs: str) -> str:
        return self.op("Cast", inputs, to=TensorProto.FLOAT)

    def constant(self, value: Any) -> str:
        name = f"constant.{len(self.tensors)}"
        self.tensors[name] = numpy_helper.from_array(np.asarray(value), name)
        return name

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        output = f"{kind}.{len(self.nodes)}"
        domain = "com.microsoft" if kind in _FUSED else None
        self.nodes.append(helper.make_node(kind, inputs, [output], name=output, domain=domain, **attributes))
        return output


def _point_into(weights: Path) -> dict[str, TensorProto]:
    with weights.open("rb") as file:
        header = file.read(int.from_bytes(file.read(8), "little"))
    tensors = {}
    for name, entry in json.loads(header).items():
        tensor = TensorProto(name=name, data_type=_TYPES[entry["dtype"]], dims=entry["shape"])
        tensor.data_location = TensorProto.EXTERNAL
        begin, end = entry["data_offsets"]
        for key, value in {"location": weights.name, "offset": 8 + len(header) + begin, "length": end - begin}.items():
            tensor.external_data.add(key=key, value=str(value))
        tensors[name] = tensor
    return tensors
