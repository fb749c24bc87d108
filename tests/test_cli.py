import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import EXAMPLES, chores
from hypothesis import given
from hypothesis import strategies as st

from dupsearch import read_questions
from dupsearch.spreadsheet_text import escape_cell, unescape_cell

HOSTILE = [
    "=SUM(A1) does what?",
    "+1 or -1?",
    "@home why?",
    '\'=quoted, "twice"\nand more',
    "\x1b[2J[bold]Why[/bold] <script>alert(1)</script>",
]


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_index_query_cluster(cli):
    assert cli("index", EXAMPLES / "questions.csv").stdout.startswith("30 added, 0 updated, 0 unchanged, 0 skipped.")
    [match] = cli.json("query", "why is the sky blue", "--top", 1)
    assert (match["id"], match["verdict"], match["metadata"]["votes"]) == ("27", "duplicate", "38")
    summary = cli("cluster")
    assert "21 of 30 questions are in 10 clusters" in summary.stdout
    assert summary.stderr == ""
    assert cli("cluster", "-o", "clusters.csv", "--changes", "changes.json").stdout == ""
    assert list(rows(Path("clusters.csv").read_text())[0])[:5] == [
        "cluster_id",
        "id",
        "canonical_id",
        "probability",
        "question",
    ]
    assert json.loads(Path("changes.json").read_text()) == []
    assert len(cli.json("changes", "--since", 0)) == 21
    assert cli.json("explain", 1) == cli.json("explain", "--cluster", 1) != []
    assert "Removed 1 question." in cli("remove", 1, 99).stdout
    assert cli.json("info")["questions"] == 29


def test_query_file_leaves_the_archive_as_it_is(cli, example):
    result = cli(
        "query",
        "--file",
        "-",
        "--top",
        2,
        "--format",
        "csv",
        stdin="id,title\na,What makes the sky so blue?\nb,\nc,Who was Nero?\n",
    )
    assert [(row["query_id"], row["rank"], row["id"]) for row in rows(result.stdout)] == [
        ("a", "1", "28"),
        ("a", "2", "27"),
    ]
    assert "row 3: its question is empty" in result.stderr
    assert len(example) == 30


def test_score_writes_kaggles_form_and_needs_no_index(cli):
    cli("score", EXAMPLES / "pairs.csv", "-o", "out.csv")
    assert Path("out.csv").read_text().startswith("test_id,is_duplicate\n0,0.")
    assert [float(row["is_duplicate"]) > 0.5 for row in rows(Path("out.csv").read_text())] == [
        True,
        False,
        False,
        True,
        False,
    ]
    assert cli.json("score", "-", stdin="question1,question2\nWhy?,why?\nWhy?,\n") == [
        {"id": "1", "is_duplicate": 1},
        {"id": "2", "is_duplicate": 0},
    ]
    assert not Path("indexes").exists()


def test_the_index_folder_comes_from_the_option_or_the_environment(cli, monkeypatch):
    cli("index", "-", "--index", "mine", stdin="Why is the sky blue?\n")
    monkeypatch.setenv("DUPSEARCH_INDEX", "mine")
    assert cli.json("info")["questions"] == 1


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["index", "missing.csv"], 2, "missing.csv: No such file"),
        (["index", "good.csv", "missing.csv"], 2, "Nothing was indexed"),
        (["index", "good.csv", "--text-column", "body"], 2, "no column 'body'"),
        (["index", "."], 2, "Cannot read ."),
        (["query", " "], 2, "empty"),
        (["query"], 2, "--file"),
        (["query", "why", "--index", "nowhere"], 3, "no index at nowhere"),
        (["cluster", "--index", "nowhere"], 3, "no index at nowhere"),
        (["query", "why", "--model", "."], 4, "not a dupsearch model"),
        (["score", "good.csv"], 2, "no column 'question1'"),
        (["query", "--file", "good.csv", "-o", "good.csv"], 2, "also an input"),
        (["cluster", "-o", "clusters.doc"], 2, "--format"),
        (["cluster", "-o", "nowhere/clusters.csv"], 5, "Cannot write nowhere"),
        (["explain", "99"], 2, "id 99"),
        (["remove", "\udce9"], 2, "not valid Unicode"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(cli, example, arguments, code, cause):
    Path("good.csv").write_text("id,question\n40,Is water wet?\n")
    before = example.info()
    [line] = cli(*arguments, code=code).stderr.splitlines()
    assert cause in line
    assert (example.info().questions, example.info().last_run) == (before.questions, None)
    assert sorted(os.listdir()) == ["good.csv", "indexes"]


def test_a_failed_run_leaves_the_old_output(cli, example):
    Path("clusters.csv").write_text("last night")
    cli("cluster", "-o", "clusters.csv", "--canonical-max", "nothing", code=2)
    assert Path("clusters.csv").read_text() == "last night"


def test_hostile_text_stays_text_everywhere(cli, archive):
    questions = {f"{kind}{row}": text for row, text in enumerate(HOSTILE) for kind in ("-", "=id")}
    archive.add(questions)
    for name in ("out.csv", "out.tsv", "out.json", "out.jsonl"):
        cli("cluster", "-o", name)
        assert {question.id: question.question for question in read_questions(name)} == questions
    written = rows(Path("out.csv").read_text())
    assert not any(row["question"].startswith(tuple("=+-@")) or row["id"].startswith("=") for row in written)
    assert "-1" in [row["id"] for row in written]
    assert "\\x1b[2J[bold]Why[/bold]" in cli("cluster", "--format", "table").stdout
    cli("report")
    assert "&lt;script&gt;" in Path("report.html").read_text()
    assert "<script" not in Path("report.html").read_text()


@given(st.text("'=+-@\t1.a", max_size=5))
def test_the_spreadsheet_escape_is_reversible(text):
    assert unescape_cell(escape_cell(text)) == text


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_gets_progress_and_a_table_of_plain_text():
    import pty

    def in_terminal(*arguments):
        ours, theirs = pty.openpty()
        environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
        subprocess.Popen([sys.executable, "-m", "dupsearch", *arguments], stdout=theirs, stderr=theirs, env=environment)
        os.close(theirs)
        shown = b""
        with pytest.raises((OSError, EOFError)), open(ours, "rb", buffering=0) as screen:
            while block := screen.read(4096):
                shown += block
            raise EOFError
        return shown.decode()

    Path("in.json").write_text(json.dumps([*chores(200).values(), HOSTILE[-1]]))
    progress = in_terminal("index", "in.json")
    assert all(part in progress for part in ("Embedding", "201/201", "/s", "0:00:00"))
    table = in_terminal("query", HOSTILE[-1])
    assert "[bold]Why[/bold]" in table
    assert "\x1b[2J" not in table


def test_a_closed_pipe_ends_quietly(example):
    child = subprocess.Popen(
        [sys.executable, "-m", "dupsearch", "cluster", "--format", "json", "--changes", "changes.csv"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    child.stdout.close()
    assert (child.stderr.read(), child.wait()) == (b"", 0)
    assert len(rows(Path("changes.csv").read_text())) == 21


def test_the_report_is_self_contained_and_shows_the_last_run(cli, example):
    cli("report")
    assert "No clusters yet" in Path("report.html").read_text()
    example.cluster()
    example.add({"31": "Why is the sky so blue?"})
    example.cluster()
    cli("report", "-o", "page.html")
    page = Path("page.html").read_text()
    assert all(
        part in page
        for part in ("38.7%", "Largest clusters", "Least certain clusters", "1 grown", "Why is the sky so blue?")
    )
    assert page.count("<svg") == 3
    assert not any(part in page for part in ("src=", "href=", "url(", "@import"))
