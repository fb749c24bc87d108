"""Brings a database to this release's format. Alembic loads only when there is something to migrate."""

from typing import TYPE_CHECKING

from sqlalchemy import Column, Connection, MetaData, String, Table, inspect, select

from dupsearch.errors import ArchiveError
from dupsearch.store.schema import FORMAT, tables

if TYPE_CHECKING:
    from alembic.config import Config

_version = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


def stored_format(sql: Connection) -> str | None:
    return sql.scalar(select(_version)) if inspect(sql).has_table(_version.name) else None


def upgrade(sql: Connection, name: str) -> None:
    """Runs in the caller's transaction, so a failed migration changes nothing."""
    found = stored_format(sql)
    if found is None:
        tables.create_all(sql)
        _version.create(sql)
        sql.execute(_version.insert().values(version_num=FORMAT))
    elif not found.isdigit() or int(found) > int(FORMAT):
        raise ArchiveError(
            f"The index at {name} has format {found}, from a newer release. Upgrade dupsearch to open it."
        )
    elif found != FORMAT:
        from alembic import command

        command.upgrade(alembic_config(sql), FORMAT)


def alembic_config(sql: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": sql})
    config.set_main_option("script_location", "dupsearch.store:migrations")
    return config
