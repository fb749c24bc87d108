import csv
import gzip
import io
import json
import zipfile
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dupsearch import InputError, Question, Skipped, limits, read_questions
from dupsearch.reading.pairs import read_pairs

ROWS = [("007", "Où est le café, s’il vous plaît?"), ("12", "NA"), ("13", 'Is "C#" good;\nor null?')]
RECORDS = [{"id": key, "question": text} for key, text in ROWS]


def read(name, content, **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_questions(name, **options))


def pairs(name, content, **options):
    return [(item.id, item.question.strip()) for item in read(name, content, **options) if isinstance(item, Question)]


def delimited(rows=ROWS, header=("id", "question"), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows([header, *rows])
    return text.getvalue()


def workbook(*sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def parquet(records):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), file := io.BytesIO())
    return file.getvalue()


SAVED = {
    "clean.csv": delimited(),
    "bom.csv": delimited().encode("utf-8-sig"),
    "wide.csv": delimited().encode("utf-16"),
    "wide-without-bom.csv": delimited().encode("utf-16-le"),
    "windows.csv": delimited().replace("\n", "\r\n").encode("cp1252"),
    "mac.csv": delimited().replace("\n", "\r"),
    "semicolons.csv": "sep=;\n" + delimited(delimiter=";"),
    "title.csv": "Summary\nExported today, by hand\n\n" + delimited() + ",\n\n",
    "shouting.csv": delimited(header=(" Question_ID", "QUESTION TEXT ")),
    "tabs.tsv": delimited(delimiter="\t"),
    "excel-unicode.txt": delimited(delimiter="\t").encode("utf-16"),
    "packed.csv.gz": gzip.compress(delimited().encode()),
    "array.json": json.dumps(RECORDS, indent=2),
    "powershell.json": json.dumps(RECORDS).encode("utf-16"),
    "wrapped.json": json.dumps({"tickets": RECORDS, "count": 3}),
    "lines.jsonl": "\n".join(map(json.dumps, RECORDS)),
    "no-extension": json.dumps(RECORDS),
    "table.parquet": parquet(RECORDS),
    "sheet.xlsx": workbook([["Our questions"], [], ["ID", "Question"], ROWS[0], [12, "NA"], [], ROWS[2]]),
    "sheets.xlsx": workbook([["id", "question"], *ROWS[:2]], [["Some notes"]], [["id", "title"], ROWS[2]]),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(name):
    assert pairs(name, SAVED[name]) == ROWS


def test_a_code_page_is_noticed_far_into_a_file():
    rows = [(str(number), "Why is the sky blue?") for number in range(60_000)] + ROWS[:1]
    assert pairs("late.csv", delimited(rows).encode("cp1252"))[-1] == ROWS[0]


def test_encoding_can_be_named():
    assert pairs("polish.csv", "question\nGdzie jest Łódź?".encode("cp1250"), encoding="cp1250") == [
        (None, "Gdzie jest Łódź?")
    ]


@pytest.mark.parametrize(
    ("name", "header"),
    [("a.csv", "question\n"), ("a.csv", "Frage\n"), ("a.csv", ""), ("a.txt", ""), ("a.txt", "Question\n")],
)
def test_one_column_keeps_commas_and_stray_quotes(name, header):
    lines = ["Red, green, or blue?", '"Hello" means what?', '"Unclosed; so what', "# of cats | dogs?"]
    assert pairs(name, header + "\n".join(lines)) == [(None, line) for line in lines]


def test_a_line_of_plain_text_is_never_taken_for_a_header():
    lines = ["Which is better, text, or calls?", "Summary", "Why?"]
    assert pairs("a.txt", "\n".join(lines)) == [(None, line) for line in lines]


EXPORTS = {
    "jira.csv": (
        "Summary,Issue key,Issue id,Labels,Labels,Description\nIt fails,APP-1,9001,ui,bug,Badly\n",
        "APP-1",
        "Badly",
        {"Issue id": "9001", "Labels": ["ui", "bug"]},
    ),
    "bugzilla.csv": ('"Bug ID","Product","Summary"\n5,"App","It fails"\n', "5", "", {"Product": "App"}),
    "zendesk.csv": ("Summation column,Id,Subject\n1,5,It fails\n", "5", "", {"Summation column": "1"}),
    "gh.json": (
        json.dumps([{"id": "I_kw", "number": 5, "title": "It fails", "body": "Badly", "labels": [{"name": "ui"}]}]),
        "5",
        "Badly",
        {"id": "I_kw", "labels": [{"name": "ui"}]},
    ),
    "Posts.xml": (
        '\ufeff<?xml version="1.0" encoding="utf-8"?>\n<!-- licence -->\n<posts>\n'
        '<row Id="6" PostTypeId="2" Body="An answer" />\n'
        '<row Id="5" PostTypeId="1" Score="3" Title="It fails" '
        'Body="&lt;p&gt;a &amp;lt; b&#x0E;&lt;/p&gt;" />\n</posts>',
        "5",
        "a < b",
        {"Score": "3"},
    ),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_exports_need_no_options(name):
    content, *wanted = EXPORTS[name]
    [found] = read(name, content)
    assert [found.question, found.id, found.body, found.metadata] == ["It fails", *wanted]


@pytest.mark.parametrize("name", ["kaggle.csv", "original.tsv", "glue.tsv"])
def test_a_quora_pairs_file_is_an_archive_too(name):
    header = ["id", "qid1", "qid2", "question1", "question2", "is_duplicate"]
    rows = [["0", "1", "2", '"Why, though?', "n/a", "0"], ["1", "3", "1", 'Is it 5"', '"Why, though?', "1"]]
    content = delimited(rows, header, delimiter="," if name == "kaggle.csv" else "\t")
    if name == "glue.tsv":
        content = "\n".join(map("\t".join, [header, *rows, ["2", "4"], []]))
    assert pairs(name, content) == [("1", '"Why, though?'), ("2", "n/a"), ("3", 'Is it 5"')]
    assert [isinstance(item, Skipped) for item in read_pairs(name)[1]] == [False, False, True][
        : 2 + (name == "glue.tsv")
    ]


def test_rows_add_up_and_each_skipped_one_is_named(cli):
    Path("a.csv").write_text("id,question\n1,Why?\n2,\n\n3,Red, or blue?\n1,Why?\n")
    result = cli("index", "a.csv")
    assert result.stdout.startswith("1 added, 0 updated, 0 unchanged, 3 skipped")
    assert result.stderr.splitlines() == [
        "Skipped a.csv row 3: its question is empty.",
        "Skipped a.csv row 5: it has 3 fields and the header has 2.",
        "Skipped a.csv row 6: it repeats an earlier row.",
    ]


def far_cell():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["XFD1000000"] = "question", "far"
    book.save(file)
    return file.getvalue()


def zip_bomb():
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as package:
        package.writestr("xl/sharedStrings.xml", b" " * 2 * limits.FREE_BYTES)
    return file.getvalue()


REFUSED = {
    "empty.csv": (lambda: "\n", "is empty"),
    "empty.json": (lambda: "", "is empty"),
    "unknown.csv": (lambda: "key,problem\n1,Why?\n", "Its columns are: key, problem"),
    "twice.csv": (lambda: "id,Question,question\n1,a,b\n", "2 columns named 'question'"),
    "cut.csv": (lambda: 'id,question\n1,Why?\n2,"How do', "line 3 opens a quote"),
    "stump.csv": (lambda: "id,question,votes\n1,Why?,3\n2,How do I canc", "cut off: line 3"),
    "mixed.csv": (lambda: "question\nWhat is a café crème?\n".encode() + b"It\x92s what?", "not all utf-8"),
    "cut.json": (lambda: '[{"title": "Why?"},\n{"title": "How', "line 2 is not valid JSON"),
    "unclosed.json": (lambda: '[{"title": "Why?"},', "not valid JSON"),
    "bad.jsonl": (lambda: '{"title": "Why?"}\n{oops}\n{"title": "How?"}\n', "line 2 is not valid JSON"),
    "cut.csv.gz": (lambda: gzip.compress(delimited().encode())[:-12], "Cannot read"),
    "cut.xlsx": (lambda: SAVED["sheet.xlsx"][:500], "not a readable xlsx"),
    "cut.parquet": (lambda: SAVED["table.parquet"][:200], "not a readable Parquet"),
    "cut.xml": (lambda: '<posts><row Id="1" PostTypeId="1" Title="Why?" />', "not valid XML"),
    "old.xls": (lambda: b"\xd0\xcf\x11\xe0", "save it as CSV"),
    "field.csv": (lambda: "id,question\n1," + "a" * (limits.FIELD_CHARACTERS + 1), "limit of 2,000,000"),
    "line.txt": (lambda: "a" * (limits.RECORD_CHARACTERS + 1), "limit of 32,000,000"),
    "deep.json": (lambda: "[" * 100_000, "nested past the limit"),
    "nested.json": (lambda: '{"title": "Why?", "a": ' + "[" * 150 + "]" * 150 + "}", "nested past the limit"),
    "entities.xml": (lambda: '<!DOCTYPE posts [<!ENTITY a "b">]><posts/>', "DOCTYPE"),
    "bomb.csv.gz": (lambda: gzip.compress(b"\n" * 2 * limits.FREE_BYTES), "unpacks to over"),
    "bomb.xlsx": (zip_bomb, "unpacks to over"),
    "sparse.xlsx": (far_cell, "1,000,000 by 16,384 cells"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_broken_or_oversized_file_is_refused_with_its_cause(archive, name):
    make, cause = REFUSED[name]
    content = make()
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(InputError, match=cause):
        archive.add(read_questions(name))
    assert len(archive) == 0


def test_json_values_may_straddle_the_readers_blocks():
    records = [{"id": number, "title": f"Why {'é' * 200}?", "open": True, "score": -1.5e3} for number in range(3000)]
    assert len(read("large.json", json.dumps(records, indent=1))) == 3000


@given(
    st.lists(st.text('ab ,;\t"\n#é😀', min_size=1).map(str.strip).filter(bool), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
)
def test_any_text_survives_a_csv_file(texts, delimiter):
    rows = [(str(number), text) for number, text in enumerate(texts)]
    assert pairs("any.csv", delimited(rows, delimiter=delimiter)) == rows


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "Why is it so?\nIs it cheap, or not?\nShould I call, text, or email us?\n"),
        ("a.txt", "Subject, verb and object order in German\nRed, or blue\n"),
    ],
)
def test_a_question_that_holds_a_column_name_is_no_header(name, content):
    assert [text for _, text in pairs(name, content)] == content.splitlines()


def test_a_data_row_that_holds_a_column_name_is_no_header():
    with pytest.raises(InputError, match="Its columns are: id, type, problem"):
        read("a.csv", "id,type,problem\n1,Bug,It crashes\n2,Question,Reset a password\n3,Bug,It hangs\n")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "Summary\nquestion,votes\n'=' or '=='?,3\n"),
        ("a.json", json.dumps({"title": "Export", "rows": [{"question": "'=' or '=='?"}]})),
        ("a.xlsx", workbook([["Summary"], ["Total tickets"]], [["question", "votes"], ["'=' or '=='?", 3]])),
        ("a.parquet", parquet([{"question": b"'=' or '=='?"}])),
    ],
    ids=["title", "wrapper", "cover sheet", "bytes"],
)
def test_the_table_is_found_and_its_text_left_alone(name, content):
    assert pairs(name, content) == [(None, "'=' or '=='?")]


def test_a_stray_quote_in_a_tsv_swallows_no_rows():
    assert len(pairs("a.tsv", 'id\tquestion\n1\t"Hello\n2\tWhy?\n3\tIs it 15"\n')) == 3


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Voilà, à la carte é bom", "cp1252"),
        ("It’s £5 – why?", "cp1252"),
        ("Как сбросить пароль от почты?", "cp1251"),
        ("😀😡 ©®™ → ∑∞ ???", "utf-8"),
    ],
)
def test_encodings_are_told_apart(text, encoding):
    assert pairs("a.txt", text.encode(encoding)) == [(None, text)]


def test_metadata_from_parquet_is_valid_json(archive):
    columns = {"title": ["Why?"], "votes": [float("nan")], "made": pyarrow.array([1_000_000_001], "timestamp[ns]")}
    pyarrow.parquet.write_table(pyarrow.table(columns), "a.parquet")
    archive.add(read_questions("a.parquet"))
    assert archive.query("Why?")[0].metadata == {"votes": None, "made": "1970-01-01 00:00:01"}


def test_two_files_without_ids_keep_their_own_questions(cli):
    for name, url in (("a.csv", "/a"), ("b.csv", "/b"), ("a.csv", "/moved"), ("b.csv", "/b")):
        Path(name).write_text(f"question,url\nWhy is the sky blue?,{url}\n")
        cli("index", name)
    assert cli.json("index", "a.csv", "b.csv", "--sync")["unchanged"] == 2
    assert {match["metadata"]["url"] for match in cli.json("query", "Why is the sky blue?")} == {"/moved", "/b"}


def test_a_sync_removes_a_post_that_was_deleted(archive):
    rows = "".join(f'<row Id="{row}" PostTypeId="1" Title="Why {row}?" />' for row in range(3))
    archive.add(read("Posts.xml", f"<posts>{rows}</posts>"))
    deleted = rows.replace('Id="2"', 'Id="2" DeletionDate="2024-01-01"')
    assert archive.add(read("Posts.xml", f"<posts>{deleted}</posts>"), sync=True).removed == 1
