"""An archive in PostgreSQL, which several hosts can share. Its tables keep to a schema of their own."""

import socket
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

import psycopg
from sqlalchemy import URL, Connection, create_engine, event, exc

from dupsearch.errors import ArchiveError, BusyError, DupsearchError, InputError, StorageError
from dupsearch.files import replacing
from dupsearch.store import database
from dupsearch.store.database import ADDRESS_NAME, Database

SCHEMA = "dupsearch"
_WRITE_LOCK, _JOB_LOCK = 0x6475_7073_0001, 0x6475_7073_0002
_REFUSALS = ("authentication", "password", "does not exist", "pg_hba.conf", "permission denied")


class PostgresDatabase(Database):
    def __init__(self, folder: Path, url: URL) -> None:
        query = {key: value for key, value in url.query.items() if "password" not in key}
        public = URL.create("postgresql", url.username, None, url.host, url.port, url.database, query)
        super().__init__(folder, public.render_as_string())
        self.cache_setting = f"{Database.cache_setting} {socket.gethostname()} {folder.resolve()}"
        self._jobs: list[Connection] = []
        self._engine = create_engine(
            url.set(drivername="postgresql+psycopg", query={"connect_timeout": "10", **url.query}),
            connect_args={"client_encoding": "utf8"},
            paramstyle="format",
            hide_parameters=True,
            pool_pre_ping=True,
            max_overflow=-1,
        )
        event.listen(self._engine, "connect", _start_session, insert=True)

    def prepare(self, create: bool) -> None:
        if create:
            self.make_schema()
        super().prepare(create)
        self.remember()

    def make_schema(self) -> None:
        with self.read() as sql:
            if sql.exec_driver_sql("SELECT current_schema()").scalar():
                return
        with self.write() as sql:
            if sql.exec_driver_sql("SHOW server_encoding").scalar() != "UTF8":
                raise ArchiveError(f"The database at {self.name} must have the encoding UTF8.")
            sql.exec_driver_sql(f"CREATE SCHEMA IF NOT EXISTS {SCHEMA}")

    def remember(self) -> None:
        """Note the address in the folder, without its password."""
        self.make_folder()
        if not (path := self.folder / ADDRESS_NAME).exists():
            with self.explaining_errors(), replacing(path) as file:
                file.write(f"{self.name}\n".encode())

    def read(self) -> AbstractContextManager[Connection]:
        return self._transaction(isolation_level="REPEATABLE READ", postgresql_readonly=True)

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._transaction(isolation_level="READ COMMITTED") as sql:
            sql.exec_driver_sql(f"SET LOCAL lock_timeout = {int(database.WRITE_PATIENCE * 1000)}")
            sql.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})")
            for job in self._jobs:  # a restart frees the job's lock, and the job must then stop
                if job.invalidated:
                    raise BusyError(f"The connection to {self.name} was lost. Run the command again.")
                job.exec_driver_sql("SELECT 1")
            yield sql

    @contextmanager
    def sole_job(self, busy: str) -> Iterator[None]:
        with self.explaining_errors(), self._engine.connect() as sql:
            sql.execution_options(isolation_level="AUTOCOMMIT")
            if not sql.exec_driver_sql(f"SELECT pg_try_advisory_lock({_JOB_LOCK})").scalar():
                raise self._busy(busy)
            self._jobs.append(sql)
            try:
                yield
            finally:
                self._jobs.remove(sql)
                with suppress(exc.SQLAlchemyError):
                    sql.exec_driver_sql(f"SELECT pg_advisory_unlock({_JOB_LOCK})")

    def size(self, sql: Connection) -> int:
        tables = f"pg_class WHERE relkind = 'r' AND relnamespace = '{SCHEMA}'::regnamespace"
        return int(sql.exec_driver_sql(f"SELECT sum(pg_total_relation_size(oid)) FROM {tables}").scalar_one())

    def purge(self) -> None:
        """That is left to the server's vacuum."""

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        try:
            with super().explaining_errors():
                yield
        except (exc.DBAPIError, psycopg.Error) as error:
            if explained := self._explain(getattr(error, "orig", error)):
                raise explained from None
            raise

    @contextmanager
    def _transaction(self, **options: Any) -> Iterator[Connection]:
        with self.explaining_errors(), self._engine.connect() as sql, sql.execution_options(**options).begin():
            yield sql

    def _explain(self, error: Any) -> DupsearchError | None:
        state, cause = error.sqlstate or "", str(error).partition("\n")[0].rstrip(".")
        if state == "55P03":
            return self._busy("Another process is writing")
        if isinstance(error, psycopg.DataError) or state == "54000":
            return InputError(f"PostgreSQL cannot take this value: {cause}.")
        if state in ("53100", "25006", "42501"):
            return StorageError(f"Cannot use the index at {self.name}: {cause}.")
        if not state and (isinstance(error, psycopg.ProgrammingError) or any(map(cause.__contains__, _REFUSALS))):
            return ArchiveError(f"Cannot open {self.name}: {cause}.")
        if isinstance(error, psycopg.OperationalError):
            return BusyError(f"Cannot reach {self.name}: {cause}. Try again when it is back.")
        return None


def _start_session(connection: Any, record: Any) -> None:
    connection.execute(f"SET search_path = {SCHEMA}")
    connection.commit()
