from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import chores

from dupsearch import Archive, BusyError
from dupsearch.store import database

pytestmark = pytest.mark.usefixtures("each_database")


def test_queries_during_writes_see_whole_commits(archive, approximate):
    archive.add(chores(100))
    versions = [dict.fromkeys(("x", "y"), text) for text in ("Why is the sky blue?", "Why is the sky so blue?")]
    archive.add(versions[0])
    with Archive.open() as writer, ThreadPoolExecutor() as pool:
        writing = pool.submit(lambda: [writer.add(versions[turn % 2]) for turn in range(80)])
        seen = [archive.query("What makes the sky blue?")]
        while not writing.done():
            seen.append(archive.query("What makes the sky blue?"))
        writing.result()
    assert all({match.id: match.question for match in matches} in versions for matches in seen)


def test_two_writers_take_turns():
    def write(prefix):
        with Archive.open() as archive:
            return sum(archive.add([row], id_prefix=prefix).added for row in chores(15).items())

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(write, "ab")) == [15, 15]
    with Archive.open() as archive:
        assert (archive.info().questions, archive.info().distinct_texts) == (30, 15)


def test_a_writer_that_waits_too_long_is_refused(example, monkeypatch):
    monkeypatch.setattr(database, "WRITE_PATIENCE", 0.05)
    with (
        example._database.write(),
        Archive.open() as other,
        pytest.raises(BusyError, match="Another process is writing"),
    ):
        other.remove("1")


def test_removing_while_reading_the_clusters(example):
    example.cluster()
    assert sum(example.remove(cluster.members[-1].id) for cluster in example.clusters()) == 10


def test_a_reader_misses_no_row_of_writers_that_overlap(archive, approximate):
    texts = chores(128)
    archive.add(list(texts.items())[:64])

    def write(rows):
        with Archive.open() as writer:
            for row in rows:
                writer.add([row])

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, list(texts.items())[64 + start :: 4]) for start in range(4)]
        while not all(writer.done() for writer in writers):
            archive.query("How do I sell my piano?")
        assert [writer.result() for writer in writers] == [None] * 4
    # A synonym finds a text through its vector, where the text itself would be found by its key.
    found = archive.query_many([text.replace("How", "So how") for text in texts.values()], top=3)
    assert all(question in [match.id for match in matches] for question, matches in zip(texts, found, strict=True))
