"""The forms in which Python callers may give questions."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from dupsearch.errors import InputError
from dupsearch.results import Question, Skipped

Addable = Question | Skipped | str | tuple[str | int, str]


def as_questions(given: Iterable[Addable] | Mapping[str, str]) -> Iterator[Question | Skipped]:
    items = given.items() if isinstance(given, Mapping) else [given] if isinstance(given, str) else given
    return (_as_question(item, row) for row, item in enumerate(items, 1))


def _as_question(item: Addable, row: int) -> Question | Skipped:
    match item:
        case Skipped():
            return item
        case Question(question=str(), id=str() | None):
            return item if item.row else replace(item, row=row)
        case str():
            return Question(item, row=row)
        case (str() | int() as question_id, str() as text):
            return Question(text, str(question_id), row=row)
    raise InputError(f"Item {row} is not a text, an (id, text) pair, or a Question with a text id: {repr(item)[:80]}")
