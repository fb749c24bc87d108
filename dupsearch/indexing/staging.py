"""Holds a whole input on disk while it is checked, so that a bad input changes nothing."""

import hashlib
import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dupsearch import limits
from dupsearch.batching import batched
from dupsearch.errors import InputError
from dupsearch.normalise import body_opening, is_blank
from dupsearch.progress import Advance
from dupsearch.results import Question, Skipped
from dupsearch.store.questions import encode_metadata

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Staged(NamedTuple):
    id: str
    question: str
    body: str
    metadata: str
    source: str
    row: int


class Staging:
    def __init__(self, id_prefix: str) -> None:
        self._sql = sqlite3.connect("")  # a temporary file that SQLite deletes, even after a crash
        self._sql.execute("CREATE TABLE staged (id TEXT PRIMARY KEY, question, body, metadata, source, row)")
        self._id_prefix = id_prefix
        self._repeats: Counter[int] = Counter()
        self.skipped: list[Skipped] = []
        self.size = 0

    def close(self) -> None:
        self._sql.close()

    def take(self, items: Iterable[Question | Skipped], advance: Advance) -> None:
        for batch in batched(items, 256):
            for item in batch:
                if isinstance(item, Skipped):
                    self._skip(item, item.reason)
                else:
                    self._take(item)
            advance(len(batch))

    def rows(self) -> Iterator[Staged]:
        return map(Staged._make, self._sql.execute("SELECT * FROM staged ORDER BY rowid"))

    def holds(self, question_id: str) -> bool:
        return self._sql.execute("SELECT 1 FROM staged WHERE id = ?", (question_id,)).fetchone() is not None

    def _skip(self, item: Question | Skipped, reason: str) -> None:
        question_id = _clean(item.id or "")
        self.skipped.append(
            Skipped(item.source, item.row, reason, self._id_prefix + question_id if question_id else None)
        )

    def _take(self, item: Question) -> None:
        text, question_id, metadata = _clean(item.question), _clean(item.id or ""), encode_metadata(item.metadata)
        for what, value, limit in (
            ("a question", text, limits.FIELD_CHARACTERS),
            ("an id", question_id, limits.ID_CHARACTERS),
            ("other columns", metadata, limits.RECORD_CHARACTERS),
        ):
            if len(value) > limit:
                raise InputError(f"{item.source} row {item.row} has {what} past the limit of {limit:,} characters.")
        if is_blank(text):
            self._skip(item, "its question is empty")
            return
        body = item.body and body_opening(item.body)
        question_id = self._id_prefix + (question_id or self._lasting_id(text + body, item.source))
        row = Staged(question_id, text, body, metadata, _clean(item.source), item.row)
        try:
            self._sql.execute("INSERT INTO staged VALUES (?, ?, ?, ?, ?, ?)", row)
            self.size += 1
        except sqlite3.IntegrityError:
            first = Staged(*self._sql.execute("SELECT * FROM staged WHERE id = ?", (row.id,)).fetchone())
            if first.question != text:
                advice = (
                    "Correct one, or name another --id-column."
                    if first.source == row.source
                    else "Index each file with its own --id-prefix."
                )
                raise InputError(
                    f"The id {row.id} has two texts, in {first.source} row {first.row} "
                    f"and {row.source} row {row.row}. {advice}"
                ) from None
            self._skip(item, "it repeats an earlier row")

    def _lasting_id(self, text: str, source: str) -> str:
        """A hash of the text, so it survives reordering. A text that recurs in one file gets -2, -3 and so on."""
        digest = hashlib.blake2b(text.encode(), digest_size=8).hexdigest()
        self._repeats[key := hash((digest, source))] += 1
        return f"q{digest}" if self._repeats[key] == 1 else f"q{digest}-{self._repeats[key]}"


def _clean(text: str) -> str:
    return _UNSTORABLE.sub("\ufffd", text).replace("\r\n", "\n").replace("\r", "\n").strip()
