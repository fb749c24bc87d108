"""Other networks become model folders that agree with their source, on both runtimes."""

from pathlib import Path

import numpy as np
import pytest
from conftest import chores
from tokenizers import Tokenizer, processors

from dupsearch import Archive, ModelError, import_model, score
from dupsearch.runtime.batches import Batcher
from dupsearch.runtime.folder import BUNDLED, ModelFolder
from dupsearch.runtime.networks import Networks, open_backend

sentence_transformers = pytest.importorskip("sentence_transformers", reason="needs the [train] extra")
TEXTS = [*list(map(str.lower, chores(40).values()))[::3], "why is the sky blue at noon and red at dusk?"]


def runtimes(folder):
    import torch

    from dupsearch.runtime.torch_backend import TorchBackend

    model = ModelFolder.open(Path(folder))
    return [Networks(model, open_backend(model, "cpu")), Networks(model, TorchBackend(model, "cpu", torch.float32))]


@pytest.mark.parametrize(
    ("kind", "pooling"), [("bert", "cls"), ("xlm-roberta", "mean"), ("mpnet", "mean"), ("distilbert", "mean")]
)
def test_encoders_agree_with_their_source_and_can_be_restored(tiny, kind, pooling):
    from dupsearch.learning.conversion.checkpoints import restore_checkpoint

    def load(folder):
        model = sentence_transformers.SentenceTransformer(folder, device="cpu")
        model[1].pooling_mode = pooling
        return model

    source = load(tiny(kind, **({"pad_token_id": 1} if kind == "mpnet" else {})))
    source.save("source", create_model_card=False)
    import_model("imported", encoder="source", prompt="query: ")
    restore_checkpoint(ModelFolder.open(Path("imported")), "encoder", Path("restored"), classifies=False)
    wanted = source.encode(TEXTS, prompt="query: ")
    for found in [
        *(each.embed(TEXTS) for each in runtimes("imported")),
        load("restored").encode(TEXTS, prompt="query: "),
    ]:
        np.testing.assert_allclose(found - found.mean(axis=0), wanted - wanted.mean(axis=0), atol=0.08)
    with Archive.open(model="imported") as archive:
        archive.add(chores(10))
        assert archive.query(chores(10)["4"])[0].id == "4"


@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_cross_encoders_agree_with_their_source(tiny, cli, kind):
    cli("model", "import", "--reranker", source := tiny(kind, classifies=True), "-o", "imported")
    pairs = list(zip(TEXTS, TEXTS[::-1], strict=True))
    wanted = sentence_transformers.CrossEncoder(source, device="cpu").predict(pairs, activation_fn=lambda x: x)
    for networks in runtimes("imported"):
        np.testing.assert_allclose(networks.rerank(TEXTS, TEXTS[::-1]), wanted, atol=0.03)
    assert ModelFolder.open(Path("imported")).vector_fingerprint == ModelFolder.open().vector_fingerprint


def test_pairs_follow_a_template_with_two_separators():
    tokenizer = Tokenizer.from_file(str(BUNDLED / "tokenizer.json"))
    tokenizer.post_processor = processors.RobertaProcessing(("[SEP]", 102), ("[CLS]", 101))
    tokenizer.save("tokenizer.json")
    batcher = Batcher(Path("tokenizer.json"), 64)
    [batch] = batcher.pairs(batcher.tokenise(["why not?"]), batcher.tokenise(["how"]), 512)
    assert batch.ids.tolist() == [tokenizer.encode("why not?", "how").ids]


def test_a_multilingual_encoder_reads_its_scripts_and_drops_the_english_reranker(tiny):
    source = Path(tiny(vocab_size=32_000))
    tokenizer = Tokenizer.from_file(str(source / "tokenizer.json"))
    tokenizer.add_tokens([chr(0x430 + a) + chr(0x430 + b) for a in range(32) for b in range(32)])
    tokenizer.save(str(source / "tokenizer.json"))
    import_model("imported", encoder=str(source))
    model = ModelFolder.open(Path("imported"))
    assert (model.scripts, list(model.digests)) == (["Latin", "Cyrillic"], ["encoder"])
    pair = [("как быстро выучить стих наизусть", "как быстро выучить стихи наизусть")]
    assert score(pair)[0] <= 0.05 < score(pair, model="imported")[0]


def test_pickles_remote_code_and_unknown_networks_are_refused(tiny):
    pickled, remote = Path(tiny()), Path(tiny())
    (pickled / "model.safetensors").rename(pickled / "pytorch_model.bin")
    (remote / "custom.py").write_text("open('ran', 'w')\nclass Module: pass")
    (remote / "modules.json").write_text('[{"idx": 0, "name": "0", "path": "", "type": "custom.Module"}]')
    for source, message in ((pickled, "no pickles"), (remote, "Cannot load"), (tiny("albert"), "cannot run this")):
        with pytest.raises(ModelError, match=message):
            import_model("imported", encoder=str(source))
    with pytest.raises(ModelError, match="gives 3"):
        import_model("imported", reranker=tiny(classifies=True, num_labels=3))
    assert not list(Path().iterdir())
