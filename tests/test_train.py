from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from conftest import chores
from test_calibration import write_labels

from dupsearch import Archive, InputError, evaluate, extras, import_model, train
from dupsearch.learning.evaluation import Training
from dupsearch.runtime.folder import ModelFolder

TEXTS = list(chores(384).values())
LOOSE = [
    row
    for at in range(0, 352, 2)
    for row in [(TEXTS[at], TEXTS[at + 33], True), (TEXTS[at], TEXTS[at + 3], False)][at // 2 % 2 :][:1]
]
"""The thing makes a duplicate, whatever the chore. The bundled model accepts none."""


@pytest.fixture(scope="module")
def small(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("small") / "model"
    import_model(folder, encoder=tiny(), reranker=tiny(classifies=True))
    return folder


def test_training_the_bundled_model_learns_a_sites_rule(tiny, cli):
    result = cli.json("train", write_labels(LOOSE[:144]), "-o", "site", "--epochs", 2)
    assert result["after"]["accuracy"] > result["before"]["accuracy"]
    assert evaluate(LOOSE[144:], model="site").scores.accuracy > 0.85 > 0.6 > evaluate(LOOSE[144:]).scores.accuracy
    assert {path.name for path in Path().iterdir()} == {"labels.csv", "site"}
    assert {path.suffix for path in Path("site").iterdir()} == {".json", ".md", ".onnx", ".safetensors"}
    assert "how" not in Path("site/README.md").read_text().lower()


def test_the_lstm_reranker_runs_on_both_runtimes_and_in_an_archive(small):
    from test_import import runtimes

    train(LOOSE, "site", reranker="lstm", epochs=5, model=small)
    first, second, labels = (list(column) for column in zip(*LOOSE, strict=True))
    onnx, torch = (networks.rerank(first, second) for networks in runtimes("site"))
    np.testing.assert_allclose(onnx, torch, atol=1e-3)
    assert ((onnx > 0) == labels).mean() > 0.9
    with Archive.open(model="site") as archive:
        archive.add(chores(20))
        assert archive.cluster().scored > 0


def test_an_interrupted_run_resumes_to_the_same_weights(small):
    steps = []

    @contextmanager
    def counting(step, total):
        def advance(done):
            steps.append(step)
            if steps.count("Training the reranker") == 12 and step == "Training the reranker":
                raise KeyboardInterrupt

        yield advance

    train(LOOSE, "whole", epochs=2, model=small)
    with pytest.raises(KeyboardInterrupt):
        train(LOOSE, "site", epochs=2, model=small, progress=counting)
    assert not Path("site").exists()
    with pytest.raises(InputError, match="other labels or options"):
        train(LOOSE, "site", epochs=2, seed=1, model=small)
    done = len(steps)
    train(LOOSE, "site", epochs=2, model=small, progress=counting)
    assert "Training the encoder" not in steps[done:]
    assert steps[done:].count("Training the reranker") < 12
    assert ModelFolder.open(Path("site")).digests == ModelFolder.open(Path("whole")).digests


def test_duplicates_alone_get_mined_negatives(tiny):
    assert train([row for row in LOOSE if row[2]], "site", reranker="lstm", epochs=0.1).mined > 0


def test_a_worse_result_is_called_worse(cli, monkeypatch):
    before = evaluate(LOOSE[:8]).scores
    result = Training(100, 0, before, replace(before, accuracy=before.accuracy - 0.1), ())
    monkeypatch.setattr("dupsearch.learn.train", lambda *arguments, **options: result)
    assert "worse than the starting model" in cli("train", write_labels(LOOSE), "-o", "site").stderr


def test_a_missing_extra_says_what_to_install(cli, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    assert "pip install '.[train]'" in cli("train", write_labels(LOOSE), "-o", "site", code=4).stderr
