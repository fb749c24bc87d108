"""The tables. indexes/README.md explains them; a change here needs a migration and a new `FORMAT`."""

from sqlalchemy import BigInteger, Boolean, Column, Float, Integer, LargeBinary, MetaData, Table, Text

FORMAT = "1"
"""The newest Alembic revision."""

tables = MetaData()
SortedText = Text().with_variant(Text(collation="C"), "postgresql")
"""Sorts by code point in both databases."""

settings = Table(
    "settings",
    tables,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

texts = Table(
    "texts",
    tables,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("key", BigInteger, nullable=False, index=True),
    Column("text", SortedText, nullable=False),
    Column("vector", LargeBinary, nullable=False),
)

next_vectors = Table(
    "next_vectors",
    tables,
    Column("text_id", Integer, primary_key=True, autoincrement=False),
    Column("vector", LargeBinary, nullable=False),
)

questions = Table(
    "questions",
    tables,
    Column("id", SortedText, primary_key=True),
    Column("text_id", Integer, nullable=False, index=True),
    Column("question", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("metadata", Text, nullable=False),
    Column("source", Text, nullable=False),
)

neighbours = Table(
    "neighbours",
    tables,
    Column("text_id", Integer, primary_key=True, autoincrement=False),
    Column("found", LargeBinary, nullable=False),
    Column("crowding", Float, nullable=False),
)

scores = Table(
    "scores",
    tables,
    Column("first", Integer, primary_key=True),
    Column("second", Integer, primary_key=True),
    Column("probability", Float, nullable=False),
    sqlite_with_rowid=False,
)

marks = Table(
    "marks",
    tables,
    Column("first", SortedText, primary_key=True),
    Column("second", SortedText, primary_key=True),
    Column("duplicate", Boolean, nullable=False),
    Column("made", Text, nullable=False),
)

clusters = Table(
    "clusters",
    tables,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("successor", Integer),
)

members = Table(
    "members",
    tables,
    Column("id", SortedText, primary_key=True),
    Column("text_id", Integer, nullable=False),
    Column("cluster_id", Integer, nullable=False, index=True),
    Column("canonical_id", SortedText, nullable=False),
    Column("probability", Float, nullable=False),
    Column("via_id", Text),
    Column("via_probability", Float),
    sqlite_with_rowid=False,
)

runs = Table(
    "runs",
    tables,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("summary", Text, nullable=False),
)

changes = Table(
    "changes",
    tables,
    Column("run", Integer, primary_key=True),
    Column("id", SortedText, primary_key=True),
    Column("change", Text, nullable=False),
    Column("cluster_id", Integer),
    Column("canonical_id", SortedText),
    Column("previous_cluster_id", Integer),
    sqlite_with_rowid=False,
)
