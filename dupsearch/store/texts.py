"""Distinct normalised texts and their vectors. Questions with one text share a row here."""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from mmap import ACCESS_READ, mmap
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
from sqlalchemy import Connection, exists, select

from dupsearch.arrays import Ints, Vectors
from dupsearch.store.bulk import delete_in, put_rows, select_in, stream
from dupsearch.store.schema import next_vectors, questions, texts
from dupsearch.store.settings import add_to_setting, read_settings, write_setting

_IN_ORDER = select(texts).order_by(texts.c.id)


@dataclass(frozen=True)
class Texts:
    """Rows of the table in the order of their ids, column by column."""

    ids: Ints
    keys: Ints
    texts: list[str]
    vectors: Vectors

    def rows_of(self, ids: Ints) -> Ints:
        """The row of each id, or -1."""
        if not len(self.ids):
            return np.full(len(ids), -1)
        rows = np.searchsorted(self.ids, ids).clip(max=len(self.ids) - 1)
        return np.where(self.ids[rows] == ids, rows, -1)


@dataclass(frozen=True)
class TextCounts:
    """Ids count up from 1 and are never reused, so these numbers name a state of the table."""

    added: int
    removed: int
    generation: int
    """How often every vector has been replaced, by a change of encoder."""

    @property
    def live(self) -> int:
        return self.added - self.removed


def text_counts(sql: Connection) -> TextCounts:
    return TextCounts(*read_settings(sql, ("texts_added", "texts_removed", "generation"), 0))


def find_texts(sql: Connection, keys: Iterable[int]) -> dict[str, tuple[int, int, bytes]]:
    """The id, key and vector of each stored text that has one of `keys`."""
    query = select(texts.c.text, texts.c.id, texts.c.key, texts.c.vector)
    return {
        text: (text_id, key, vector) for text, text_id, key, vector in select_in(sql, query, texts.c.key, sorted(keys))
    }


def put_texts(sql: Connection, keys: Mapping[str, int], vectors: Mapping[str, bytes]) -> dict[str, int]:
    """Store the texts that are new, and return the id of each of `keys`."""
    ids = {text: row[0] for text, row in find_texts(sql, keys.values()).items()}
    last = text_counts(sql).added
    new = {text: text_id for text_id, text in enumerate((text for text in keys if text not in ids), last + 1)}
    put_rows(sql, texts, ((text_id, keys[text], text, vectors[text]) for text, text_id in new.items()))
    write_setting(sql, "texts_added", last + len(new))
    return ids | new


def drop_unused_texts(sql: Connection, ids: Iterable[int]) -> None:
    unused = select(texts.c.id).where(~exists().where(questions.c.text_id == texts.c.id))
    doomed = [row.id for row in select_in(sql, unused, texts.c.id, ids)]
    if doomed:
        delete_in(sql, next_vectors, next_vectors.c.text_id, doomed)
        add_to_setting(sql, "texts_removed", delete_in(sql, texts, texts.c.id, doomed))


def read_texts(sql: Connection, folder: Path) -> Texts:
    """The whole table. Its vectors are mapped from a temporary file in `folder`, so they need not fit in memory."""
    ids, keys, strings = array("q"), array("q"), []
    with TemporaryFile(dir=folder) as file:
        for text_id, key, text, vector in stream(sql, _IN_ORDER):
            ids.append(text_id)
            keys.append(key)
            strings.append(text)
            file.write(vector)
        file.flush()
        packed = mmap(file.fileno(), 0, access=ACCESS_READ) if ids else b""
    return Texts(np.array(ids), np.array(keys), strings, as_vectors(packed, len(ids)))


def load_texts(sql: Connection, ids: Ints) -> Texts:
    """Those of `ids` that still exist."""
    rows = list(select_in(sql, _IN_ORDER, texts.c.id, np.unique(ids).tolist()))
    found, keys, strings, vectors = ([row[column] for row in rows] for column in range(4))
    return Texts(np.array(found, np.int64), np.array(keys, np.int64), strings, as_vectors(b"".join(vectors), len(rows)))


def stream_vectors(sql: Connection, after: int) -> Iterator[tuple[Ints, Vectors]]:
    """The ids above `after` and their vectors, in batches."""
    query = select(texts.c.id, texts.c.vector).where(texts.c.id > after).order_by(texts.c.id)
    for rows in stream(sql, query).partitions(32_768):
        ids, vectors = zip(*rows, strict=True)
        yield np.array(ids, np.int64), as_vectors(b"".join(vectors), len(ids))


def sample_vectors(sql: Connection, size: int) -> Vectors:
    """A random sample that depends on which texts are stored, and not on the order in which they came."""
    rows = stream(sql, select(texts.c.vector).order_by(texts.c.key, texts.c.text).limit(size)).scalars().all()
    return as_vectors(b"".join(rows), len(rows))


def sample_texts(sql: Connection, size: int) -> Sequence[str]:
    return sql.scalars(select(texts.c.text).order_by(texts.c.key).limit(size)).all()


def live_text_ids(sql: Connection) -> Ints:
    return np.fromiter(stream(sql, select(texts.c.id).order_by(texts.c.key)).scalars(), np.int64)


def as_vectors(packed: bytes | mmap, rows: int) -> Vectors:
    return np.frombuffer(packed, np.int8).reshape(rows, len(packed) // max(1, rows))
