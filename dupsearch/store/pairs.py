"""The nightly job's finished work: each text's neighbours, and every pair that the matcher has scored."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection, exists, func, select

from dupsearch.arrays import Flags, Floats, Ints
from dupsearch.store.bulk import delete_in, put_rows, stream
from dupsearch.store.schema import neighbours, scores, texts

_ENTRY = np.dtype([("id", "<i4"), ("cosine", "<f4"), ("suspect", "?")])


@dataclass(frozen=True)
class NeighbourLists:
    """`searched` and `crowding` have an item per text; the rest, per neighbour, grouped in the order of `searched`."""

    searched: Ints
    crowding: Floats
    counts: Ints
    ids: Ints
    cosines: Floats
    suspect: Flags

    @property
    def owners(self) -> Ints:
        return np.repeat(self.searched, self.counts)


def read_neighbours(sql: Connection) -> NeighbourLists:
    searched, found, crowding = list(zip(*sql.execute(select(neighbours)).all(), strict=True)) or ((), (), ())
    counts = [len(packed) // _ENTRY.itemsize for packed in found]
    entries = np.frombuffer(b"".join(found), _ENTRY)
    return NeighbourLists(
        np.array(searched, np.int64),
        np.array(crowding),
        np.array(counts, np.int64),
        entries["id"],
        entries["cosine"],
        entries["suspect"],
    )


def put_neighbours(sql: Connection, lists: NeighbourLists) -> None:
    entries = np.empty(len(lists.ids), _ENTRY)
    entries["id"], entries["cosine"], entries["suspect"] = lists.ids, lists.cosines, lists.suspect
    packed, ends = entries.tobytes(), (lists.counts.cumsum() * _ENTRY.itemsize).tolist()
    found = (packed[start:end] for start, end in zip([0, *ends], ends, strict=False))
    put_rows(sql, neighbours, zip(lists.searched.tolist(), found, lists.crowding.tolist(), strict=True))


def forget_neighbours(sql: Connection, text_ids: Ints | None = None) -> None:
    if text_ids is None:
        sql.execute(neighbours.delete())
    else:
        delete_in(sql, neighbours, neighbours.c.text_id, text_ids.tolist())


def pair_codes(first: Ints, second: Ints) -> Ints:
    """One number for a pair of ids, in either order."""
    return np.minimum(first, second).astype(np.int64) << 32 | np.maximum(first, second)


def read_scores(sql: Connection) -> dict[int, float]:
    """Probabilities by `pair_codes`."""
    return {first << 32 | second: probability for first, second, probability in stream(sql, select(scores))}


def put_scores(sql: Connection, found: Iterable[tuple[int, float]]) -> None:
    put_rows(sql, scores, ((code >> 32, code & 0xFFFFFFFF, probability) for code, probability in found))


def forget_scores(sql: Connection) -> None:
    sql.execute(scores.delete())


def forget_scores_of_removed_texts(sql: Connection) -> None:
    for side in (scores.c.first, scores.c.second):
        sql.execute(scores.delete().where(~exists().where(texts.c.id == side)))


def scores_near(sql: Connection, threshold: float, reach: float) -> Iterator[tuple[int, int, float]]:
    """Two text ids and their probability, from the nearest to the threshold outwards."""
    distance = func.abs(scores.c.probability - threshold)
    query = select(scores).where(distance < reach).order_by(distance, scores.c.first, scores.c.second)
    start, size = 0, 1000
    while rows := sql.execute(query.offset(start).limit(size)).all():
        yield from ((first, second, probability) for first, second, probability in rows)
        start, size = start + size, 4 * size
