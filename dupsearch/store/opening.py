"""Finds an index folder's database, and copies an archive from one database to another."""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import URL, Connection, exc, make_url, select

from dupsearch.errors import InputError
from dupsearch.extras import require_extra
from dupsearch.progress import Progress
from dupsearch.store.bulk import put_rows, stream
from dupsearch.store.database import ADDRESS_NAME, FILE_NAME, Database
from dupsearch.store.questions import count_rows
from dupsearch.store.schema import settings, tables
from dupsearch.store.sqlite import SqliteDatabase
from dupsearch.store.upgrade import upgrade

if TYPE_CHECKING:
    from dupsearch.store.postgres import PostgresDatabase


def has_archive(folder: Path) -> bool:
    return (folder / FILE_NAME).exists() or (folder / ADDRESS_NAME).exists()


def open_database(folder: Path, url: str | None = None) -> Database:
    """The database at `url`, or else the one that the folder remembers, or else its own file."""
    if (folder / ADDRESS_NAME).exists():
        remembered = _parse((folder / ADDRESS_NAME).read_text("utf-8", "replace").strip())
        wanted = _parse(url) if url else remembered
        if _place(wanted) != _place(remembered):
            raise InputError(
                f"{folder} belongs to another database than the one in --db or DUPSEARCH_DB. "
                f"Name another folder with --index or, if the database has moved, delete {folder / ADDRESS_NAME}."
            )
        return _postgres(folder, wanted)
    if url and (folder / FILE_NAME).exists():
        raise InputError(
            f"{folder} holds a SQLite archive. Move it with dupsearch migrate, or name another folder with --index."
        )
    return _postgres(folder, _parse(url)) if url else SqliteDatabase(folder)


def back_up(source: Database, folder: Path, progress: Progress) -> None:
    target = SqliteDatabase(folder)
    try:
        if (folder / ADDRESS_NAME).exists() or target.found_format():
            raise InputError(f"There is an index at {folder} already. Name a new folder for the backup.")
        target.make_folder()
        with source.read() as sql:
            _copy(sql, target, progress)
    finally:
        target.close()


def move_to_postgres(source: Database, url: str, progress: Progress) -> Database:
    """Writers wait meanwhile. Once the folder names its new database, the SQLite file takes no more writes."""
    if not isinstance(source, SqliteDatabase):
        raise InputError(f"The archive is in PostgreSQL already, at {source.name}.")
    target = _postgres(source.folder, _parse(url))
    with source.sole_job("A cluster run or a change of model is working on"), source.write() as sql:
        target.make_schema()
        _copy(sql, target, progress)
        target.remember()
    return target


def _copy(source: Connection, target: Database, progress: Progress) -> None:
    """All or nothing. The records of FAISS files stay behind with their files."""
    sizes = {table: count_rows(source, table) for table in tables.sorted_tables}
    with target.write() as sql, progress("Copying", sum(sizes.values())) as advance:
        upgrade(sql, target.name)
        if any(count_rows(sql, table) for table in sizes):
            raise InputError(f"There is an archive at {target.name} already. Name an empty database.")
        for table, size in sizes.items():
            put_rows(sql, table, map(tuple, stream(source, select(table))))
            advance(size)
        sql.execute(settings.delete().where(settings.c.name.startswith(Database.cache_setting)))


def _postgres(folder: Path, url: URL) -> "PostgresDatabase":
    require_extra("postgres")
    from dupsearch.store.postgres import PostgresDatabase

    return PostgresDatabase(folder, url)


def _place(url: URL) -> tuple[object, ...]:
    return url.host or url.query.get("host"), url.port or 5432, url.database


def _parse(url: str) -> URL:
    """No message quotes the URL. A stray @ would put a part of the password where the host is."""
    try:
        parsed = make_url(url)
    except (exc.ArgumentError, ValueError):
        parsed = None
    if parsed is None or not parsed.drivername.startswith("postgres") or url.count("@") > 1:
        raise InputError("The database URL must look like postgresql://user:password@host/name. Write an @ as %40.")
    return parsed
