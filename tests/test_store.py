import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic import command
from sqlalchemy import create_engine, inspect

from dupsearch import Archive, ArchiveError
from dupsearch.store.database import Database
from dupsearch.store.schema import FORMAT
from dupsearch.store.upgrade import alembic_config, stored_format

DATABASE = Path("indexes/default/archive.sqlite")


def layout(path):
    inspector = inspect(create_engine(f"sqlite:///{path}"))
    return {
        table: (
            [
                (column["name"], str(column["type"]), column["nullable"], column["primary_key"])
                for column in inspector.get_columns(table)
            ],
            inspector.get_indexes(table),
            inspector.get_table_options(table),
        )
        for table in inspector.get_table_names()
    }


def test_migrations_build_the_tables_of_a_new_archive(archive, tmp_path):
    with Database(tmp_path).write() as sql:
        command.upgrade(alembic_config(sql), "head")
        assert stored_format(sql) == FORMAT
    assert layout(tmp_path / DATABASE.name) == layout(DATABASE)


def test_a_failed_migration_changes_nothing(tmp_path):
    with pytest.raises(ZeroDivisionError), Database(tmp_path).write() as sql:
        command.upgrade(alembic_config(sql), "head")
        raise ZeroDivisionError
    assert layout(tmp_path / DATABASE.name) == {}


def test_an_index_from_a_newer_release_is_refused(archive):
    with closing(sqlite3.connect(DATABASE)) as sql, sql:
        sql.execute("UPDATE alembic_version SET version_num = '99'")
    with pytest.raises(ArchiveError, match="newer release"):
        Archive.open()


def test_a_damaged_database_is_named_and_left_alone():
    DATABASE.parent.mkdir(parents=True)
    DATABASE.write_bytes(b"not a database" * 100)
    with pytest.raises(ArchiveError, match="damaged"):
        Archive.open()
    assert DATABASE.read_bytes() == b"not a database" * 100
