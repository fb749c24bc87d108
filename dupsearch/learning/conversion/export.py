"""Writes a trained network into a model folder, in int8 and with its ONNX graph."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save

from dupsearch.learning.conversion.checkpoints import WINDOW, Weights, read_network
from dupsearch.learning.conversion.int8 import Observer, quantise
from dupsearch.learning.conversion.onnx_bert import BertGraph
from dupsearch.learning.conversion.onnx_lstm import LstmGraph
from dupsearch.learning.folders import put_tokenizer
from dupsearch.learning.labels import Labelled
from dupsearch.learning.sample import written_pairs
from dupsearch.runtime.batches import Batcher
from dupsearch.runtime.torch_bert import TorchBert
from dupsearch.runtime.torch_lstm import PairLstm

_RANGE_PAIRS = 400
_CROWDED = 0.3
"""An encoder whose unrelated texts are closer than this, as e5's are, has its mean vector taken off."""


@torch.no_grad()
def export_bert(
    model: Any, tokenizer: bytes, folder: Path, seen: Labelled, pooling: str = "cls", prompt: str = ""
) -> str:
    """Activation ranges are measured on `seen` and on the written sample. Return the weights' digest."""
    weights, config = read_network(model, pooling)
    network = "reranker" if "classifier.weight" in weights else "encoder"
    batcher = Batcher(put_tokenizer(folder, network, tokenizer), WINDOW, prompt)
    if not batcher.marks_second:
        weights["segments"] = weights["segments"][[0, 0]]
    pairs = seen.sample(_RANGE_PAIRS, seed=0) + written_pairs()
    if network == "encoder":
        batches = batcher.singles(batcher.windows(batcher.tokenise(pairs.texts))[0], 1024)
    else:
        batches = batcher.pairs(batcher.tokenise(pairs.first), batcher.tokenise(pairs.second), 1024)
    bert = TorchBert(weights, config, observer := Observer())
    outputs = torch.cat([bert(torch.from_numpy(batch.ids), torch.from_numpy(batch.types)) for batch in batches])
    if network == "encoder" and torch.nn.functional.normalize(outputs).mean(dim=0).square().sum() > _CROWDED:
        weights[f"{config['num_hidden_layers'] - 1}.down.beta"] -= outputs.mean(dim=0)
    digest = _save(folder, network, quantise(weights, observer), config)
    BertGraph(folder / f"{network}.safetensors", config).write()
    return digest


def export_lstm(model: PairLstm, tokenizer: bytes, folder: Path) -> str:
    put_tokenizer(folder, "reranker", tokenizer)
    digest = _save(folder, "reranker", quantise(model.cpu().state_dict(), Observer()), {"model_type": "lstm"})
    LstmGraph(folder / "reranker.safetensors").write(model)
    return digest


def _save(folder: Path, network: str, weights: Weights, config: Mapping[str, Any]) -> str:
    (folder / f"{network}.json").write_text(json.dumps(config, indent=2) + "\n", encoding="utf-8")
    (folder / f"{network}.safetensors").write_bytes(content := save(weights))
    return hashlib.sha256(content).hexdigest()
