"""Maps the weights of a transformers model onto `TorchBert`'s, and back."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, PreTrainedTokenizerFast

from dupsearch.errors import ModelError
from dupsearch.runtime.folder import ModelFolder
from dupsearch.runtime.torch_bert import dequantise

WINDOW = 64
POSITIONS = 2 * WINDOW
Weights = dict[str, torch.Tensor]

_BERT = "encoder.layer", *(f"attention.self.{part}" for part in ("query", "key", "value")), "attention.output.dense"
_BERT_REST = "intermediate.dense", "output.dense", "attention.output.LayerNorm", "output.LayerNorm"
_LAYOUTS = {
    **dict.fromkeys(("bert", "roberta", "xlm-roberta"), _BERT + _BERT_REST),
    "mpnet": (
        "encoder.layer",
        *(f"attention.attn.{part}" for part in "qkvo"),
        *("intermediate.dense", "output.dense", "attention.LayerNorm", "output.LayerNorm"),
    ),
    "distilbert": (
        "transformer.layer",
        *(f"attention.{part}_lin" for part in ("q", "k", "v", "out")),
        *("ffn.lin1", "ffn.lin2", "sa_layer_norm", "output_layer_norm"),
    ),
}
"""The layer list, then in a layer: query, key, value, mix, up, down, and the norms after mix and down."""
_SHAPE = ("vocab_size", "hidden_size", "num_hidden_layers", "num_attention_heads", "pad_token_id")


def read_network(model: Any, pooling: str) -> tuple[Weights, dict[str, Any]]:
    """The weights and the config of an encoder or of a pair classifier."""
    kind, base = model.config.model_type, model.base_model
    classifies = base is not model
    activation = getattr(model.config, "hidden_act", None) or getattr(model.config, "activation", None)
    if kind not in _LAYOUTS or activation != "gelu" or (classifies and kind == "distilbert"):
        raise ModelError(
            f"dupsearch cannot run this {kind} network. "
            "It runs BERT, RoBERTa, XLM-RoBERTa and MPNet, and DistilBERT as an encoder."
        )
    if classifies and model.config.num_labels != 1:
        raise ModelError(f"A reranker gives one score for a pair, and this network gives {model.config.num_labels}.")
    weights = {name: torch.cat(parts).detach().float().cpu() for name, parts in _parameters(model).items()}
    weights = {name: tensor.T if _is_matrix(name) else tensor for name, tensor in weights.items()}
    segments = weights.get("segments", torch.zeros(1, model.config.hidden_size))
    weights["segments"] = segments[[0, int(kind == "bert" and len(segments) > 1)]]
    if kind == "mpnet":
        bias = base.encoder.compute_position_bias(torch.zeros(1, POSITIONS, 1, device=model.device))
        weights["attention_bias"] = bias.detach().float().cpu()
    shape = {name: getattr(model.config, name) for name in _SHAPE}
    return weights, {"model_type": kind, **shape, "intermediate_size": len(weights["0.up.bias"]), "pooling": pooling}


def restore_checkpoint(model: ModelFolder, network: str, folder: Path, classifies: bool) -> None:
    """Write a network as a checkpoint to train from. An encoder that is to classify gets a new head."""
    settings = {name: value for name, value in model.config(network).items() if name != "pooling"}
    kind = settings.pop("model_type")
    if classifies and kind == "distilbert":
        raise ModelError("A DistilBERT encoder cannot start a BERT reranker. Use --reranker lstm.")
    if kind == "distilbert":
        settings["hidden_dim"] = settings["intermediate_size"]
    config = AutoConfig.for_model(kind, **settings, num_labels=1, hidden_dropout_prob=0.05)
    config.attention_probs_dropout_prob = 0.0  # which lets attention use its fused kernel
    restored = (AutoModelForSequenceClassification if classifies else AutoModel).from_config(config)
    weights = dequantise(load_file(model.path / f"{network}.safetensors"))
    with torch.no_grad():
        for name, parts in _parameters(restored).items():
            if name in weights:
                stored = weights[name].T if _is_matrix(name) else weights[name]
                if name == "segments" and kind != "bert":
                    stored = stored[:1].expand(len(parts[0]), -1)
                for part, value in zip(parts, stored.chunk(len(parts)), strict=True):
                    part.copy_(value)
    restored.save_pretrained(folder)
    inputs = ["input_ids", "attention_mask", *(["token_type_ids"] if kind == "bert" else [])]
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_file=str(model.tokenizer(network)), model_input_names=inputs, model_max_length=POSITIONS
    )
    tokenizer.pad_token = tokenizer.convert_ids_to_tokens(config.pad_token_id)
    tokenizer.save_pretrained(folder)


def _parameters(model: Any) -> dict[str, list[torch.Tensor]]:
    """For each of `TorchBert`'s weights, the model's tensors that make it up."""
    base, kind = model.base_model, model.config.model_type
    embeddings = base.embeddings
    first = 0 if kind in ("bert", "distilbert") else model.config.pad_token_id + 1  # RoBERTa counts from there
    found = {
        "words.weight": [embeddings.word_embeddings.weight],
        "positions": [embeddings.position_embeddings.weight[first : first + POSITIONS]],
    }
    if hasattr(embeddings, "token_type_embeddings"):
        found["segments"] = [embeddings.token_type_embeddings.weight]
    if kind == "mpnet":
        found["distances"] = [base.encoder.relative_attention_bias.weight]
    linears, norms = {}, {"input": embeddings.LayerNorm}
    if base is not model:
        head = (
            (base.pooler.dense, model.classifier)
            if kind == "bert"
            else (model.classifier.dense, model.classifier.out_proj)
        )
        linears = {"pooler": [head[0]], "classifier": [head[1]]}
    layers, *names = _LAYOUTS[kind]
    for number, layer in enumerate(base.get_submodule(layers)):
        *qkv, mix, up, down, norms[f"{number}.mix"], norms[f"{number}.down"] = map(layer.get_submodule, names)
        linears |= {f"{number}.qkv": qkv, f"{number}.mix": [mix], f"{number}.up": [up], f"{number}.down": [down]}
    for name, parts in linears.items():
        found |= {f"{name}.weight": [part.weight for part in parts], f"{name}.bias": [part.bias for part in parts]}
    for name, norm in norms.items():
        found |= {f"{name}.gamma": [norm.weight], f"{name}.beta": [norm.bias]}
    return found


def _is_matrix(name: str) -> bool:
    return name.endswith(".weight") and name != "words.weight"
