"""Changes an archive's model. It answers with the old one until a single transaction swaps in the new vectors."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection

from dupsearch.batching import overlapped
from dupsearch.matching.matcher import Matcher
from dupsearch.model_choice import describe
from dupsearch.progress import Progress
from dupsearch.store import next_vectors
from dupsearch.store.database import Database
from dupsearch.store.settings import read_setting, read_settings, write_setting


def change_model(database: Database, matcher: Matcher, progress: Progress) -> int:
    """Return how many texts were embedded."""
    wanted, embedded = describe(matcher.model), 0
    with database.read() as sql:
        if read_settings(sql, ("model", "next_model")) == [wanted, None]:
            return 0
    with database.sole_job("A cluster run or another change of model is working on"):
        with database.write() as sql:
            if read_setting(sql, "model", wanted)["vectors"] == wanted["vectors"]:
                _settle(sql, matcher)
                return 0
            if (read_setting(sql, "next_model") or {}).get("vectors") != wanted["vectors"]:
                next_vectors.forget_next_vectors(sql)
            write_setting(sql, "next_model", wanted)
        while True:  # other processes may add questions meanwhile
            embedded += _embed_rest(database, matcher, progress)
            with database.write() as sql:
                late = next_vectors.texts_after(sql, next_vectors.last_embedded(sql), matcher.chunk)
                next_vectors.put_next_vectors(sql, _embed(matcher, late))
                embedded += len(late)
                if len(late) < matcher.chunk:
                    next_vectors.swap_vectors(sql)
                    _settle(sql, matcher)
                    return embedded


def _embed_rest(database: Database, matcher: Matcher, progress: Progress) -> int:
    def batches(after: int) -> Iterator[Sequence[tuple[int, str]]]:
        while True:
            with database.read() as sql:
                batch = next_vectors.texts_after(sql, after, matcher.chunk)
            if not batch:
                return
            yield batch
            after = batch[-1][0]

    with database.read() as sql:
        total = next_vectors.count_after(sql, start := next_vectors.last_embedded(sql))
    done = 0
    with progress("Embedding again", total) as advance:
        for _, rows in overlapped(lambda batch: _embed(matcher, batch), batches(start)):
            with database.write() as sql:
                next_vectors.put_next_vectors(sql, rows)
            done += len(rows)
            advance(len(rows))
    return done


def _embed(matcher: Matcher, rows: Sequence[tuple[int, str]]) -> list[tuple[int, bytes]]:
    vectors = matcher.embed([text for _, text in rows])
    return [(text_id, bytes(vector)) for (text_id, _), vector in zip(rows, vectors, strict=True)]


def _settle(sql: Connection, matcher: Matcher) -> None:
    next_vectors.forget_next_vectors(sql)
    write_setting(sql, "next_model", None)
    write_setting(sql, "model", describe(matcher.model))
