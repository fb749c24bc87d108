"""Holds a whole input on disk while it is checked, so that a bad input changes nothing."""

import hashlib
import os
import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from dupsearch import limits
from dupsearch.batching import batched
from dupsearch.errors import InputError
from dupsearch.normalise import body_opening, is_blank
from dupsearch.progress import Advance
from dupsearch.results import Question, Skipped
from dupsearch.store.questions import StoredQuestion, encode_metadata

_SURROGATES = re.compile("[\ud800-\udfff]")


class Staged(NamedTuple):
    id: str
    question: str
    body: str
    metadata: str
    source: str
    row: int


class Staging:
    def __init__(self, id_prefix: str, find_stored: Callable[[list[str]], Mapping[str, StoredQuestion]]) -> None:
        self._sql = sqlite3.connect("")  # a temporary file that SQLite deletes, even after a crash
        self._sql.execute("PRAGMA cache_size=-65536")
        self._sql.execute("CREATE TABLE staged (id TEXT PRIMARY KEY, question, body, metadata, source, row)")
        self._id_prefix, self._find_stored = id_prefix, find_stored
        self._repeats: Counter[int] = Counter()
        self.skipped: list[Skipped] = []
        self.size = 0

    def close(self) -> None:
        self._sql.close()

    def take(self, items: Iterable[Question | Skipped], advance: Advance) -> None:
        for batch in batched(items, 256):
            rows = [row for row in map(self._check, batch) if row]
            made = {place: self._lasting_id(row) for place, row in enumerate(rows) if not row.id}
            stored = self._find_stored(list(made.values())) if made else {}
            for place, row in enumerate(rows):
                self._insert(self._with_made_id(row, made[place], stored) if place in made else row)
            advance(len(batch))
        self.skipped.sort(key=lambda row: (row.source, row.row))

    def rows(self) -> Iterator[Staged]:
        return map(Staged._make, self._sql.execute("SELECT * FROM staged ORDER BY rowid"))

    def find(self, question_id: str) -> Staged | None:
        row = self._sql.execute("SELECT * FROM staged WHERE id = ?", (question_id,)).fetchone()
        return Staged(*row) if row else None

    def _check(self, item: Question | Skipped) -> Staged | None:
        question_id = _clean(item.id or "")
        question_id = question_id and self._id_prefix + question_id
        if isinstance(item, Skipped) or is_blank(item.question):
            reason = item.reason if isinstance(item, Skipped) else "its question is empty"
            self.skipped.append(Skipped(item.source, item.row, reason, question_id or None))
            return None
        text, metadata = _clean(item.question), encode_metadata(item.metadata)
        for what, value, limit in (
            ("a question", text, limits.FIELD_CHARACTERS),
            ("an id", question_id, limits.ID_CHARACTERS),
            ("other columns", metadata, limits.RECORD_CHARACTERS),
        ):
            if len(value) > limit:
                raise InputError(f"{item.source} row {item.row} has {what} past the limit of {limit:,} characters.")
        return Staged(question_id, text, item.body and body_opening(item.body), metadata, _clean(item.source), item.row)

    def _insert(self, row: Staged) -> None:
        if self._sql.execute("INSERT OR IGNORE INTO staged VALUES (?, ?, ?, ?, ?, ?)", row).rowcount:
            self.size += 1
        elif (first := self.find(row.id)) and first.question != row.question:
            one_file = first.source == row.source
            raise InputError(
                f"The id {row.id} has two texts, in {first.source} row {first.row} and {row.source} row {row.row}. "
                + ("Correct one, or name another --id-column." if one_file else "Give each file its own --id-prefix.")
            )
        else:
            self.skipped.append(Skipped(row.source, row.row, "it repeats an earlier row", row.id))

    def _lasting_id(self, row: Staged) -> str:
        """A hash of the text, so it survives reordering. A text that recurs in one file gets -2, -3 and so on."""
        made = f"{self._id_prefix}q{_digest(row.question, 8)}"
        self._repeats[key := hash((made, row.source))] += 1
        return made if self._repeats[key] == 1 else f"{made}-{self._repeats[key]}"

    def _with_made_id(self, row: Staged, made: str, stored: Mapping[str, StoredQuestion]) -> Staged:
        """Where another file has the same text with other details, this row is another question."""
        holder, name = self.find(made) or stored.get(made), os.path.basename(row.source)
        elsewhere = holder if isinstance(holder, Staged) or (holder and holder.source != name) else None
        if elsewhere and (elsewhere.body, elsewhere.metadata) != (row.body, row.metadata):
            made = f"{made}-{_digest(name, 3)}"
        return row._replace(id=made)


def _digest(text: str, size: int) -> str:
    return hashlib.blake2b(text.encode(), digest_size=size).hexdigest()


def _clean(text: str) -> str:
    return _SURROGATES.sub("\ufffd", text).replace("\0", "").replace("\r\n", "\n").replace("\r", "\n").strip()
