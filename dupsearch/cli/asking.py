"""The one text, or the file of them, that `query` and `screen` take."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from dupsearch.cli.terminal import note_skipped, without_skipped
from dupsearch.errors import InputError
from dupsearch.normalise import is_blank
from dupsearch.reading.questions import read_questions
from dupsearch.results import Question, Skipped


def asked_questions(command: str, text: str | None, file: str | None, columns: Mapping[str, Any]) -> list[Question]:
    """A question without an id gets its place, counted from 1."""
    if (text is None) == (file is None):
        raise InputError(
            f'Give either one question in quotes, as in: dupsearch {command} "forgot my password", or --file FILE.'
        )
    if file is None:
        if is_blank(text or ""):
            raise InputError("The question is empty.")
        return [Question(text or "", "1")]
    rows = enumerate(read_questions(file, **columns), 1)
    questions: list[Question] = without_skipped(replace(row, id=row.id or str(place)) for place, row in rows)
    note_skipped(Skipped(q.source, q.row, "its question is empty") for q in questions if is_blank(q.question))
    return [question for question in questions if not is_blank(question.question)]
