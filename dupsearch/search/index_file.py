"""The FAISS file of a large archive. It is a cache: SQL records what it should be, and can always rebuild it."""

import os
import sys
import zlib
from dataclasses import asdict, dataclass, replace
from typing import Any

from sqlalchemy import Connection

from dupsearch.arrays import unit
from dupsearch.errors import StorageError
from dupsearch.files import replacing
from dupsearch.progress import Progress, silent
from dupsearch.search.approximate import train_index
from dupsearch.search.library import load_faiss
from dupsearch.store.database import Database
from dupsearch.store.settings import read_settings, write_setting
from dupsearch.store.texts import live_text_ids, stream_vectors, text_counts

_MAX_TAIL = 1000
_MAX_DEAD = 64
_BUILD_PATIENCE = 3600


@dataclass(frozen=True)
class FileRecord:
    """The store's text counts when the file was written, and in `trained` when it was fitted."""

    added: int
    removed: int
    generation: int
    trained: list[int]
    checksum: int = 0
    stamp: str = ""


class IndexFile:
    exact_limit = 20_000
    """An archive of up to this many distinct texts is searched exactly, and has no file."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._unsaved: dict[str, Any] | None = None
        """The record, where the database user may not write it."""
        self.path = database.folder / "vectors.faiss"

    def record(self, sql: Connection) -> FileRecord | None:
        stored, generation = read_settings(sql, (self._database.cache_setting, "generation"), 0)
        stored = self._unsaved or stored
        return FileRecord(**stored) if stored and stored["generation"] == generation else None

    def open(self, record: FileRecord | None, mapped: bool = True) -> Any | None:
        """The index, or None unless the file is the recorded one. Only a touched file is read in full to check."""
        if record is None or not (stamp := self._stamp()):
            return None
        if stamp != record.stamp and self._checksum() != record.checksum:
            return None
        faiss = load_faiss()
        if mapped and sys.platform != "win32":  # Windows cannot replace a mapped file
            index = faiss.read_index(str(self.path), faiss.IO_FLAG_MMAP_IFC)
        else:
            with self.path.open("rb") as file:
                index = faiss.read_index(faiss.PyCallbackIOReader(file.read))
        return index if self._stamp() == stamp else None

    def refresh(self, progress: Progress = silent, refit: bool = False, wait: bool = True) -> FileRecord | None:
        """Bring the file close to the store. With `refit`, make it exactly what a new archive of these texts gets."""
        with self._database.lock("search", _BUILD_PATIENCE * wait, "Another process is rebuilding"):
            for draft in self.path.parent.glob(f".{self.path.name}.*.part"):
                draft.unlink()
            with self._database.read() as sql:
                stored = self.record(sql)
                record = self._rewrite(sql, stored, progress, refit)
            if record != stored:
                self._save(asdict(record) if record else None)
            return record

    def build(self, sql: Connection, base: FileRecord | None, progress: Progress = silent) -> tuple[Any, FileRecord]:
        """An index of the store's texts, in memory: the `base` file brought up to date, or a new one."""
        counts, faiss = text_counts(sql), load_faiss()
        index = self.open(base, mapped=False)
        if base is None or index is None:
            base = FileRecord(0, counts.removed, counts.generation, [counts.added, counts.removed])
        with progress("Building the search index", min(counts.live, counts.added - base.added)) as advance:
            if index is None:
                index = train_index(sql, counts.live)
            if base.removed != counts.removed:
                live = faiss.IDSelectorBatch(live_text_ids(sql))
                index.remove_ids(faiss.IDSelectorNot(live))
            for ids, vectors in stream_vectors(sql, after=base.added):
                index.add_with_ids(unit(vectors), ids)
                advance(len(ids))
        return index, FileRecord(counts.added, counts.removed, counts.generation, base.trained)

    def _rewrite(
        self, sql: Connection, record: FileRecord | None, progress: Progress, refit: bool
    ) -> FileRecord | None:
        counts = text_counts(sql)
        if counts.live <= self.exact_limit:
            self.path.unlink(missing_ok=True)
            return None
        if record:
            growth = counts.live / (record.trained[0] - record.trained[1])
            close = counts.added - record.added <= _MAX_TAIL and counts.removed - record.removed <= _MAX_DEAD
            if not 0.25 <= growth <= 2 or (refit and record.trained != [counts.added, counts.removed]):
                record = None
            elif close and self.open(record) is not None:
                return replace(record, stamp=self._stamp())
        index, record = self.build(sql, record, progress)
        faiss = load_faiss()
        with replacing(self.path) as file:
            file.write(faiss.serialize_index(index))
        return replace(record, checksum=self._checksum(), stamp=self._stamp())

    def _save(self, record: dict[str, Any] | None) -> None:
        try:
            with self._database.write() as sql:
                write_setting(sql, self._database.cache_setting, record)
            self._unsaved = None
        except StorageError:
            self._unsaved = record
            raise

    def _stamp(self) -> str:
        try:
            status = os.stat(self.path)
        except FileNotFoundError:
            return ""
        return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"

    def _checksum(self) -> int:
        checksum = 0
        with self.path.open("rb") as file:
            while block := file.read(1 << 20):
                checksum = zlib.crc32(block, checksum)
        return checksum
