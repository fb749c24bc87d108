from pathlib import Path

import pytest
from alembic import command
from sqlalchemy import inspect

from dupsearch import Archive, ArchiveError
from dupsearch.store.opening import open_database
from dupsearch.store.schema import FORMAT
from dupsearch.store.upgrade import alembic_config, stored_format


@pytest.fixture
def empty(each_database, request, tmp_path):
    if each_database == "sqlite":
        return open_database(tmp_path)
    database = open_database(tmp_path, request.getfixturevalue("new_database")())
    database.make_schema()
    return database


def layout(database):
    with database.read() as sql:
        inspector = inspect(sql)
        return {
            table: (
                [(c["name"], repr(c["type"]), c["nullable"], c["default"]) for c in inspector.get_columns(table)],
                inspector.get_pk_constraint(table)["constrained_columns"],
                inspector.get_indexes(table),
                inspector.get_table_options(table),
            )
            for table in inspector.get_table_names()
        }


def test_migrations_build_the_tables_of_a_new_archive(empty, archive):
    with empty.write() as sql:
        command.upgrade(alembic_config(sql), "head")
        assert stored_format(sql) == FORMAT
    assert layout(empty) == layout(archive._database)


def test_a_failed_migration_changes_nothing(empty):
    with pytest.raises(ZeroDivisionError), empty.write() as sql:
        command.upgrade(alembic_config(sql), "head")
        raise ZeroDivisionError
    assert layout(empty) == {}


def test_an_index_from_a_newer_release_is_refused(each_database, archive):
    with archive._database.write() as sql:
        sql.exec_driver_sql("UPDATE alembic_version SET version_num = '99'")
    with pytest.raises(ArchiveError, match="newer release"):
        Archive.open()


def test_a_damaged_database_is_named_and_left_alone():
    (path := Path("indexes/default/archive.sqlite")).parent.mkdir(parents=True)
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(ArchiveError, match="damaged"):
        Archive.open()
    assert path.read_bytes() == b"not a database" * 100
