import itertools
import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from dupsearch import Archive, read_questions
from dupsearch.cli.main import main
from dupsearch.matching.matcher import Matcher
from dupsearch.runtime.folder import ModelFolder
from dupsearch.search.index_file import IndexFile

EXAMPLES = Path(__file__).parent.parent / "examples"

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DUPSEARCH_INDEX", raising=False)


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
