"""Any run of commands agrees with a dictionary of questions and a list of marks."""

import itertools
from tempfile import TemporaryDirectory

import pytest
from conftest import groups
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from dupsearch import Archive, InputError

pytestmark = pytest.mark.usefixtures("each_database")

TOPICS = {
    "Why is the sky blue?": "sky",
    "why is the  sky blue?": "sky",
    "Why is the sky so blue?": "sky",
    "How do I boil an egg?": "egg",
    "How can I boil an egg?": "egg",
    "What is a black hole?": "hole",
}
IDS = "abcdef"
ids, texts = st.sampled_from(IDS), st.sampled_from(list(TOPICS))


def connected(items, links):
    parts = {item: frozenset([item]) for item in items}
    for first, second in links:
        parts |= dict.fromkeys(joined := parts[first] | parts[second], joined)
    return parts


class ArchiveMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = TemporaryDirectory()
        self.archive = Archive.open(self.folder.name)
        self.questions, self.marks = {}, {}

    def teardown(self):
        self.archive.close()
        self.folder.cleanup()

    @initialize(rows=st.dictionaries(ids, texts, min_size=3))
    def fill(self, rows):
        self.archive.add(rows)
        self.questions |= rows

    @rule(question=ids, text=texts)
    def add_or_edit(self, question, text):
        summary = self.archive.add({question: text})
        assert (summary.added, summary.unchanged) == (
            question not in self.questions,
            self.questions.get(question) == text,
        )
        self.questions[question] = text

    @rule(question=ids)
    def remove(self, question):
        assert self.archive.remove(question) == (self.questions.pop(question, None) is not None)
        self.marks = {pair: verdict for pair, verdict in self.marks.items() if question not in pair}

    @precondition(lambda self: len(self.questions) > 1)
    @rule(data=st.data(), duplicate=st.booleans())
    def mark(self, data, duplicate):
        pair = data.draw(st.sampled_from(list(itertools.combinations(sorted(self.questions), 2))))
        marks = self.marks | {pair: duplicate}
        parts = connected(self.questions, [pair for pair in marks if marks[pair]])
        if self.marks.get(pair, duplicate) != duplicate or any(
            parts[a] == parts[b] for a, b in marks if not marks[a, b]
        ):
            with pytest.raises(InputError):
                self.archive.mark(*pair, duplicate=duplicate)
        else:
            self.archive.mark(*pair, duplicate=duplicate)
            self.marks = marks

    @rule()
    def reopen(self):
        self.archive.close()
        self.archive = Archive.open(self.folder.name)

    @rule(full=st.booleans())
    def cluster(self, full):
        self.archive.cluster(full=full)
        found = groups(self.archive)
        alike = [
            (a, b)
            for a, b in itertools.combinations(self.questions, 2)
            if TOPICS[self.questions[a]] == TOPICS[self.questions[b]]
        ]
        possible = set(connected(self.questions, alike + [pair for pair in self.marks if self.marks[pair]]).values())
        assert all(any(group <= part for part in possible) for group in found)
        assert all(any(set(pair) <= group for group in found) == verdict for pair, verdict in self.marks.items())
        assert {
            part for part in possible if len(part) > 1 and not any(set(pair) <= part for pair in self.marks)
        } <= found

    @rule(text=texts)
    def query(self, text):
        found = {match.id for match in self.archive.query(text, top=10) if match.verdict == "duplicate"}
        assert found == {question for question, stored in self.questions.items() if TOPICS[stored] == TOPICS[text]}

    @invariant()
    def holds_the_same(self):
        assert self.archive.get(IDS) == self.questions
        assert {(mark.first, mark.second): mark.duplicate for mark in self.archive.marks()} == self.marks
        assert all(cluster.canonical_id in self.questions for cluster in self.archive.clusters())


def test_any_run_of_commands():
    run_state_machine_as_test(ArchiveMachine, settings=settings(max_examples=25, stateful_step_count=20))
