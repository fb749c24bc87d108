"""Which question of a cluster is its canonical one."""

import json
import math
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from sqlalchemy import Connection

from dupsearch.errors import InputError
from dupsearch.reading.table import cell_text, name_key
from dupsearch.store.questions import stream_questions

_TRACKER_DATES = ("%d/%b/%y %I:%M %p", "%d/%b/%y %H:%M", "%d/%b/%Y %I:%M %p", "%d/%b/%Y %H:%M")  # Jira's


def column_ranks(sql: Connection, lowest: str | None, highest: str | None) -> dict[str, float]:
    """Each question's rank by a metadata column, the best lowest. A question with an empty cell has none."""
    column = lowest or highest
    if lowest and highest:
        raise InputError("Choose the canonical question by the lowest value of a column or by the highest, not both.")
    if column is None:
        return {}
    ranks: dict[str, float] = {}
    names: dict[str, None] = {}
    wanted = name_key(column)
    for question in stream_questions(sql):
        for name, value in json.loads(question.metadata).items():
            names[name] = None
            if name_key(name) == wanted and (text := cell_text(value).strip()):
                if (number := _as_number(text)) is None:
                    raise InputError(
                        f"The {name} of question {question.id} is {text[:60]!r}, "
                        "which is not a number or a date like 2024-12-31."
                    )
                ranks[question.id] = number if lowest else -number
    if not ranks:
        raise InputError(
            f"No question has a value in the column {column!r}. The columns kept are: {', '.join(names) or 'none'}."
        )
    return ranks


def id_order(question_id: str) -> tuple[int, str]:
    """Puts 9 before 10."""
    return len(question_id), question_id


def _as_number(text: str) -> float | None:
    readers: list[Callable[[str], float | datetime]] = [float, datetime.fromisoformat]
    readers += [lambda text, form=form: datetime.strptime(text, form) for form in _TRACKER_DATES]
    for read in readers:
        with suppress(ValueError):
            value = read(text)
            if isinstance(value, datetime):
                return value.replace(tzinfo=value.tzinfo or UTC).timestamp()
            return value if math.isfinite(value) else None
    return None
