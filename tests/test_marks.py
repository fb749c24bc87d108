import json
import shutil

import pytest
from conftest import groups, sets

from dupsearch import Archive, InputError, Mark
from dupsearch.runtime.folder import BUNDLED

pytestmark = pytest.mark.usefixtures("each_database")


def test_marks_overrule_the_model_in_every_run_and_under_another_model(example, tmp_path):
    example.mark("1", "2", duplicate=False)
    example.mark("29", "30", duplicate=True)
    settings = json.loads((shutil.copytree(BUNDLED, tmp_path / "looser") / "model.json").read_text())
    settings["blend"]["bias"] += 1
    (tmp_path / "looser" / "model.json").write_text(json.dumps(settings))
    with Archive.open(model="looser") as looser:
        for archive, full in ((example, False), (example, True), (looser, False)):
            assert archive.cluster(full=full).scored > 0
            assert frozenset({"29", "30"}) in groups(archive)
            assert not any({"1", "2"} <= group for group in groups(archive))
    marked = example.cluster_of("30").members[1]
    assert (marked.via_probability, marked.probability < 0.1) == (None, True)


def test_two_ids_with_one_text_can_be_marked_different(archive):
    archive.add(dict.fromkeys("abcd", "Why is the sky blue?"))
    archive.mark("a", "b", duplicate=False)
    archive.mark("b", "c", duplicate=True)
    archive.cluster()
    assert groups(archive) == sets("a d", "b c")


def test_a_contradiction_is_refused_with_the_marks_that_cause_it(example):
    example.add_marks([Mark("1", "4", True), Mark("4", "6", True), Mark("6", "9", False), Mark("9", "12", True)])
    with pytest.raises(InputError, match="marks: duplicate 1 4; duplicate 4 6\\."):
        example.mark("1", "6", duplicate=False)
    with pytest.raises(InputError, match="marks: duplicate 1 4; duplicate 4 6; different 6 9; duplicate 12 9\\."):
        example.add_marks([Mark("20", "21", True), Mark("1", "12", True)])
    assert len(example.marks()) == 4
    example.unmark("9", "6")
    example.mark("1", "12", duplicate=True)


@pytest.mark.parametrize(("ids", "message"), [(("1", "1"), "two questions"), (("1", "99"), "id 99")])
def test_a_mark_needs_two_known_questions(example, ids, message):
    with pytest.raises(InputError, match=message):
        example.mark(*ids, duplicate=True)


def test_marks_export_as_labels_and_import_again(example, cli):
    cli("mark", "duplicate", 29, 30)
    cli("mark", "different", 1, 2)
    marks = example.marks()
    cli("mark", "export", "-o", "labels.csv")
    assert [row["is_duplicate"] > 0.5 for row in cli.json("score", "labels.csv")] == [True, False]
    cli("mark", "undo", 2, 1)
    assert len(cli.json("mark", "list")) == 1
    assert "1 new mark." in cli("mark", "import", "labels.csv").stdout
    assert example.marks() == marks
    assert "no mark" in cli("mark", "undo", 5, 6, code=2).stderr
