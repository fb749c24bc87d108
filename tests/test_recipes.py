"""The recipes in training/, at toy size."""

import gzip
from pathlib import Path
from random import Random

import numpy as np
import pytest
from click.testing import CliRunner
from conftest import chore_labels, chores

from dupsearch import evaluate
from training.variants import RULES

pytest.importorskip("xgboost", reason="needs the [recipes] extra")


@pytest.fixture(autouse=True)
def _toy_data(_own_folder):
    def write(name, rows):
        content = "\n".join(rows).encode()
        Path(name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)

    labels = chore_labels(384)
    for name in ("quora_train.csv.gz", "quora_dev.csv", "paws_wiki_train.csv", "paws_quora_dev.csv"):
        rows = (f"{a},{b},{int(yes)},{int(row >= 300)}" for row, (a, b, yes) in enumerate(labels))
        write(name, ["question1,question2,is_duplicate,unbiased", *rows])
    write("unlabelled.csv.gz", ["question", *chores(40).values()])


def run(command, *arguments):
    result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize(
    ("rule", "text", "variant"),
    [
        ("swap_roles", "how do i convert miles to metres?", "how do i convert metres to miles?"),
        ("swap_coordinated", "which is better, tea or coffee?", "which is better, coffee or tea?"),
        ("headline", "how do i parse a long date in python?", "python: parse long date"),
        ("opposite", "how do i enable cookies?", "how do i disable cookies?"),
        ("negate", "why do cats swim?", "why don't cats swim?"),
        ("negate", "why do cats not swim?", None),
    ],
)
def test_variants(rule, text, variant):
    assert RULES[rule][0](text, Random(0)) == variant


def test_the_whole_recipe_gives_a_model_that_has_learned(tiny):
    from training import distil, teach
    from training.pool import Pool

    base = tiny()
    run(teach.main, ".", "-o", "pool", "--base", base, "--teacher", tiny(classifies=True, num_labels=3), "--epochs", 1)
    pool = Pool.read(Path("pool"))
    assert {"quora", "paws", "mined", "random", "typo"} <= set(pool.kind)
    assert np.std(pool.teacher_logit) > 0
    run(distil.main, ".", "pool", "-o", "toy", "--encoder", base, "--pairs", 600, "--variants", 5, "--batch", 64)
    assert evaluate(chore_labels(100), model="toy").scores.auc > 0.6


def test_the_screen_recipe_and_its_reference(monkeypatch):
    from test_screen import targets

    from training import screen

    monkeypatch.setattr("torch.set_num_threads", lambda count: None)
    for part, rows in (("train", targets()[::2]), ("dev", targets()[1::2])):
        content = "\n".join(["question_text,target", *(f"{text},{int(yes)}" for text, yes in rows)])
        Path(f"insincere_{part}.csv.gz").write_bytes(gzip.compress(content.encode()))
    rows = [line.split(" | ") for line in run(screen.main, ".", "-o", "screen.npz", "--reference").splitlines()[3:]]
    assert [float(row[4]) > 0.7 for row in rows] == [True] * 3


def test_reference_models_learn_and_are_tabulated(tiny, monkeypatch):
    from training.references import __main__ as references
    from training.references import siamese_bert

    monkeypatch.setattr(siamese_bert, "BASE", tiny())
    monkeypatch.setattr("torch.set_num_threads", lambda count: None)
    rows = [line.strip("| ").split(" | ") for line in run(references.main, ".").splitlines()[3:]]
    accuracy = {row[0]: float(row[4]) for row in rows}
    assert list(accuracy) == list(references.MODELS)
    assert min(accuracy[name] for name in ("forest", "xgboost", "siamese-lstm", "dupsearch")) > 0.8
