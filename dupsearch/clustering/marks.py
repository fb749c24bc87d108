"""Refuses a mark that contradicts earlier ones."""

from collections import defaultdict
from collections.abc import Iterable

from dupsearch.errors import InputError
from dupsearch.results import Mark


class Rulings:
    """Duplicate marks are transitive: if A is B and B is C, then A cannot be marked different from C."""

    def __init__(self, marks: Iterable[Mark]) -> None:
        self._marks: defaultdict[tuple[str, bool], dict[str, Mark]] = defaultdict(dict)
        for mark in marks:
            self._record(mark)

    def add(self, mark: Mark) -> bool:
        """Return whether the mark is new."""
        if mark.first == mark.second:
            raise InputError(f"A mark needs two questions, but both ids are {mark.first}.")
        if mark.second in self._marks[mark.first, mark.duplicate]:
            return False
        if causes := self._contradiction(mark):
            listed = "; ".join(map(_describe, causes))
            raise InputError(
                f"'{_describe(mark)}' contradicts these marks: {listed}. Take one back with: dupsearch mark undo ID ID"
            )
        self._record(mark)
        return True

    def settle(self, first: str, second: str) -> bool:
        """Whether the marks already decide this pair, directly or through others."""
        return any(self._contradiction(Mark(first, second, duplicate)) for duplicate in (True, False))

    def _record(self, mark: Mark) -> None:
        self._marks[mark.first, mark.duplicate][mark.second] = mark
        self._marks[mark.second, mark.duplicate][mark.first] = mark

    def _contradiction(self, mark: Mark) -> list[Mark]:
        left = self._duplicates_of(mark.first)
        if mark.second in left:
            return [] if mark.duplicate else _path(left, mark.second)
        if mark.duplicate:
            right = self._duplicates_of(mark.second)
            for question in left:
                for other, different in self._marks[question, False].items():
                    if other in right:
                        return [*_path(left, question), different, *_path(right, other)]
        return []

    def _duplicates_of(self, start: str) -> dict[str, Mark | None]:
        """Every question that marks tie to `start`, with the mark that reaches it."""
        reached: dict[str, Mark | None] = {start: None}
        queue = [start]
        for question in queue:
            for other, mark in self._marks[question, True].items():
                if other not in reached:
                    reached[other] = mark
                    queue.append(other)
        return reached


def _path(reached: dict[str, Mark | None], question: str) -> list[Mark]:
    marks = []
    while mark := reached[question]:
        marks.append(mark)
        question = mark.first if mark.second == question else mark.second
    return marks[::-1]


def _describe(mark: Mark) -> str:
    return f"{'duplicate' if mark.duplicate else 'different'} {mark.first} {mark.second}"
