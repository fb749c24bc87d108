"""The recipes at toy size: a small random BERT becomes a model folder that runs and agrees with its source."""

import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from conftest import chores

from dupsearch import score
from dupsearch.runtime.folder import BUNDLED, NETWORKS, ModelFolder
from dupsearch.runtime.networks import Networks, open_backend

torch = pytest.importorskip("torch", reason="needs the [train] extra")
transformers = pytest.importorskip("transformers", reason="needs the [train] extra")
pytest.importorskip("onnx", reason="needs the [train] extra")


def write_data(texts):
    rows = [f"{texts[row]},{texts[row + 1]},{int(row % 2 == 0)},0" for row in range(len(texts) - 1)]
    pairs = "\n".join(["question1,question2,is_duplicate,unbiased", *rows])
    Path("quora_dev.csv").write_text(pairs)
    Path("paws_wiki_train.csv").write_text(pairs)
    Path("quora_train.csv.gz").write_bytes(gzip.compress(pairs.encode()))
    Path("unlabelled.csv.gz").write_bytes(gzip.compress("\n".join(["question", *texts]).encode()))


def test_export_and_fit(monkeypatch):
    from training import export_models, fit_blend

    torch.manual_seed(0)
    config = transformers.BertConfig(
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        num_labels=1,
        initializer_range=0.2,
    )
    sources = {
        "encoder": transformers.BertModel(config),
        "reranker": transformers.BertForSequenceClassification(config),
    }
    for name in NETWORKS:
        sources[name].eval().save_pretrained(name)
    shutil.copy(BUNDLED / "tokenizer.json", "encoder")
    write_data(texts := list(chores(120).values()))
    monkeypatch.setattr(fit_blend, "WORD_ORDER_ROWS", 20)

    CliRunner().invoke(export_models.main, [".", ".", "-o", "toy", "--sample", "100"], catch_exceptions=False)
    model = ModelFolder.open(Path("toy"))
    networks = Networks(model, open_backend(model, "cpu"))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file="toy/tokenizer.json")
    with torch.no_grad():
        vector = sources["encoder"](**tokenizer(texts[0], return_tensors="pt")).last_hidden_state.mean(dim=1)
        logit = sources["reranker"](**tokenizer(*texts[:2], return_tensors="pt", return_token_type_ids=True)).logits
    np.testing.assert_allclose(networks.embed(texts[:1]), vector, atol=0.1)
    np.testing.assert_allclose(networks.rerank(texts[:1], texts[1:2]), logit[0], atol=0.1)

    shutil.copytree(BUNDLED, "refitted")
    CliRunner().invoke(fit_blend.main, [".", "refitted"], catch_exceptions=False)
    assert json.loads(Path("refitted/model.json").read_text())["blend"] != ModelFolder.open().blend
    same, different = score([texts[:2], texts[1:3]], model="refitted")
    assert same > 0.5 > different
