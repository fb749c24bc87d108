"""Small named facts about an archive, stored as JSON."""

import json
from typing import Any

from sqlalchemy import Connection, select

from dupsearch.store.bulk import put_rows
from dupsearch.store.schema import settings


def read_setting(sql: Connection, name: str, default: Any = None) -> Any:
    value = sql.scalar(select(settings.c.value).where(settings.c.name == name))
    return default if value is None else json.loads(value)


def write_setting(sql: Connection, name: str, value: Any) -> None:
    put_rows(sql, settings, [(name, json.dumps(value))])


def add_to_setting(sql: Connection, name: str, amount: int) -> None:
    write_setting(sql, name, read_setting(sql, name, 0) + amount)
