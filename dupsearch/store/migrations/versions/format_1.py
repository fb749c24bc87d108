"""The first format."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Float, Integer, LargeBinary, Text
from sqlalchemy.types import TypeEngine

revision = "1"
down_revision = None


def upgrade() -> None:
    _create("settings", 1, name=Text, value=Text)
    _create("texts", 1, id=Integer, key=BigInteger, text=Text, vector=LargeBinary)
    _create("next_vectors", 1, text_id=Integer, vector=LargeBinary)
    _create("questions", 1, id=Text, text_id=Integer, question=Text, body=Text, metadata=Text, source=Text)
    _create("neighbours", 1, text_id=Integer, found=LargeBinary, crowding=Float)
    _create("scores", 2, first=Integer, second=Integer, probability=Float)
    _create("marks", 2, first=Text, second=Text, duplicate=Boolean, made=Text)
    _create("clusters", 1, id=Integer, successor=Integer)
    _create(
        "members",
        1,
        id=Text,
        text_id=Integer,
        cluster_id=Integer,
        canonical_id=Text,
        probability=Float,
        via_id=Text,
        via_probability=Float,
    )
    _create("runs", 1, id=Integer, summary=Text)
    _create(
        "changes",
        2,
        run=Integer,
        id=Text,
        change=Text,
        cluster_id=Integer,
        canonical_id=Text,
        previous_cluster_id=Integer,
    )
    for table, column in (("texts", "key"), ("questions", "text_id"), ("members", "cluster_id")):
        op.create_index(f"ix_{table}_{column}", table, [column])


_ORDERED = ("text", "id", "first", "second", "canonical_id")
_SORTED = Text().with_variant(Text(collation="C"), "postgresql")
_OPTIONAL = {
    "clusters": ("successor",),
    "members": ("via_id", "via_probability"),
    "changes": ("cluster_id", "canonical_id", "previous_cluster_id"),
}


def _create(table: str, key_columns: int, /, **columns: type[TypeEngine]) -> None:  # type: ignore[type-arg]
    op.create_table(
        table,
        *(
            Column(
                name,
                _SORTED if kind is Text and name in _ORDERED else kind,
                primary_key=place < key_columns,
                autoincrement=False,
                nullable=name in _OPTIONAL.get(table, ()),
            )
            for place, (name, kind) in enumerate(columns.items())
        ),
        sqlite_with_rowid=table not in ("scores", "members", "changes"),
    )
