import os
import random
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import EXAMPLES, chores, groups
from sqlalchemy import event

from benchmarks.kills import COMMANDS, Trial, small_steps
from dupsearch import Archive, StorageError, files

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and permissions")
INDEX = Path("indexes/default")


@posix
def test_a_killed_command_loses_nothing_and_redoes_nothing(tmp_path):
    chance = random.Random(0)
    with small_steps():
        trial = Trial(tmp_path)
        outcomes = [
            trial.kill(command, chance, how)
            for command in COMMANDS
            for how in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL)
        ]
    assert set(outcomes) <= {"nothing committed", "part committed", "all committed"}


def test_a_full_disk_keeps_what_was_committed(example):
    engine = example._database._engine
    engine.dispose()

    def no_more_pages(connection, record):
        connection.execute("PRAGMA max_page_count=1")

    event.listen(engine, "connect", no_more_pages)
    with pytest.raises(StorageError, match="disk is full"):
        example.add(chores(300), id_prefix="new-")
    with Archive.open() as freed:
        assert len(freed) == 30
        assert freed.add(chores(300), id_prefix="new-").added == 300


def test_a_full_disk_under_the_faiss_file_leaves_a_working_archive(archive, approximate, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(files.os, "fsync", full)
        with pytest.raises(StorageError, match="No space left"):
            archive.add(chores(100))
        assert archive.query("How do I sell my piano?")[0].id == "36"
    assert not list(INDEX.glob("*.part"))
    assert archive.add(chores(100)).unchanged == 100
    assert archive.info().notes == ()


def test_a_moved_index_with_an_odd_path_works(archive, approximate):
    archive.add(chores(100))
    archive.close()
    with Archive.open(shutil.move(INDEX, "índice 問題 100% #1")) as moved:
        assert moved.info().notes == ()
        assert moved.query("How do I sell my piano?")[0].id == "36"


@posix
def test_a_read_only_index_answers_queries_and_refuses_writes(example):
    example.close()
    powerless = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []
    if powerless and not shutil.which("setpriv"):
        pytest.skip("root ignores permissions, and setpriv is missing")
    for path in (*INDEX.iterdir(), INDEX):
        path.chmod(0o555)
    query, remove = (
        subprocess.run(
            [*powerless, sys.executable, "-m", "dupsearch", *words], capture_output=True, text=True, check=False
        )
        for words in (["query", "why is the sky blue"], ["remove", "1"])
    )
    INDEX.chmod(0o755)
    assert "What makes the sky blue?" in query.stdout
    assert (remove.returncode, remove.stderr.count("\n")) == (5, 1)
    assert "Cannot write the index" in remove.stderr


def test_the_documented_backup_and_restore(example, cli):
    example.mark("29", "30", duplicate=True)
    example.cluster()
    page = (EXAMPLES.parent / "docs" / "operations.md").read_text()
    backup, restore = (shlex.split(line) for line in re.findall(r"^dupsearch (backup .*)$", page, re.M))
    before = groups(example), example.marks()
    with example._database.write():  # a writer is at work, and the last commits are still in the log
        cli(*backup)
    example.close()
    shutil.move(INDEX, "broken")
    cli(*restore)
    with Archive.open(create=False) as restored:
        assert (groups(restored), restored.marks()) == before
        assert restored.cluster().scored == 0
    assert "already" in cli(*backup, code=2).stderr


def test_a_reader_without_write_access_sees_later_writes(example, monkeypatch):
    example.close()
    with monkeypatch.context() as patch:
        patch.setattr(os, "access", lambda path, mode: False)
        reader = Archive.open()
    assert reader.query("Why is the sky blue?")[0].id == "27"
    example.remove("27")
    example.close()
    assert reader.query("Why is the sky blue?")[0].id == "28"
