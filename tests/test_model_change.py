import shutil
from contextlib import contextmanager

import pytest
from conftest import chores

from dupsearch import Archive, ModelError
from dupsearch.runtime import networks

pytestmark = pytest.mark.usefixtures("each_database")


def answers(archive):
    return [(match.id, match.probability) for match in archive.query("How should I sell my boat?", top=2)]


def test_a_new_encoder_keeps_marks_and_cluster_ids(archive, other_model, approximate, cli):
    archive.add(chores(120))
    archive.mark("0", "40", duplicate=True)
    archive.cluster()
    before, old = archive.cluster_of("10").id, answers(archive)
    assert "Embedded 120 texts" in cli("model", "use", other_model).stdout
    assert archive.cluster_of("10").id == before
    archive.cluster()
    assert (archive.cluster_of("10").id, archive.info().model) == (before, "other")
    assert archive.cluster_of("0") == archive.cluster_of("40")
    with Archive.open("fresh", model=other_model) as fresh:
        fresh.add(chores(120))
        assert answers(archive) == answers(fresh) != old
    cli("model", "use", "default")
    assert answers(archive) == old


def test_an_interrupted_change_keeps_the_old_model_and_resumes(archive, other_model, monkeypatch):
    monkeypatch.setattr(networks, "MIN_CHUNK", 8)
    archive.add(chores(60))
    old = answers(archive)

    @contextmanager
    def interrupting(step, total):
        def advance(done):
            raise KeyboardInterrupt

        yield advance

    with Archive.open(progress=interrupting) as first, pytest.raises(KeyboardInterrupt):
        first.use_model(other_model)
    assert answers(archive) == old
    assert "unfinished" in archive.info().notes[0]
    archive.remove(["0", "59"])
    archive.add({"new": "Why is the sky blue?"})
    assert archive.use_model(other_model) == 60 - 8 - 1 + 1
    assert archive.query("Why is the sky so blue?")[0].id == "new"
    assert archive.info().notes == ()


def test_vectors_of_two_encoders_never_mix(example, other_model):
    with Archive.open(model=other_model) as other:
        for use in (lambda: other.add(["Why?"]), lambda: other.query("Why?"), other.cluster):
            with pytest.raises(ModelError, match="dupsearch model use"):
                use()


def test_an_import_stops_when_another_process_changes_the_encoder(example, other_model):
    def questions():
        yield "Why is grass green?"
        with Archive.open() as second:
            second.use_model(other_model)

    with pytest.raises(ModelError):
        example.add(questions())
    assert len(example) == 30


def test_a_moved_model_is_named_and_costs_no_embedding(archive, other_model, cli):
    shutil.copytree(other_model, "here")
    archive.use_model("here")
    archive.add(chores(6))
    shutil.move("here", "there")
    assert "no longer at" in cli("query", "why", code=4).stderr
    assert "Embedded 0 texts" in cli("model", "use", "there").stdout
