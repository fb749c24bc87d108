import os
from pathlib import Path

import numpy as np
import pytest
from conftest import chores, groups

from benchmarks.nightly import recall
from benchmarks.scale import SyntheticExecutor
from dupsearch import Archive
from dupsearch.arrays import to_vectors, unit
from dupsearch.model_choice import ModelChoice
from dupsearch.search.exact import ExactIndex
from dupsearch.search.index_file import IndexFile

FILE = Path("indexes/default/vectors.faiss")


def best(archive, text):
    return archive.query(text)[0].id


@pytest.mark.parametrize("flat_lists", [2048, 16])
def test_approximate_search_finds_the_exact_neighbours(archive, approximate, monkeypatch, flat_lists):
    monkeypatch.setattr("dupsearch.search.approximate._FLAT_LISTS", flat_lists)
    archive._models = ModelChoice(SyntheticExecutor("cpu"))
    archive.add(f"synthetic question {number}" for number in range(6000))
    assert archive.info().search == "approximate"
    assert recall(FILE.parent) >= 0.99


def test_both_kinds_of_search_give_the_same_clusters(archive, monkeypatch):
    archive.add(chores(120))
    archive.cluster()
    exact = groups(archive)
    assert not FILE.exists()
    monkeypatch.setattr(IndexFile, "exact_limit", 50)
    archive.cluster(full=True)
    assert FILE.exists()
    assert groups(archive) == exact


def test_an_archive_larger_than_the_card_is_searched_in_shards():
    vectors = to_vectors(np.random.default_rng(0).standard_normal((100, 16)))
    scores, ids = ExactIndex(np.arange(100) + 7, vectors, shard=30).search(unit(vectors), 1)
    assert ids[np.arange(100), scores.argmax(axis=1)].tolist() == list(range(7, 107))


def test_changes_are_seen_before_and_after_the_file_is_rewritten(archive, approximate):
    archive.add(chores(200))
    with Archive.open() as reader:
        assert best(reader, "How do I clean my car?") == "0"
        written = FILE.read_bytes()
        archive.add({"0": "Why is the sky blue?"})
        assert FILE.read_bytes() == written
        assert (best(reader, "How do I clean my car?"), best(reader, "What makes the sky blue?")) == ("1", "0")
        archive.remove(map(str, range(1, 90)))
        assert FILE.read_bytes() != written
        assert (best(reader, "How do I paint my sofa?") != "74", best(reader, "What makes the sky blue?")) == (
            True,
            "0",
        )
    archive.remove(map(str, range(90, 190)))
    assert not FILE.exists()


def flip_a_byte_and_hide_it():
    status, content = FILE.stat(), bytearray(FILE.read_bytes())
    content[len(content) // 2] ^= 0xFF
    FILE.write_bytes(content)
    os.utime(FILE, ns=(status.st_atime_ns, status.st_mtime_ns))


def put_another_archives_file():
    with Archive.open("other") as other:
        other.add(list(chores(200).items())[::-2])
    FILE.write_bytes(Path("other", FILE.name).read_bytes())


@pytest.mark.parametrize(
    "damage",
    [
        FILE.unlink,
        lambda: FILE.write_bytes(FILE.read_bytes()[:1000]),
        flip_a_byte_and_hide_it,
        put_another_archives_file,
    ],
)
def test_a_damaged_file_is_rebuilt(archive, approximate, damage):
    archive.add(chores(100))
    sound = FILE.read_bytes()
    damage()
    with Archive.open() as reopened:
        assert "missing or damaged" in reopened.info().notes[-1]
        assert best(reopened, "How do I sell my piano?") == "36"
    assert FILE.read_bytes() == sound


def test_a_query_does_not_read_the_whole_file(archive, approximate, monkeypatch):
    archive.add(chores(100))
    monkeypatch.delattr(IndexFile, "_checksum")
    with Archive.open() as reopened:
        assert best(reopened, "How do I sell my piano?") == "36"


def test_a_query_does_not_wait_for_a_rebuild(archive, approximate):
    archive.add(chores(100))
    FILE.unlink()
    with archive._database.lock("search", 0, ""), Archive.open() as other:
        assert best(other, "How should I sell my piano?") in ("36", "37")
