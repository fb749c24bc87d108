"""What an archive needs of its database: snapshots for readers, turns for writers, and locks."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from sqlalchemy import Connection, Engine

from dupsearch.errors import ArchiveError, BusyError, InputError, StorageError
from dupsearch.store.schema import FORMAT
from dupsearch.store.upgrade import stored_format, upgrade

WRITE_PATIENCE = 60
"""Seconds that a writer waits for its turn."""
FILE_NAME, ADDRESS_NAME = "archive.sqlite", "database.url"
"""An index folder has the first, or the second where its archive is in PostgreSQL."""


class Database(ABC):
    """`folder` is the index folder, which holds this host's FAISS file whatever the database."""

    cache_setting = "faiss_file"
    """The setting that records that file."""
    _engine: Engine

    def __init__(self, folder: Path, name: str) -> None:
        if re.match(r"postgres[\w+]*:/", folder.as_posix()):
            raise InputError("A database URL is not a folder. Give it as --db.")
        self.folder, self.name = folder, name

    @abstractmethod
    def read(self) -> AbstractContextManager[Connection]:
        """A snapshot that later writes do not change."""

    @abstractmethod
    def write(self) -> AbstractContextManager[Connection]:
        """A transaction, committed when the block ends well. One runs at a time, so ids count up in commit order."""

    @abstractmethod
    def sole_job(self, busy: str) -> AbstractContextManager[None]:
        """Held by a cluster run or a change of model. A second one is refused at once."""

    @abstractmethod
    def size(self, sql: Connection) -> int:
        """In bytes."""

    @abstractmethod
    def purge(self) -> None:
        """After a deletion: get rid of the copies of its rows that can be reached."""

    def found_format(self) -> str | None:
        with self.read() as sql:
            return stored_format(sql)

    def prepare(self, create: bool) -> None:
        """Make sure that the tables exist in this release's format."""
        found = self.found_format()
        if found is None and not create:
            raise ArchiveError(f"There is no index at {self.name}. Build one with: dupsearch index FILE")
        if found != FORMAT:
            self.make_folder()
            with self.write() as sql:
                upgrade(sql, self.name)

    def make_folder(self) -> None:
        with self.explaining_errors():
            self.folder.mkdir(parents=True, exist_ok=True)

    @contextmanager
    def lock(self, name: str, patience: float, busy: str) -> Iterator[None]:
        """Keep this host's other processes out. The system frees the lock when its holder dies."""
        from filelock import FileLock, Timeout  # slow to import, and readers never need it

        lock = FileLock(self.folder / f"{name}.lock", timeout=patience)
        with self.explaining_errors():
            try:
                lock.acquire(poll_interval=0.01)
            except Timeout:
                raise self._busy(busy) from None
            try:
                yield
            finally:
                lock.release()

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StorageError(f"Cannot write the index at {self.folder}: {error.strerror}.") from error
        except UnicodeEncodeError as error:
            raise InputError(f"{error.object!r} is not valid Unicode text.") from error

    def close(self) -> None:
        self._engine.dispose()

    def _busy(self, who: str) -> BusyError:
        return BusyError(f"{who} the index at {self.name}. Try again when it has finished.")
