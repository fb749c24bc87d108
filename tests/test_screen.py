from dataclasses import asdict
from pathlib import Path

import pytest
from conftest import chore_labels, chores
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st
from test_calibration import write_labels

from dupsearch import Archive, InputError, calibrate, screen
from dupsearch.matching.matcher import Matcher
from dupsearch.runtime.folder import ModelFolder
from dupsearch.web.app import create_app

RUDE, PLAIN = "Why are all politicians such stupid lying idiots?", "How do I reset my password?"


def targets():
    """A site on which selling is not allowed."""
    return [
        (text, "sell" in text or "rent" in text) for text in sorted(chores(384).values(), key=lambda text: text[::-1])
    ]


def test_a_provocation_is_flagged_and_questions_about_groups_are_not():
    neutral = [
        "What do Muslims eat during Ramadan?",
        "When is the Jewish new year?",
        "What is a typical Indian breakfast?",
        "Which running shoes are good for women?",
    ]
    assert [each.verdict for each in screen([RUDE, PLAIN, *neutral])] == ["insincere", *["sincere"] * 5]
    assert ModelFolder.open().screen_file.stat().st_size < 2_000_000


@given(st.lists(st.text(max_size=30), max_size=4))
def test_any_text_gets_the_probability_that_it_gets_alone(archive, texts):
    together = [each.probability for each in archive.screen(texts)]
    assert together == pytest.approx([archive.screen([text])[0].probability for text in texts], abs=1e-5)
    assert all(0 <= probability <= 1 for probability in together)


def test_every_interface_gives_one_answer_and_changes_nothing(example, cli):
    wanted = {"probability": pytest.approx(screen([RUDE])[0].probability, abs=1e-5), "verdict": "insincere"}
    assert cli.json("screen", RUDE) == [{"id": "1"} | wanted]
    assert cli.json("query", RUDE, "--screen") == {"matches": [], "screening": wanted}
    assert "insincere" in cli("query", RUDE, "--screen").stdout
    assert asdict(example.check(RUDE, body="Please tell me how to reset my password.").screening) == wanted
    with TestClient(create_app(example), "http://localhost") as client:
        assert client.post("/api/screen", json={"texts": [RUDE]}).json() == [wanted]
        assert client.post("/api/query", json={"text": RUDE, "screen": True}).json()["screening"] == wanted
    assert len(example) == 30


def test_a_screened_file_keeps_the_questions_without_matches(example, cli):
    write_labels([("a", RUDE), ("b", PLAIN), ("c", "")], "new.csv", ["qid", "question_text"])
    assert [(row["id"], row["verdict"]) for row in cli.json("screen", "--file", "new.csv")] == [
        ("a", "insincere"),
        ("b", "sincere"),
    ]
    rows = cli.json("query", "--file", "new.csv", "--screen", "--top", 1)
    assert [(row["query_id"], row["id"], row["screen_verdict"]) for row in rows] == [
        ("a", None, "insincere"),
        ("b", "1", "sincere"),
    ]


def test_a_screened_query_embeds_its_text_once(example, monkeypatch):
    embedded, embed = [], Matcher.embed
    monkeypatch.setattr(Matcher, "embed", lambda self, texts: embedded.extend(texts) or embed(self, texts))
    example.check(RUDE)
    assert embedded == [RUDE.lower()]


def test_another_encoder_borrows_the_bundled_screen(other_model):
    with Archive.open(model=other_model) as archive:
        assert archive.check(RUDE).screening == screen([RUDE])[0]


def test_a_sites_own_screen_is_fitted_and_survives_calibration(cli):
    cli("train-screen", write_labels(targets()[::2], header=["question_text", "target"]), "-o", "site", "--rate", 0.17)
    calibrate(chore_labels(20), "both", model="site")
    texts, labels = zip(*targets()[1::2], strict=True)
    found = [each.verdict == "insincere" for each in screen(texts, model="both")]
    assert sum(map(bool.__eq__, found, labels)) > 0.95 * len(labels)


def test_bad_input_names_the_cause(cli):
    write_labels(targets()[:30], header=["question_text", "target"])
    assert "20 questions of each kind" in cli("train-screen", "labels.csv", "-o", "site", code=2).stderr
    assert "empty" in cli("screen", " ", code=2).stderr
    assert not Path("site").exists()
    with pytest.raises(InputError, match="list of texts"):
        screen(RUDE)
