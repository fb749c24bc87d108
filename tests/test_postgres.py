"""What only PostgreSQL has. The store, cluster and concurrency tests also run on it, through `each_database`."""

import os
import subprocess
from pathlib import Path

import pytest
from conftest import EXAMPLES, chores, groups
from fastapi.testclient import TestClient
from sqlalchemy import make_url

from dupsearch import Archive, ArchiveError, BusyError
from dupsearch.web.app import create_app


@pytest.fixture
def url(new_database):
    return new_database()


@pytest.fixture
def control():
    script = os.environ.get("DUPSEARCH_TEST_POSTGRES_CONTROL") or pytest.skip("needs a server that it may restart")
    yield lambda action: subprocess.run([script, action], check=True, stdout=subprocess.DEVNULL)
    subprocess.run([script, "start"], check=True, stdout=subprocess.DEVNULL)


def everything(archive):
    return list(archive.clusters()), archive.marks(), list(archive.changes(0)), archive.report().partition("</h1>")[2]


def test_two_hosts_share_an_archive_and_keep_their_own_files(url, approximate):
    with Archive.open("one", db=url) as one, Archive.open("two", db=url) as two:
        one.add(chores(100))
        assert two.query("How should I sell my piano?")[0].id in ("36", "37")
        written = Path("one/vectors.faiss").stat().st_mtime_ns
        two.add({"new": "Why is the sky blue?"})
        assert one.query("What makes the sky blue?")[0].id == "new"
        assert Path("one/vectors.faiss").stat().st_mtime_ns == written
        assert one.info().notes == two.info().notes == ()
        with one._database.sole_job(""), pytest.raises(BusyError):
            two.cluster()


def test_a_move_and_a_backup_keep_marks_and_cluster_ids(example, url, cli, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", make_url(url).password)
    example.mark("29", "30", duplicate=True)
    example.cluster()
    before = everything(example)
    assert "Moved 30 questions" in cli("migrate", "--db", url).stdout
    for stale in (lambda: example.add(["This would be lost"]), example.marks):
        with pytest.raises(ArchiveError, match="has moved"):
            stale()
    Path("indexes/default/archive.sqlite").unlink()
    with Archive.open() as moved:
        assert everything(moved) == before
        assert moved.cluster().scored == 0
        moved.backup("copy")
    with Archive.open("copy") as copy:
        assert (groups(copy), copy.info().database) == (groups(moved), "SQLite")
    assert "already" in cli("migrate", "--db", url, "--index", "copy", code=2).stderr
    assert "dupsearch migrate" in cli("info", "--db", url, "--index", "copy", code=2).stderr


def test_the_password_is_in_no_output_and_no_file(url, cli):
    password = make_url(url).password
    bare = url.replace(f":{password}@", "@")
    results = [
        cli("index", EXAMPLES / "questions.csv", "--db", url),
        cli("info", "--db", f"{bare}?password={password}"),
        cli("info", "--db", url.replace(password, f"{password}x"), code=3),
        cli("info", "--db", f"{url}_missing", "--index", "other", code=3),
        cli("info", "--db", f"{url}_missing", code=2),
        cli("info", "--db", url.replace(password, f"x@{password}"), code=2),
        cli("info", "--db", url.replace("postgresql://", ""), code=2),
        cli("info", "--index", url, code=2),
        cli("backup", url, "--db", url, code=2),
    ]
    assert not any(password in result.output for result in results)
    assert not any(password.encode() in path.read_bytes() for path in Path().rglob("*") if path.is_file())


def test_a_sites_own_tables_are_left_alone(url):
    import psycopg

    with psycopg.connect(url, autocommit=True) as site:
        site.execute("CREATE TABLE questions AS SELECT 'theirs' AS id")
        with Archive.open(db=url) as archive:
            archive.add(chores(4))
            archive.remove("theirs")
        assert site.execute("SELECT * FROM questions").fetchall() == [("theirs",)]


def test_the_server_outlives_a_crash_of_the_database(url, control):
    with Archive.open(db=url) as archive, TestClient(create_app(archive), "http://localhost") as client:
        client.put("/api/questions/1", json={"question": "Why is the sky blue?"})
        control("crash")
        assert client.post("/api/query", json={"text": "why is the sky so blue"}).status_code == 503
        control("start")
        assert client.post("/api/query", json={"text": "why is the sky so blue"}).json()[0]["id"] == "1"


def test_a_job_that_lost_its_lock_writes_nothing_more(url, control):
    with Archive.open(db=url) as archive:
        with archive._database.sole_job(""):
            control("crash")
            control("start")
            for _ in range(2):
                with pytest.raises(BusyError):
                    archive.add(chores(2))
        assert archive.add(chores(2)).added == 2
