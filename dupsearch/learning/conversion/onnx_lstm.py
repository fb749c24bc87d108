"""`PairLstm` as an ONNX graph."""

import numpy as np
import torch

from dupsearch.learning.conversion.onnx_graph import Graph
from dupsearch.runtime.torch_lstm import WIDTH, PairLstm

_GATES = [0, 3, 1, 2]
"""torch orders them input, forget, cell, output; ONNX input, output, forget, cell."""


class LstmGraph(Graph):
    def write(self, model: PairLstm) -> None:
        op = self.op
        words, side = self.words(), op("Unsqueeze", self.floats("types"), self.constant([2]))
        across = op("Abs", op("Sub", side, op("Transpose", side, perm=[0, 2, 1])))
        likeness = op("MatMul", words, op("Transpose", words, perm=[0, 2, 1]))
        match = op("ReduceMax", op("Mul", likeness, across), axes=[2])
        tokens = op("Transpose", op("Concat", self._linear(model.narrow, words), side, match, axis=2), perm=[1, 0, 2])
        inputs, recurrent, *biases = (_gates(model, name) for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh"))
        weights = map(self.constant, (inputs, recurrent, torch.cat(biases, dim=1)))
        states = op("LSTM", tokens, *weights, direction="bidirectional", hidden_size=WIDTH)
        states = op("Relu", op("Reshape", op("Transpose", states, perm=[2, 0, 1, 3]), self.constant([0, 0, -1])))
        first, second = (
            op("ReduceMax", op("Mul", states, mask), axes=[1], keepdims=0)
            for mask in (op("Sub", self.constant(np.float32(1)), side), side)
        )
        joined = op("Concat", op("Add", first, second), op("Abs", op("Sub", first, second)), axis=1)
        logits = self._linear(model.classifier, op("Relu", self._linear(model.compare, joined)))
        self.save(op("Reshape", logits, self.constant([-1])))

    def _linear(self, layer: torch.nn.Linear, inputs: str) -> str:
        weight, bias = (self.constant(tensor.detach()) for tensor in (layer.weight.T, layer.bias))
        return self.op("Add", self.op("MatMul", inputs, weight), bias)


def _gates(model: PairLstm, name: str) -> torch.Tensor:
    both = torch.stack([getattr(model.lstm, f"{name}_l0{direction}").detach() for direction in ("", "_reverse")])
    return torch.unflatten(both, 1, (4, WIDTH))[:, _GATES].flatten(1, 2)
