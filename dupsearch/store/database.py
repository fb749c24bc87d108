"""Opens an archive's SQLite file, and lends out snapshots to readers and turns to writers."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, NullPool, create_engine, event, exc

from dupsearch.errors import ArchiveError, BusyError, InputError, StorageError
from dupsearch.store.schema import FORMAT
from dupsearch.store.upgrade import stored_format, upgrade

FILE_NAME = "archive.sqlite"
WRITE_PATIENCE = 60
"""Seconds that a writer waits for its turn."""


class Database:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / FILE_NAME
        self._read_only = folder.is_dir() and not os.access(folder, os.W_OK)
        self._engine = create_engine(
            URL.create("sqlite", database=str(self.path)),
            creator=self._connect,
            **({"poolclass": NullPool} if self._read_only else {"max_overflow": -1}),
        )
        event.listen(self._engine, "begin", lambda sql: sql.exec_driver_sql(sql.get_execution_options()["begin"]))

    def prepare(self, create: bool) -> None:
        """Make sure that the tables exist in this release's format."""
        found = None
        if self.path.is_file():
            with self.read() as sql:
                found = stored_format(sql)
        if found == FORMAT:
            return
        if found is None and not create:
            raise ArchiveError(f"There is no index at {self.folder}. Build one with: dupsearch index FILE")
        with self.explaining_errors():
            self.folder.mkdir(parents=True, exist_ok=True)
        with self.write() as sql:
            upgrade(sql, self.folder)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A snapshot that later writes do not change."""
        unguarded = self._frozen() and self.path.stat().st_mtime_ns
        try:
            with self._transaction("BEGIN") as sql:
                yield sql
        finally:
            if unguarded and unguarded != self.path.stat().st_mtime_ns:
                raise BusyError(f"Another user changed the index at {self.folder} while it was being read. Try again.")

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction, committed when the block ends well."""
        # Writers queue on a file lock as well, because SQLite before 3.51.3 can corrupt a log that two write at once.
        with self._turn(), self._transaction("BEGIN IMMEDIATE") as sql:
            yield sql

    def flush_log(self) -> None:
        """Empty the write-ahead log, which still holds the text of deleted rows, unless a reader is using it."""
        with self._turn(), self._transaction("PRAGMA busy_timeout=50") as sql:
            try:
                sql.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                sql.exec_driver_sql(f"PRAGMA busy_timeout={int(WRITE_PATIENCE * 1000)}")

    @contextmanager
    def lock(self, name: str, patience: float, busy: str) -> Iterator[None]:
        """Keep other processes out. The system frees the lock when its holder dies."""
        from filelock import FileLock, Timeout  # slow to import, and readers never need it

        lock = FileLock(self.folder / f"{name}.lock", timeout=patience)
        with self.explaining_errors():
            try:
                lock.acquire(poll_interval=0.01)
            except Timeout:
                raise BusyError(f"{busy} the index at {self.folder}. Try again when it has finished.") from None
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
        except exc.DatabaseError as error:
            code = getattr(error.orig, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
                raise StorageError(f"Cannot write the index at {self.folder}: {error.orig}.") from error
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise ArchiveError(f"{self.path} is damaged ({error.orig}). Restore it from a backup.") from error
            if code == sqlite3.SQLITE_BUSY:
                raise BusyError(f"Another program has locked {self.path}. Try again when it has finished.") from error
            raise

    def copy_to(self, folder: Path) -> None:
        """Write one snapshot as the database of a new index folder."""
        target = Database(folder)
        if target.path.exists():
            raise InputError(f"There is an index at {folder} already. Name a new folder for the backup.")
        draft = folder / f".{FILE_NAME}.part"
        with target.explaining_errors(), self._engine.connect() as sql:
            folder.mkdir(parents=True, exist_ok=True)
            draft.unlink(missing_ok=True)
            try:
                sql.execution_options(begin="SELECT 1").exec_driver_sql("VACUUM INTO ?", (str(draft),))
                with draft.open("rb+") as file:
                    os.fsync(file.fileno())
                draft.replace(target.path)
            finally:
                draft.unlink(missing_ok=True)

    def close(self) -> None:
        self._engine.dispose()

    def _turn(self) -> AbstractContextManager[None]:
        return self.lock("write", WRITE_PATIENCE, "Another process is writing")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        with self.explaining_errors(), self._engine.connect() as sql, sql.execution_options(begin=begin).begin():
            yield sql

    def _frozen(self) -> bool:
        """SQLite cannot make its log in a read-only folder. It then takes no locks, so `read` checks afterwards."""
        return self._read_only and not Path(f"{self.path}-wal").exists()

    def _connect(self) -> sqlite3.Connection:
        address = self.path.absolute().as_uri() + ("?immutable=1" if self._frozen() else "")
        connection = sqlite3.connect(
            address, uri=True, timeout=WRITE_PATIENCE, isolation_level=None, check_same_thread=False
        )
        for pragma in ("page_size=8192", "journal_mode=WAL", "secure_delete=ON", "cache_size=-131072"):
            connection.execute(f"PRAGMA {pragma}")
        return connection
