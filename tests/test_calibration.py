import csv
import json
import math
from pathlib import Path

import numpy as np
import pytest
from conftest import chore_labels, chores, groups
from hypothesis import given
from hypothesis import strategies as st

from dupsearch import InputError, Mark, calibrate, evaluate, evaluation_report, read_labels, score
from dupsearch.learning.labels import Labelled, split
from dupsearch.learning.metrics import Scores

LINKS = """<?xml version="1.0" encoding="utf-8"?>
<postlinks>
  <row Id="1" PostId="0" RelatedPostId="1" LinkTypeId="3" />
  <row Id="2" PostId="0" RelatedPostId="9" LinkTypeId="1" />
</postlinks>"""


def write_labels(rows, name="labels.csv", header=("question1", "question2", "is_duplicate")):
    with open(name, "w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return name


def test_a_looser_site_is_learned_with_no_index(cli):
    labels = chore_labels(200, loose=True)
    result = cli.json("calibrate", write_labels(labels[:120]), "-o", "site")
    assert result["before"]["accuracy"] < 0.7 < 0.8 < result["after"]["accuracy"]
    assert evaluate(labels[120:], model="site").scores.accuracy > evaluate(labels[120:]).scores.accuracy + 0.1
    assert not Path("indexes").exists()
    assert "clean" not in Path("site/README.md").read_text() + Path("site/model.json").read_text()


def test_the_cut_for_a_precision_is_at_one_half():
    labels = [(a, b, yes != (row % 11 == 0)) for row, (a, b, yes) in enumerate(chore_labels(120, loose=True))]
    found = {}
    for precision in (0.7, 0.9):
        calibrate(labels, f"p{precision}", precision=precision)
        found[precision] = evaluate(labels, model=f"p{precision}").scores
        assert found[precision].precision >= precision - 0.02
    assert found[0.7].recall > found[0.9].recall


def test_a_precision_out_of_reach_is_refused():
    labels = [(a, b, not yes) for a, b, yes in chore_labels(20)] + chore_labels(20)
    with pytest.raises(InputError, match="No cut reaches"):
        calibrate(labels, "site", precision=0.99)
    assert not list(Path().iterdir())


def test_links_alone_take_negatives_from_the_archive_and_do_not_flood(archive, cli):
    archive.add(chores(200))
    write_labels([(row, row + 1) for row in range(0, 60, 2)] + [(5, 5), (7, "gone")], header=("id1", "id2"))
    result = cli.json("calibrate", "labels.csv", "-o", "site")
    assert (result["duplicates"], result["different"]) == (30, 0)
    assert result["mined"] > 30
    assert "1 of 32 pairs" in result["notes"][0]
    cli("cluster", "--model", "site")
    assert len(groups(archive)) >= 95  # of 100 rewordings


def test_links_that_are_farther_than_the_neighbours_do_not_invert_the_model(archive):
    archive.add(chores(300))
    calibrate([Mark(str(row), str(row + 70), True) for row in range(0, 200, 4)], "site", archive=archive)
    pairs = [("How do I sell my car?", "How can I sell my car?"), ("best pizza dough recipe", "How do I sell my car?")]
    same, unrelated = score(pairs, model="site")
    assert unrelated < 0.1 < 0.5 < same


def test_marks_are_labels(archive, cli):
    archive.add(chores(100))
    archive.add_marks(Mark(str(row), str(row + 32), True) for row in range(0, 32, 2))
    archive.add_marks(Mark(str(row + 1), str(row + 3), False) for row in range(0, 30, 2))
    cli("calibrate", "-o", "site")
    pair = [("How do I paint my drone?", "How do I sell my drone?")]
    assert score(pair, model="site")[0] > 2 * score(pair)[0]


@pytest.mark.parametrize(
    ("name", "content", "links"),
    [
        ("PostLinks.xml", LINKS, [("0", "1")]),
        ("l.csv", 'Issue id,Duplicate id\n1,"2, 3"\n4,\n', [("1", "2"), ("1", "3")]),
        ("l.csv", "id1;id2;Link type\n1;2;Duplicate\n1;3;Blocks\n1;4;not a duplicate\n", [("1", "2")]),
        (
            "jira.csv",
            "Summary,Issue key,Outward issue link (Duplicate),Outward issue link (Duplicate)\nx,A-1,A-2,A-3\ny,A-4,,\n",
            [("A-1", "A-2"), ("A-1", "A-3")],
        ),
    ],
)
def test_link_lists(name, content, links):
    Path(name).write_text(content)
    assert list(read_labels(name)) == [Mark(*link, True) for link in links]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("question1,question2\na,b\n", "no column 'is_duplicate'"),
        ("question1,question2,is_duplicate\na,b,maybe\n", "row 2: is_duplicate must be 1 or 0"),
        ("question1,question2,is_duplicate\na,b,1\n", "at least 5 pairs labelled duplicate"),
        ("question1,question2,is_duplicate\n" + "how are you,who are you,1\n" * 9, "With an index"),
        ("id1,id2\n1,2\n", "need the archive"),
        ("id1,id2,is_dup\n1,2,1\n1,3,0\n", "'is_dup'"),
        ("id,title\n1,why\n", "needs the columns"),
    ],
)
def test_labels_that_cannot_be_used_name_the_cause(cli, content, message):
    Path("labels.csv").write_text(content)
    assert message in cli("calibrate", "labels.csv", "-o", "site", code=2).stderr
    assert not Path("site").exists()


def test_an_existing_folder_is_never_overwritten(cli):
    Path("site").mkdir()
    Path("site/notes.txt").write_text("mine")
    assert "exists already" in cli("calibrate", write_labels(chore_labels(20)), "-o", "site", code=2).stderr
    assert Path("site/notes.txt").read_text() == "mine"


def test_evaluate_counts_mistakes_and_keeps_text_as_text(cli):
    wrong = ("<script>alert(1)</script> \x1b[2J", "Why is the sky blue?", True)
    write_labels([*chore_labels(20), wrong])
    result = cli.json("evaluate", "labels.csv", "--html", "page.html")
    assert [result[f"{a}_{b}"] for a in ("true", "false") for b in ("positives", "negatives")] == [10, 10, 0, 1]
    assert [each["question1"] for each in result["mistakes"]] == [wrong[0]]
    page = Path("page.html").read_text()
    assert page.count("<polyline") == 3
    assert "<script" not in page
    assert "\x1b" not in cli("evaluate", "labels.csv").stdout


def test_the_page_never_overwrites_the_archive(example, cli):
    cli("evaluate", write_labels(chore_labels(4)), "--html", "indexes/default/archive.sqlite", code=2)
    assert len(example) == 30


def test_evaluate_on_one_class_leaves_out_what_it_cannot_measure():
    result = evaluate([row for row in chore_labels(10) if row[2]])
    assert (result.scores.recall, result.scores.auc) == (1, None)
    assert "<polyline" not in evaluation_report(result)
    json.dumps(vars(result.scores), allow_nan=False)


@given(st.lists(st.tuples(st.booleans(), st.sampled_from([0.1, 0.3, 0.5, 0.9])), min_size=2))
def test_scores_follow_their_definitions(rows):
    scores = Scores.of(*map(np.array, zip(*rows, strict=True)))
    duels = [(p > q) + (p == q) / 2 for yes, p in rows if yes for no, q in rows if not no]
    assert scores.auc == (pytest.approx(np.mean(duels)) if duels else None)
    assert scores.accuracy == pytest.approx(np.mean([yes == (p >= 0.5) for yes, p in rows]))
    assert scores.log_loss == pytest.approx(-np.mean([math.log(p if yes else 1 - p) for yes, p in rows]))


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 60)), min_size=1), st.integers(0, 9), st.integers(0, 99))
def test_splits_share_no_question(edges, size, seed):
    parts = split(Labelled.of((str(a), str(b), True) for a, b in edges), [size, size], seed)
    assert sum(len(part.texts) for part in parts) == len({text for part in parts for text in part.texts})


def test_a_split_of_separate_pairs_loses_none():
    parts = split(Labelled.of((f"a{row}", f"b{row}", True) for row in range(100)), [10, 20], seed=1)
    assert list(map(len, parts)) == [10, 20, 70]
