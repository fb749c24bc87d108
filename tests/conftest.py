import itertools
import json
import os
import shutil
import uuid
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from dupsearch import Archive, read_questions
from dupsearch.cli.main import main
from dupsearch.matching.matcher import Matcher
from dupsearch.runtime.folder import BUNDLED, ModelFolder
from dupsearch.search.index_file import IndexFile
from dupsearch.store.opening import open_database

EXAMPLES = Path(__file__).parent.parent / "examples"

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("INDEX", "DB", "TOKEN"):
        monkeypatch.delenv(f"DUPSEARCH_{name}", raising=False)


@pytest.fixture
def new_database():
    """Makes empty databases on the test server, and gives their URLs."""
    server = os.environ.get("DUPSEARCH_TEST_POSTGRES")
    if not server:
        pytest.skip("needs a PostgreSQL server in DUPSEARCH_TEST_POSTGRES: see .ci/postgres")
    psycopg, names = pytest.importorskip("psycopg", reason="needs the [postgres] extra"), []

    def run(statement):
        with psycopg.connect(server, autocommit=True) as connection:
            connection.execute(statement)

    def create():
        names.append(f"test_{uuid.uuid4().hex}")
        run(f"CREATE DATABASE {names[-1]}")
        return f"{server.rpartition('/')[0]}/{names[-1]}"

    yield create
    for name in names:
        run(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgres"])
def each_database(request, monkeypatch):
    """In the second run, every index folder has a PostgreSQL database of its own."""
    if request.param == "postgres":
        create, urls = request.getfixturevalue("new_database"), {}

        def open_postgres(folder, url):
            if (key := folder.resolve()) not in urls:
                urls[key] = create()
            return open_database(folder, urls[key])

        monkeypatch.setattr("dupsearch.archive.open_database", open_postgres)
    return request.param


@pytest.fixture(scope="session")
def matcher():
    return Matcher(ModelFolder.open(), "cpu")


@pytest.fixture
def archive():
    with Archive.open() as opened:
        yield opened


@pytest.fixture
def example(archive):
    archive.add(read_questions(EXAMPLES / "questions.csv"))
    return archive


@pytest.fixture
def approximate(monkeypatch):
    """Archives of over 50 texts get a FAISS file."""
    monkeypatch.setattr(IndexFile, "exact_limit", 50)


@pytest.fixture
def cli():
    def run(*arguments, code=0, stdin=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), input=stdin, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    run.json = lambda *arguments, **options: json.loads(run(*arguments, "--format", "json", **options).stdout)
    return run


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Saves small random checkpoints that share the bundled tokenizer."""
    pytest.importorskip("sentence_transformers", reason="needs the [train] extra")
    import transformers

    def save(kind="bert", classifies=False, **settings):
        transformers.set_seed(0)
        shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
        settings = {"num_labels": 1, "vocab_size": 30522, "initializer_range": 0.1, "pad_token_id": 0} | settings
        config = transformers.AutoConfig.for_model(kind, **shape, **settings)
        auto = transformers.AutoModelForSequenceClassification if classifies else transformers.AutoModel
        auto.from_config(config).save_pretrained(folder := tmp_path_factory.mktemp(kind))
        inputs = ["input_ids", "attention_mask", *(["token_type_ids"] if kind == "bert" else [])]
        transformers.PreTrainedTokenizerFast(
            tokenizer_file=str(BUNDLED / "tokenizer.json"), pad_token="[PAD]", model_input_names=inputs
        ).save_pretrained(folder)
        return str(folder)

    return save


@pytest.fixture(scope="session")
def other_model(tmp_path_factory):
    """The bundled networks with a prompt, which gives every text another vector."""
    shutil.copytree(BUNDLED, folder := tmp_path_factory.mktemp("models") / "other")
    (folder / "screen.npz").unlink()
    replace(ModelFolder.open(folder), name="other", prompt="question: ").save()
    return folder


def chore_labels(size, loose=False):
    """Rewordings are duplicates. With `loose`, so is another chore on the same thing."""
    texts = list(chores(384).values())
    rows = []
    for row in range(0, size, 2):
        rows += [(texts[row], texts[row + 1], True), (texts[row], texts[(row + 6 + 32 * loose) % 384], False)]
        rows += [(texts[row + 1], texts[(row + 32) % 384], True)] * loose
    return rows


def groups(archive):
    return {frozenset(member.id for member in cluster.members) for cluster in archive.clusters()}


def sets(*texts):
    return {frozenset(text.split()) for text in texts}


def chores(size):
    """Questions in pairs that ask the same thing."""
    verbs = [
        "clean",
        "sell",
        "paint",
        "repair",
        "insure",
        "store",
        "rent",
        "buy",
        "move",
        "photograph",
        "weigh",
        "hide",
    ]
    things = [
        "car",
        "bicycle",
        "piano",
        "boat",
        "laptop",
        "sofa",
        "camera",
        "guitar",
        "fridge",
        "tent",
        "drone",
        "watch",
        "carpet",
        "mirror",
        "kayak",
        "printer",
    ]
    texts = (
        f"How {word} I {verb} my {thing}?" for verb, thing, word in itertools.product(verbs, things, ("do", "can"))
    )
    return {str(row): text for row, text in enumerate(itertools.islice(texts, size))}
