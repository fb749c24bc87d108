"""Compares a staged input with the archive, refuses a likely mistake, and commits the rest in batches."""

import os
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field

from dupsearch.batching import batched, overlapped
from dupsearch.errors import InputError, StorageError
from dupsearch.indexing.staging import Staged, Staging
from dupsearch.matching.matcher import Matcher
from dupsearch.model_choice import claim_archive, require_fit
from dupsearch.normalise import normalise, stored_text, text_key
from dupsearch.progress import Progress
from dupsearch.results import IndexSummary, Question, Skipped
from dupsearch.store.database import Database
from dupsearch.store.questions import (
    StoredQuestion,
    delete_questions,
    find_questions,
    put_questions,
    text_ids_by_question,
)
from dupsearch.store.settings import read_setting, write_setting
from dupsearch.store.texts import find_texts, put_texts

_EDIT_SAMPLE = 200
_FEWEST_CLASHES = 3
_ROWS_PER_CHUNK, _MOST_CHUNKS = 250_000, 16
"""A commit rewrites pages all over the index of text keys, so a larger input commits less often."""


@dataclass
class _Plan:
    needed: list[bool] = field(default_factory=list)
    """For each staged row, whether the archive lacks it as it is."""
    added: int = 0
    known: Counter[str] = field(default_factory=Counter)
    edited: Counter[str] = field(default_factory=Counter)
    edits: defaultdict[str, list[tuple[str, str, str]]] = field(default_factory=lambda: defaultdict(list))
    """By source: how many ids the archive has, how many of those have a new text, and a sample of those."""


@dataclass(frozen=True)
class Importer:
    database: Database
    matcher: Matcher
    progress: Progress

    def run(self, items: Iterable[Question | Skipped], id_prefix: str, sync: bool, force: bool) -> IndexSummary:
        def find_stored(ids: list[str]) -> dict[str, StoredQuestion]:
            """A sync's input is the whole collection, whatever its file is called this time."""
            with self.database.read() as sql:
                return {} if sync else find_questions(sql, ids)

        try:
            with closing(Staging(id_prefix, find_stored)) as staging:
                with self.progress("Reading", None) as advance:
                    staging.take(items, advance)
                plan = self._plan(staging)
                if not force:
                    self._refuse_reused_ids(plan)
                absent = self._absent(staging, id_prefix, force) if sync else []
                self._apply(staging, plan, absent, id_prefix)
        except sqlite3.OperationalError as error:
            raise StorageError(
                f"Cannot hold the input in a temporary file ({error}). Set TMPDIR to a disk with room."
            ) from error
        changed = sum(plan.needed)
        return IndexSummary(
            plan.added, changed - plan.added, staging.size - changed, len(absent), tuple(staging.skipped), ()
        )

    def _plan(self, staging: Staging) -> _Plan:
        plan = _Plan()
        with self.database.read() as sql:
            for batch in batched(staging.rows(), 900):
                stored = find_questions(sql, (row.id for row in batch))
                for row in batch:
                    old = stored.get(row.id)
                    plan.needed.append(
                        old is None or (old.question, old.body, old.metadata) != (row.question, row.body, row.metadata)
                    )
                    plan.added += old is None
                    plan.known[row.source] += old is not None
                    if old and old.question != row.question:
                        plan.edited[row.source] += 1
                        if len(plan.edits[row.source]) < _EDIT_SAMPLE:
                            plan.edits[row.source].append((row.id, old.question, row.question))
        return plan

    def _refuse_reused_ids(self, plan: _Plan) -> None:
        """An export in which most known ids have an unrelated text comes from another site."""
        for source, edited in plan.edited.items():
            bar = max(_FEWEST_CLASHES, plan.known[source] / 2)
            if edited < bar:
                continue
            ids, old, new = zip(*plan.edits[source], strict=True)
            cosines = self.matcher.cosines(list(map(normalise, old)), list(map(normalise, new)))
            if (cosines < self.matcher.model.related_cosine).mean() * edited >= bar:
                at = int(cosines.argmin())
                raise InputError(
                    f"{source} reuses this archive's ids for unrelated questions: "
                    f"{ids[at]} is {old[at][:60]!r} here and {new[at][:60]!r} there. "
                    "Keep both with --id-prefix, or overwrite with --force."
                )

    def _absent(self, staging: Staging, id_prefix: str, force: bool) -> list[str]:
        """The ids that a sync removes. It leaves other prefixes alone, and rows that were only skipped."""
        with self.database.read() as sql:
            others = tuple(
                prefix for prefix in read_setting(sql, "id_prefixes", []) if not id_prefix.startswith(prefix)
            )
            ours = [
                found
                for found in text_ids_by_question(sql)
                if found.startswith(id_prefix) and not found.startswith(others)
            ]
        skipped = {row.id for row in staging.skipped}
        absent = [found for found in ours if found not in skipped and not staging.find(found)]
        if 2 * len(absent) > len(ours) and not force:
            raise InputError(
                f"This sync would remove {len(absent):,} of {len(ours):,} questions. "
                "If the export is complete, add --force."
            )
        return absent

    def _apply(self, staging: Staging, plan: _Plan, absent: list[str], id_prefix: str) -> None:
        if id_prefix:
            with self.database.write() as sql:
                write_setting(sql, "id_prefixes", sorted({id_prefix, *read_setting(sql, "id_prefixes", [])}))
        rows: Iterator[Staged] = (row for row, needed in zip(staging.rows(), plan.needed, strict=True) if needed)
        if total := sum(plan.needed):
            size = self.matcher.chunk * min(_MOST_CHUNKS, 1 + total // _ROWS_PER_CHUNK)
            with self.progress("Embedding", total) as advance:
                for batch, embedded in overlapped(self._embed, batched(rows, size)):
                    self._commit(batch, *embedded)
                    advance(len(batch))
        if absent:
            with self.database.write() as sql:
                delete_questions(sql, absent)

    def _embed(self, batch: list[Staged]) -> tuple[list[str], dict[str, int], dict[str, bytes]]:
        """Each row's normalised text, and each text's key and vector. A stored text costs no model work."""
        texts = [stored_text(row.question, row.body) for row in batch]
        keys = {text: text_key(text) for text in texts}
        with self.database.read() as sql:
            require_fit(sql, self.matcher.model)
            vectors = {text: vector for text, (_, _, vector) in find_texts(sql, keys.values()).items()}
        new = [text for text in keys if text not in vectors]
        vectors |= zip(new, map(bytes, self.matcher.embed(new)), strict=True)
        return texts, keys, vectors

    def _commit(self, batch: list[Staged], texts: list[str], keys: dict[str, int], vectors: dict[str, bytes]) -> None:
        with self.database.write() as sql:
            claim_archive(sql, self.matcher.model)
            ids = put_texts(sql, keys, vectors)
            put_questions(
                sql,
                [
                    StoredQuestion(
                        row.id, ids[text], row.question, row.body, row.metadata, os.path.basename(row.source)
                    )
                    for row, text in zip(batch, texts, strict=True)
                ],
            )
