from pathlib import Path

import pytest
from conftest import chores, groups, sets

from dupsearch import Archive, InputError, Question, score
from dupsearch.runtime.networks import Networks

pytestmark = pytest.mark.usefixtures("each_database")


def counts(summary):
    return summary.added, summary.updated, summary.unchanged, summary.removed, len(summary.skipped)


def test_query_ranks_duplicates_first_and_leaves_out_the_unrelated(example):
    matches = example.query("I forgot my password")
    assert {match.id for match in matches if match.verdict == "duplicate"} == {"1", "2", "3"}
    assert [match.probability for match in matches] == sorted((match.probability for match in matches), reverse=True)
    assert example.query("Who painted the Mona Lisa?") == []


def test_every_command_gives_a_pair_one_probability(example):
    example.cluster()
    for cluster in example.clusters():
        canonical, member = cluster.members[0], cluster.members[-1]
        queried = next(match for match in example.query(canonical.question) if match.id == member.id)
        assert (
            member.probability
            == queried.probability
            == pytest.approx(score([(member.question, canonical.question)])[0])
        )


def test_indexing_again_updates_by_id_and_embeds_only_new_texts(archive, monkeypatch):
    archive.add({"1": "Why is the sky blue?", "2": "How do I boil an egg?"})
    embedded, embed = [], Networks.embed
    monkeypatch.setattr(Networks, "embed", lambda self, texts: embedded.extend(texts) or embed(self, texts))
    summary = archive.add(
        {"1": "Why is the sky blue?", "2": "How do I fry an egg?", "3": "WHY is the sky blue?", "4": " "}
    )
    assert counts(summary) == (1, 1, 1, 0, 1)
    assert embedded == ["how do i fry an egg?"]


@pytest.mark.parametrize("each_database", ["sqlite"], indirect=True)
def test_a_removed_or_edited_text_is_gone_from_results_and_from_disk(archive):
    archive.add(
        {"1": "Is xylophone42 my secret password?", "2": "Where does zanzibar77 live?", "3": "Why is the sky blue?"}
    )
    archive.cluster()
    archive.add({"2": "How do I boil an egg?"})
    assert archive.remove(["1", "nobody"]) == 1
    assert archive.query("Is xylophone42 my secret password?") == archive.query("Where does zanzibar77 live?") == []
    stored = b"".join(path.read_bytes() for path in Path("indexes/default").iterdir())
    assert b"sky blue" in stored
    assert b"xylophone42" not in stored
    assert b"zanzibar77" not in stored


@pytest.mark.parametrize(
    ("texts", "wanted"),
    [
        ([], sets()),
        (["Why is the sky blue?"], sets()),
        (["Why is the sky blue?"] * 3, sets("0 1 2")),
        (["Why is the sky blue?"] * 40, {frozenset(map(str, range(40)))}),
        (["Why is the sky blue?", "whyisthe skyblue ?", "What makes the sky blue?"], sets("0 1 2")),
        (["Why is the sky blue?", "How do I boil an egg?", "😀"], sets()),
    ],
)
def test_tiny_archives(archive, texts, wanted):
    archive.add(enumerate(texts))
    assert archive.cluster().clustered == sum(map(len, wanted))
    assert groups(archive) == wanted
    assert bool(archive.query("whyistheskyblue?")) == bool(texts)
    assert archive.info().questions == len(texts)
    assert "<h1>" in archive.report()


def test_questions_without_ids_get_lasting_ones(archive):
    texts = ["Why is the sky blue?", "How do I boil an egg?", "Why is the sky blue?"]
    assert counts(archive.add(texts)) == (3, 0, 0, 0, 0)
    assert counts(archive.add(["Is water wet?", *texts[::-1]])) == (1, 0, 3, 0, 0)


def test_one_id_with_two_texts_is_refused_whole(archive):
    with pytest.raises(InputError, match=r"id 7 has two texts, in input row 1 and input row 3"):
        archive.add([(7, "Why is the sky blue?"), (8, "Is water wet?"), (7, "How do I boil an egg?")])
    assert len(archive) == 0


def test_ids_reused_for_unrelated_questions_are_refused(example):
    other_site = {"1": "Who won the war of 1812?", "2": "Can dogs eat grapes?", "3": "What is a black hole?"}
    with pytest.raises(InputError, match="--id-prefix"):
        example.add(other_site)
    assert counts(example.add(other_site, id_prefix="b-")) == (3, 0, 0, 0, 0)
    assert counts(example.add({key: f"{text} Thanks." for key, text in example.get("123").items()})) == (0, 3, 0, 0, 0)
    assert counts(example.add(other_site, force=True)) == (0, 3, 0, 0, 0)


def test_sync_removes_what_is_absent_but_not_skipped_rows_or_other_prefixes(archive):
    archive.add(chores(6))
    archive.add(chores(2), id_prefix="b-")
    assert counts(archive.add(chores(4) | {"4": ""}, sync=True)) == (0, 0, 4, 1, 1)
    assert set(archive.get(["4", "5", "b-0"])) == {"4", "b-0"}
    with pytest.raises(InputError, match="remove 4 of 5"):
        archive.add(chores(1), sync=True)
    assert archive.add(chores(1), sync=True, force=True).removed == 4


def test_an_archive_in_another_script_is_told_which_model_to_use(archive):
    summary = archive.add(["چگونه وزن کم کنم؟", "بهترین کتاب کدام است؟", "Why is the sky blue?"])
    assert "model import multilingual" in summary.notes[0]
    assert summary.notes[0] in archive.info().notes
    assert [match.question for match in archive.query("چگونه وزن کم کنم")] == ["چگونه وزن کم کنم؟"]


def test_a_shared_template_does_not_make_reports_duplicates(archive):
    template = (
        "Thank you for taking the time to report a problem. Please search the open issues before you file a new one. "
    )
    reports = [
        ("The export button does nothing in Safari", template),
        ("The import button does nothing in Firefox", template),
        ("Bug report", template + "The app crashes when I rotate my phone."),
        ("Bug report", template + "Invoices show the wrong tax rate for Germany."),
        ("Bug report", template + "The app crashes whenever the phone is rotated."),
        ("The export button does nothing on Safari", "I click it and no file arrives."),
    ]
    archive.add(Question(title, str(row), body=body) for row, (title, body) in enumerate(reports))
    archive.cluster()
    assert groups(archive) == sets("0 5", "2 4")
    [best, *_] = archive.query("Export button does nothing in Safari")
    assert best.probability == pytest.approx(score([("Export button does nothing in Safari", best.question)])[0])


def test_a_body_helps_to_find_a_report(archive):
    body = "The upload of large video files times out after a minute."
    archive.add(
        [Question("It fails with big videos", "with", body=body), Question("It fails with big videos", "without")]
    )
    assert [match.id for match in archive.query("Timeout when uploading")] == ["with"]


def test_an_index_remembers_its_model(other_model):
    with Archive.open(model=other_model) as archive:
        archive.add(["Why is the sky blue?"])
    with Archive.open() as archive:
        assert archive.info().model == "other"


@pytest.mark.parametrize("item", [None, 3.5, ("1", None), Question("Why?", 1)])
def test_an_item_of_the_wrong_type_is_named(archive, item):
    with pytest.raises(InputError, match="Item 2"):
        archive.add(["Why is the sky blue?", item])
