"""Small named facts about an archive, stored as JSON."""

import json
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, select

from dupsearch.store.bulk import put_rows
from dupsearch.store.schema import settings

_VALUES = select(settings).where(settings.c.name.in_(bindparam("names", expanding=True)))


def read_settings(sql: Connection, names: Sequence[str], default: Any = None) -> list[Any]:
    found = {name: json.loads(value) for name, value in sql.execute(_VALUES, {"names": names})}
    return [found.get(name, default) for name in names]


def read_setting(sql: Connection, name: str, default: Any = None) -> Any:
    return read_settings(sql, [name], default)[0]


def write_setting(sql: Connection, name: str, value: Any) -> None:
    put_rows(sql, settings, [(name, json.dumps(value))])


def add_to_setting(sql: Connection, name: str, amount: int) -> None:
    write_setting(sql, name, read_setting(sql, name, 0) + amount)
