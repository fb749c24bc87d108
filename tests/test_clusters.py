import random

import pytest
from conftest import EXAMPLES, chores, groups, sets

from dupsearch import Archive, BusyError, InputError, Question, read_questions, score
from dupsearch.clustering.rules import NEIGHBOURS
from dupsearch.matching.matcher import Matcher

pytestmark = pytest.mark.usefixtures("each_database")

EXAMPLE_CLUSTERS = sets("1 2 3", "4 5", "6 7", "9 10", "12 13", "15 16", "18 19", "23 24", "25 26", "27 28")


def cluster_id(archive, question):
    return archive.cluster_of(question).id


def test_the_example_archive(example):
    summary = example.cluster()
    assert groups(example) == EXAMPLE_CLUSTERS
    assert (summary.clusters, summary.clustered, summary.duplicates, summary.changes) == (10, 21, 11, {"new": 10})


def test_evidence_leads_from_each_member_to_the_canonical_question(archive):
    archive.add(
        chores(30) | {"a": "How should I clean my car?", "b": "how do i clean my car?", "c": "Best way to clean my car"}
    )
    archive.cluster()
    members = {member.id: member for member in archive.cluster_of("0").members}
    assert len(members) == 5
    for member in members.values():
        for _ in members:
            if member.via_id:
                assert member.via_probability == pytest.approx(
                    score([(member.question, members[member.via_id].question)])[0]
                )
                assert member.via_probability >= 0.5
                member = members[member.via_id]
        assert member.id == archive.cluster_of("0").canonical_id


@pytest.mark.parametrize(
    "texts",
    [
        [
            f"Cheap flights {way}"
            for way in ("from London to Paris", "from Paris to London", "between London and Paris")
        ],
        [f"Who will win the {year} US presidential election?" for year in ("2016", "2020", "next")],
    ],
)
def test_a_vague_question_does_not_chain_two_different_ones(archive, texts):
    assert min(score([(texts[0], texts[2]), (texts[1], texts[2])])) > 0.5
    archive.add(enumerate(texts))
    archive.cluster()
    assert groups(archive) in (sets("0 2"), sets("1 2"))


def test_a_run_scores_only_pairs_with_a_new_question(example, monkeypatch):
    example.cluster()
    assert example.cluster().scored == 0
    scored, probabilities = [], Matcher.probabilities
    monkeypatch.setattr(
        Matcher,
        "probabilities",
        lambda self, a, b, c: scored.extend(zip(a, b, strict=True)) or probabilities(self, a, b, c),
    )
    new = {"31": "what is a black hole?", "32": "what exactly is a black hole?", "33": "why is the sky so blue?"}
    example.add(new)
    assert example.cluster().changes == {"new": 1, "grown": 1}
    assert scored
    assert all(set(pair) & set(new.values()) for pair in scored)
    assert sets("31 32", "27 28 33") <= groups(example)


def test_another_threshold_reuses_scores(example):
    first = example.cluster()
    assert example.cluster(threshold=0.95).clustered < first.clustered
    assert example.cluster(threshold=0.1).clustered > first.clustered
    assert example.cluster().scored == 0
    assert groups(example) == EXAMPLE_CLUSTERS
    assert example.cluster(full=True).scored == first.scored


def test_near_misses_count_what_a_lower_threshold_would_take(archive):
    texts = ["How do I reset my password?", "How do I change my password?"]
    [probability] = score([texts])
    archive.add(texts)
    assert archive.cluster(threshold=min(1, probability * 2)).near_misses == 2
    assert archive.cluster(threshold=probability / 2).near_misses == 0


def test_nightly_runs_end_where_a_full_run_in_any_order_does():
    rows = list(chores(120).items())
    with Archive.open("full") as full, Archive.open("shuffled") as shuffled, Archive.open("nightly") as nightly:
        full.add(rows)
        random.Random(0).shuffle(rows)
        shuffled.add(rows)
        nightly.add({"gone": "How should I clean my car?"})
        for start in range(0, 120, 30):
            nightly.add(rows[start : start + 30])
            nightly.cluster()
        nightly.remove("gone")
        for archive in (full, shuffled, nightly):
            archive.cluster()
        assert list(full.clusters()) == list(shuffled.clusters())
        assert groups(full) == groups(nightly)


def test_removing_a_bridge_splits_its_cluster(example):
    example.mark("27", "30", duplicate=True)
    example.mark("30", "1", duplicate=True)
    example.cluster()
    whole = cluster_id(example, "27")
    assert cluster_id(example, "2") == whole
    example.remove("30")
    assert example.cluster().changes == {"split": 2}
    assert cluster_id(example, "2") == whole != cluster_id(example, "27")


def test_the_larger_part_keeps_its_id_and_the_retired_one_leads_there(example):
    example.cluster()
    large, small = cluster_id(example, "1"), cluster_id(example, "27")
    example.mark("1", "27", duplicate=True)
    assert example.cluster().changes == {"merged": 1}
    assert cluster_id(example, "28") == example.find_cluster(small).id == large
    example.unmark("27", "1")
    example.cluster()
    assert cluster_id(example, "27") == 11
    example.remove("28")
    assert example.cluster().changes == {"dissolved": 1}
    assert example.find_cluster(11) is None


def test_a_site_that_applies_only_changes_stays_in_step(example):
    steps = [
        lambda: example.add({"31": "Why is the sky so blue?", "5": "Can dogs eat grapes?"}),
        lambda: example.mark("1", "9", duplicate=True),
        lambda: example.remove(["2", "18"]),
        lambda: example.unmark("1", "9"),
    ]
    site = {}
    for step in [lambda: None, *steps]:
        step()
        example.cluster()
        site |= {change.id: (change.cluster_id, change.canonical_id) for change in example.changes()}
        wanted = {
            member.id: (cluster.id, cluster.canonical_id)
            for cluster in example.clusters()
            for member in cluster.members
        }
        assert {question: place for question, place in site.items() if place[0]} == wanted
    assert {change.run for change in example.changes(since=3)} == {4, 5}


@pytest.mark.parametrize(
    ("choice", "wanted"),
    [
        ({}, "2"),
        ({"canonical_max": "Votes"}, "1"),
        ({"canonical_max": "created"}, "3"),
        ({"canonical_min": "votes"}, "3"),
    ],
)
def test_canonical_question(example, choice, wanted):
    example.cluster(**choice)
    cluster = example.cluster_of("1")
    assert cluster.canonical_id == cluster.members[0].id == wanted
    assert cluster.members[0].metadata.keys() == {"votes", "created"}


def test_canonical_column_takes_tracker_dates_and_names_what_it_cannot_order(archive):
    dates = {"1": "02/Feb/24 9:00 AM", "2": "30/Jan/24 17:20", "3": ""}
    archive.add(
        Question("Why is the sky blue?", key, {"Created": date, "day": "01/02/2024"}) for key, date in dates.items()
    )
    archive.cluster(canonical_min="created")
    assert archive.cluster_of("1").canonical_id == "2"
    with pytest.raises(InputError, match="01/02/2024"):
        archive.cluster(canonical_min="day")
    with pytest.raises(InputError, match="Created, day"):
        archive.cluster(canonical_min="votes")


@pytest.mark.parametrize(
    "change", [lambda archive: archive.remove("2"), lambda archive: archive.add({"2": "Can dogs eat grapes?"})]
)
def test_the_canonical_question_is_live_between_runs(example, change):
    example.cluster()
    change(example)
    matches = [match for match in example.query("How do I reset my password?") if match.cluster_id]
    assert [(match.id, match.canonical_id) for match in matches if match.verdict == "duplicate"] == [
        ("1", "3"),
        ("3", "3"),
    ]
    assert [member.probability for member in example.cluster_of("1").members] == [None, None]


def test_one_big_cluster_leaves_room_for_other_matches(archive):
    archive.add(
        {f"same-{n}": f"How do I reset my password{'?' * n}" for n in range(1, 25)}
        | {"other": "How do I change my username?", "near": "Why must I reset my password so often?"}
    )
    archive.cluster()
    matches = archive.query("How can I reset my password?")
    assert len(matches) == 5
    assert matches[0].canonical_question.startswith("How do I reset")
    assert "near" in [match.id for match in matches]


def test_template_variants_cost_a_few_pairs_each(archive):
    archive.add(f"Where is my order {number}?" for number in random.Random(0).sample(range(10**5, 10**6), 100))
    summary = archive.cluster()
    assert summary.scored <= 100 * NEIGHBOURS
    assert summary.clusters == 0


def test_an_overlapping_run_is_refused_and_other_writers_go_on(example):
    with example._database.sole_job(""), Archive.open() as other:
        with pytest.raises(BusyError, match="Another cluster run"):
            other.cluster()
        assert other.add(["Is water wet?"]).added == 1


@pytest.mark.parametrize("full", [False, True])
def test_an_interrupted_run_resumes(example, monkeypatch, full):
    with Archive.open("undisturbed") as undisturbed:
        undisturbed.add(read_questions(EXAMPLES / "questions.csv"))
        total = undisturbed.cluster().scored
    done, probabilities = [], Matcher.probabilities

    def first_call_only(self, first, second, cosine):
        if done:
            raise KeyboardInterrupt
        done.extend(first)
        return probabilities(self, first, second, cosine)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Matcher, "probabilities", first_call_only)
        example.cluster(full=full)
    assert example.cluster(full=full).scored == total - len(done)
    assert groups(example) == EXAMPLE_CLUSTERS


def test_variants_that_the_encoder_cannot_tell_apart_do_not_crowd_out_a_match(archive):
    faces = [chr(0x1F600 + place) for place in range(20)]
    archive.add({f"a{face}": f"What does the {face} emoji mean?" for face in faces})
    archive.add({f"b{face}": f"What is the meaning of the {face} emoji?" for face in faces})
    archive.cluster()
    assert groups(archive) == sets(*(f"a{face} b{face}" for face in faces))
