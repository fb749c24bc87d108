"""Make a model folder's int8 weights and ONNX graphs from a trained encoder and reranker.

    python -m training.export_models MODELS DATA -o dupsearch/models/default

MODELS holds `encoder/` and `reranker/`, two BERT checkpoints with one tokenizer. Run `training.fit_blend` next.
"""

import hashlib
import json
import random
import shutil
from pathlib import Path

import click
import torch
from safetensors.torch import load_file, save

from dupsearch.normalise import normalise
from dupsearch.runtime.batches import Batch, Batcher
from dupsearch.runtime.folder import NETWORKS, ModelFolder
from dupsearch.runtime.torch_bert import TorchBert
from training.datasets import labelled, read_rows
from training.int8 import Observer, quantise
from training.onnx_graph import write_graph

WINDOW = 64


def read_checkpoint(folder: Path, layers: int) -> dict[str, torch.Tensor]:
    """Rename a transformers checkpoint's weights to `TorchBert`'s."""
    saved = {
        name.removeprefix("bert."): tensor.float() for name, tensor in load_file(folder / "model.safetensors").items()
    }
    weights = {
        "words.weight": saved["embeddings.word_embeddings.weight"],
        "positions": saved["embeddings.position_embeddings.weight"][: 2 * WINDOW],
        "segments": saved["embeddings.token_type_embeddings.weight"],
    }
    linears = {"pooler": ["pooler.dense"], "classifier": ["classifier"]} if "classifier.weight" in saved else {}
    norms = {"input": "embeddings"}
    for layer in range(layers):
        block = f"encoder.layer.{layer}"
        linears[f"{layer}.qkv"] = [f"{block}.attention.self.{part}" for part in ("query", "key", "value")]
        linears[f"{layer}.up"] = [f"{block}.intermediate.dense"]
        for name, source in (("mix", f"{block}.attention.output"), ("down", f"{block}.output")):
            linears[f"{layer}.{name}"] = [f"{source}.dense"]
            norms[f"{layer}.{name}"] = source
    for name, sources in linears.items():
        weights[f"{name}.weight"] = torch.cat([saved[f"{source}.weight"] for source in sources]).T
        weights[f"{name}.bias"] = torch.cat([saved[f"{source}.bias"] for source in sources])
    for name, source in norms.items():
        weights[f"{name}.gamma"] = saved[f"{source}.LayerNorm.weight"]
        weights[f"{name}.beta"] = saved[f"{source}.LayerNorm.bias"]
    return weights


def calibration_batches(data: Path, batcher: Batcher, size: int) -> dict[str, list[Batch]]:
    """Training rows alone: Quora pairs, word-order pairs, and questions from other sites."""
    sample = random.Random(0).sample
    pairs = labelled(
        sample(read_rows(data / "quora_train.csv.gz"), size)
        + sample(read_rows(data / "paws_wiki_train.csv"), size // 4)
    )
    others = [row["question"] for row in sample(read_rows(data / "unlabelled.csv.gz"), size)]
    first, second = (
        batcher.tokenise([normalise(text) for text in side])
        for side in (pairs.first + others[::2], pairs.second + others[1::2])
    )
    singles = [batch for side in (first, second) for batch in batcher.singles(batcher.windows(side)[0], 1024)]
    return {"encoder": singles, "reranker": list(batcher.pairs(first, second, 1024))}


@click.command(help=__doc__)
@click.argument("models", type=click.Path(exists=True, path_type=Path))
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("-o", "--output", type=click.Path(path_type=Path), required=True)
@click.option("--sample", default=1200, help="Quora pairs to measure activation ranges on; an even number.")
@torch.no_grad()
def main(models: Path, data: Path, output: Path, sample: int) -> None:
    output.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(models / "encoder" / "tokenizer.json", output / "tokenizer.json")
    config = json.loads((models / "encoder" / "config.json").read_bytes())
    heads = config["num_attention_heads"]
    batches = calibration_batches(data, Batcher(output / "tokenizer.json", WINDOW), sample)
    digests = {}
    for network in NETWORKS:
        weights, observer = read_checkpoint(models / network, config["num_hidden_layers"]), Observer()
        bert = TorchBert(weights, heads, observer)
        for batch in batches[network]:
            bert(torch.from_numpy(batch.ids), torch.from_numpy(batch.types))
        path = output / f"{network}.safetensors"
        path.write_bytes(save(quantise(weights, observer)))
        write_graph(path, heads)
        digests[network] = hashlib.sha256(path.read_bytes()).hexdigest()
    ModelFolder(
        output,
        name="minilm-l6-en",
        dimensions=config["hidden_size"],
        heads=heads,
        window=WINDOW,
        scripts=["Latin"],
        related_cosine=0.5,
        rerank_cosine=0.63,
        cluster_cosine=0.75,
        digests=digests,
        stand_in={},
        blend={},
    ).save()


if __name__ == "__main__":
    main()
