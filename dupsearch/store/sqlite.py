"""An archive in the index folder's own SQLite file."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, NullPool, create_engine, event, exc

from dupsearch.errors import ArchiveError, BusyError, StorageError
from dupsearch.store import database
from dupsearch.store.database import ADDRESS_NAME, FILE_NAME, Database


class SqliteDatabase(Database):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, str(folder))
        self.path = folder / FILE_NAME
        self._read_only = folder.is_dir() and not os.access(folder, os.W_OK)
        self._engine = create_engine(
            URL.create("sqlite", database=str(self.path)),
            creator=self._connect,
            hide_parameters=True,
            **({"poolclass": NullPool} if self._read_only else {"max_overflow": -1}),
        )
        event.listen(self._engine, "begin", lambda sql: sql.exec_driver_sql(sql.get_execution_options()["begin"]))

    def found_format(self) -> str | None:
        return super().found_format() if self.path.is_file() else None

    @contextmanager
    def read(self) -> Iterator[Connection]:
        unguarded = self._frozen() and self.path.stat().st_mtime_ns
        try:
            with self._transaction("BEGIN") as sql:
                yield sql
        finally:
            if unguarded and unguarded != self.path.stat().st_mtime_ns:
                raise BusyError(f"Another user changed the index at {self.folder} while it was being read. Try again.")

    @contextmanager
    def write(self) -> Iterator[Connection]:
        # Writers queue on a file lock as well, because SQLite before 3.51.3 can corrupt a log that two write at once.
        with self._turn(), self._transaction("BEGIN IMMEDIATE") as sql:
            yield sql

    def sole_job(self, busy: str) -> AbstractContextManager[None]:
        return self.lock("cluster", 0, busy)

    def size(self, sql: Connection) -> int:
        return self.path.stat().st_size

    def purge(self) -> None:
        """Empty the write-ahead log, which still holds the text of deleted rows, unless a reader is using it."""
        with self._turn(), self._transaction("PRAGMA busy_timeout=50") as sql:
            try:
                sql.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                sql.exec_driver_sql(f"PRAGMA busy_timeout={int(database.WRITE_PATIENCE * 1000)}")

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        try:
            with super().explaining_errors():
                yield
        except exc.DatabaseError as error:
            code = getattr(error.orig, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
                raise StorageError(f"Cannot write the index at {self.folder}: {error.orig}.") from error
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise ArchiveError(f"{self.path} is damaged ({error.orig}). Restore it from a backup.") from error
            if code == sqlite3.SQLITE_BUSY:
                raise BusyError(f"Another program has locked {self.path}. Try again when it has finished.") from error
            raise

    def _turn(self) -> AbstractContextManager[None]:
        return self.lock("write", database.WRITE_PATIENCE, "Another process is writing")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        with self.explaining_errors(), self._engine.connect() as sql, sql.execution_options(begin=begin).begin():
            if (self.folder / ADDRESS_NAME).exists():
                raise ArchiveError(f"The index at {self.folder} has moved to PostgreSQL. Start this program again.")
            yield sql

    def _frozen(self) -> bool:
        """SQLite cannot make its log in a read-only folder. It then takes no locks, so `read` checks afterwards."""
        return self._read_only and not Path(f"{self.path}-wal").exists()

    def _connect(self) -> sqlite3.Connection:
        address = self.path.absolute().as_uri() + ("?immutable=1" if self._frozen() else "")
        connection = sqlite3.connect(
            address, uri=True, timeout=database.WRITE_PATIENCE, isolation_level=None, check_same_thread=False
        )
        for pragma in ("page_size=8192", "journal_mode=WAL", "secure_delete=ON", "cache_size=-131072"):
            connection.execute(f"PRAGMA {pragma}")
        return connection
