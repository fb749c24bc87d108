import json
import logging
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest
from conftest import chores, groups
from fastapi.testclient import TestClient

from dupsearch import Archive, Question
from dupsearch.matching.matcher import Matcher
from dupsearch.screening.screener import Screener
from dupsearch.web import guard
from dupsearch.web.app import create_app

TOKEN = "0123456789abcdef"


@pytest.fixture
def client(example):
    with TestClient(create_app(example), "http://localhost:8000") as opened:
        yield opened


@contextmanager
def serving(*options):
    """The real command, on a free loopback port."""
    command = [sys.executable, "-m", "dupsearch", "serve", "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            server.address = next(word for word in server.stderr.readline().split() if word.startswith("http"))
            yield server
        finally:
            server.terminate()
            server.log = server.stderr.read()


def ask(client, text, **options):
    return client.post("/api/query", json={"text": text, **options}).raise_for_status().json()


def test_a_query_answers_as_the_command_does(client, example, cli):
    example.cluster()
    answers = ask(client, "forgot my password"), cli.json("query", "forgot my password")
    assert answers[0] == [
        match | {"probability": pytest.approx(match["probability"], abs=1e-6)} for match in answers[1]
    ]
    pair = {"question1": "forgot my password", "question2": answers[0][0]["question"]}
    assert client.post("/api/score", json={"pairs": [pair]}).json() == [{"probability": answers[0][0]["probability"]}]


def test_add_edit_and_remove_show_in_the_next_query(client):
    path = "/api/questions/a/b%20é"
    new = {"id": "a/b é", "question": "Why do owls hoot?", "metadata": {"votes": 3}}
    assert client.post("/api/questions", json={"questions": [new]}).json()["added"] == 1
    assert ask(client, "why does an owl hoot")[0]["metadata"] == {"votes": 3}
    assert client.put(path, json={"question": "Why do wolves howl?"}).json()["updated"] == 1
    assert (ask(client, "why does an owl hoot"), ask(client, "why does a wolf howl")[0]["id"]) == ([], "a/b é")
    assert client.get(path).json()["question"] == "Why do wolves howl?"
    assert [client.delete(path).status_code, client.delete(path).status_code] == [204, 404]
    assert ask(client, "why does a wolf howl") == []


def test_decisions_leave_the_queue_and_steer_the_next_run(client, example):
    example.cluster()
    queue = client.get("/api/review").json()
    distances = [abs(pair["probability"] - 0.5) for pair in queue]
    assert distances == sorted(distances)
    ids = {name: queue[0][name] for name in ("first", "second")}
    duplicate = queue[0]["probability"] < 0.5
    assert client.post("/api/marks", json=ids | {"duplicate": duplicate}).status_code == 204
    assert queue[0] not in client.get("/api/review").json()
    assert "contradicts" in client.post("/api/marks", json=ids | {"duplicate": not duplicate}).json()["error"]
    example.cluster()
    assert any(set(ids.values()) <= group for group in groups(example)) == duplicate
    client.delete("/api/marks", params=ids).raise_for_status()
    assert (client.get("/api/marks").json(), client.get("/api/review").json()[0]) == ([], queue[0])


def test_clusters_by_size_and_by_doubt(client, example):
    example.cluster()
    largest, doubtful = (client.get("/api/clusters", params={"order": order}).json() for order in ("size", "doubt"))
    assert largest[0]["size"] == len(client.get(f"/api/clusters/{largest[0]['id']}").json()["members"]) == 3
    assert doubtful == sorted(largest, key=lambda cluster: (cluster["weakest"], cluster["id"]))
    assert client.get("/api/clusters/999").status_code == 404


@pytest.mark.parametrize(
    ("request_", "status", "message"),
    [
        ({"json": {"text": " "}}, 400, "empty"),
        ({"json": {"txt": "why"}}, 422, "text"),
        ({"json": {"text": "why", "top": 0}}, 422, "top"),
        ({"json": {"text": "x" * 20_001}}, 422, "20000"),
        ({"content": '{"text": "why"}', "headers": {"content-type": "text/plain"}}, 422, "application/json"),
        ({"content": '{"text": "\\ud800"}', "headers": {"content-type": "application/json"}}, 422, "text"),
        ({"content": iter([b" " * 1_000_000] * 5)}, 413, "limit"),
        ({"json": {"text": "why"}, "headers": {"host": "rebound.example:8000"}}, 403, "localhost"),
        ({"json": {"text": "why"}, "headers": {"origin": "http://localhost:3000"}}, 403, "origins"),
        ({"json": {"text": "why"}, "headers": {"origin": "null"}}, 403, "origins"),
        ({"json": {"text": "why"}, "headers": {"sec-fetch-site": "cross-site"}}, 403, "origins"),
    ],
)
def test_refusals_name_their_cause(client, request_, status, message):
    response = client.post("/api/query", **request_)
    assert (response.status_code, message in response.json()["error"]) == (status, True)


def test_ids_are_trimmed_and_deep_metadata_is_refused(client):
    assert client.put("/api/questions/%20x", json={"question": "Why?"}).status_code == 200
    assert client.get("/api/questions/%20x").json()["id"] == "x"
    assert client.post("/api/questions", json={"questions": [{"id": " ", "question": "Why?"}]}).status_code == 422
    deep = json.loads('{"a":' * 150 + "1" + "}" * 150)
    assert client.put("/api/questions/y", json={"question": "Why?", "metadata": deep}).status_code == 400


def test_a_long_batch_is_refused_whole(client, example):
    questions = [{"id": f"n{row}", "question": "Why?"} for row in range(501)]
    assert client.post("/api/questions", json={"questions": questions}).status_code == 422
    assert len(example) == 30


def test_metadata_that_is_not_valid_unicode_cannot_break_queries(client, example):
    example.add([Question("Why do owls hoot?", "owl", {"by": "\ud800"})])
    assert ask(client, "why does an owl hoot")[0]["id"] == "owl"


def test_a_token_guards_the_api_and_allows_other_host_names(example, cli):
    with TestClient(create_app(example, TOKEN), "http://questions.example") as client:
        assert [client.get(path).status_code for path in ("/", "/api/health", "/api/info")] == [200, 200, 401]
        for token, status in ((TOKEN, 200), (TOKEN[::-1], 401)):
            assert client.get("/api/marks", headers={"authorization": f"Bearer {token}"}).status_code == status
        assert "/api/query" in client.get("/openapi.json").json()["paths"]
    assert "needs a token" in cli("serve", "--host", "0.0.0.0", code=2).stderr
    assert "16 or more" in cli("serve", "--token", "short", code=2).stderr


def test_overload_gets_a_503_and_writes_go_on(client, example, monkeypatch):
    monkeypatch.setattr(guard, "MAX_WAITING", 1)
    started, release = threading.Event(), threading.Event()
    monkeypatch.setattr(example, "_screener", lambda matcher: started.set() or (release.wait(30) and Screener(matcher)))
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(ask, client, "zzz", screen=True)
        started.wait(30)
        refused = client.post("/api/query", json={"text": "why"})
        written = client.put("/api/questions/new", json={"question": "Why?"})
        release.set()
    assert (refused.status_code, refused.headers["retry-after"], written.status_code) == (503, "1", 200)
    assert waiting.result()["matches"] == []


def test_queries_that_share_a_batch_get_their_own_answers(client, example):
    asked = [(text, 1 + row % 2) for row, text in enumerate(example.get(map(str, range(1, 25))).values())]
    with ThreadPoolExecutor(24) as pool:
        together = list(pool.map(lambda each: ask(client, each[0], top=each[1]), asked))
    assert together == [ask(client, text, top=top) for text, top in asked]


def test_a_failure_logs_no_question(client, example, monkeypatch, caplog):
    monkeypatch.setattr(Matcher, "embed", lambda self, texts: int(texts[0]))
    with caplog.at_level(logging.DEBUG):
        response = client.post("/api/query", json={"text": "a private matter"})
    assert (response.status_code, "ValueError" in caplog.text) == (500, True)
    assert "private" not in caplog.text + response.text


def test_the_command_sees_other_processes_and_loses_no_write(each_database, example, monkeypatch, cli):
    monkeypatch.setenv("PGPASSWORD", getattr(example._database._engine.url, "password", None) or "")
    with serving() as server, httpx.Client(base_url=server.address, trust_env=False, timeout=60) as client:
        assert server.address.startswith("http://127.0.0.1:")
        assert "Cannot listen" in cli("serve", "--port", server.address.rpartition(":")[2], code=2).stderr

        def add_and_find(row):
            client.put(f"/api/questions/c{row[0]}", json={"question": row[1]}).raise_for_status()
            return ask(client, row[1])[0]["id"] == f"c{row[0]}"

        with ThreadPoolExecutor(8) as pool:
            found = pool.map(add_and_find, chores(32).items())
            with Archive.open() as other:
                other.add({"owl": "Why do owls hoot?"})
                other.cluster()
            assert all(found)
        assert ask(client, "why does an owl hoot")[0]["id"] == "owl"
        assert ask(client, "forgot my password")[0]["cluster_id"]
    assert (len(example), server.log) == (63, "")
