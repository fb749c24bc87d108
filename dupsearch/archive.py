"""The facade: everything that can be done with an archive."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sized
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from itertools import repeat
from pathlib import Path
from typing import Self

from dupsearch import reviewing
from dupsearch.batching import batched
from dupsearch.clustering.job import ClusterJob
from dupsearch.clustering.marks import Rulings
from dupsearch.clustering.rules import Rules
from dupsearch.errors import InputError, StorageError
from dupsearch.executors import Executor, open_executor
from dupsearch.health import describe_archive, script_notes
from dupsearch.indexing.importer import Importer
from dupsearch.indexing.items import Addable, as_questions
from dupsearch.indexing.reembedding import change_model
from dupsearch.matching.matcher import Matcher
from dupsearch.model_choice import ModelChoice, require_fit
from dupsearch.normalise import body_opening, is_blank, stored_text
from dupsearch.progress import Progress, silent
from dupsearch.querying import MAX_TOP, Query, nearest_texts
from dupsearch.results import (
    Change,
    Check,
    Cluster,
    ClusterOutline,
    ClusterSummary,
    DoubtfulPair,
    IndexSummary,
    Info,
    Mark,
    Match,
    Question,
    Screening,
)
from dupsearch.reviewing import ClusterOrder
from dupsearch.runtime.folder import ModelFolder, open_model
from dupsearch.scoring import stream_scores
from dupsearch.screening.screener import Screener
from dupsearch.search.finder import Finder
from dupsearch.search.index_file import IndexFile
from dupsearch.store import clusters, marks, schema
from dupsearch.store.database import Database
from dupsearch.store.opening import back_up, move_to_postgres, open_database
from dupsearch.store.questions import count_rows, delete_questions, find_questions, require_questions

DEFAULT_INDEX = "indexes/default"
_GPU_QUERIES = 256


class Archive:
    """An indexed archive of questions. Get one from `Archive.open`."""

    def __init__(self, database: Database, executor: Executor, model: ModelFolder | None, progress: Progress) -> None:
        self._database, self._executor, self._progress = database, executor, progress
        self._models, self._finder = ModelChoice(executor, model), Finder(IndexFile(database), executor.index)
        self._screener = lru_cache(1)(Screener)

    @classmethod
    def open(
        cls,
        index: str | os.PathLike[str] | None = None,
        *,
        db: str | None = None,
        model: str | os.PathLike[str] | None = None,
        device: str = "auto",
        scheduler: str | None = None,
        create: bool = True,
        progress: Progress = silent,
    ) -> Self:
        """Open the folder `index`, by default `$DUPSEARCH_INDEX` or `indexes/default`.

        `db`, by default `$DUPSEARCH_DB`, is the URL of a PostgreSQL database that holds the archive.
        `scheduler` is the address of a Dask cluster for the heavy steps, or `local:N`.
        """
        wanted = open_model(model) if model else None
        folder = Path(index or os.environ.get("DUPSEARCH_INDEX") or DEFAULT_INDEX)
        database = open_database(folder, os.environ.get("DUPSEARCH_DB") if db is None else db)
        database.prepare(create)
        return cls(database, open_executor(device, scheduler), wanted, progress)

    @property
    def matcher(self) -> Matcher:
        """The model that was named when the archive was opened, or else the one that it remembers."""
        with self._database.read() as sql:
            return self._models.matcher(sql)

    def use_model(self, model: str | os.PathLike[str]) -> int:
        """Change the archive's model, and return how many texts had to be embedded again.

        Until all are, the archive keeps its old model. An interrupted call carries on where it stopped.
        """
        embedded = change_model(self._database, self._executor.matcher(open_model(model)), self._progress)
        self._models = ModelChoice(self._executor)
        self._finish_write(deleted=False)
        return embedded

    def close(self) -> None:
        self._database.close()
        self._executor.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __len__(self) -> int:
        with self._database.read() as sql:
            return count_rows(sql, schema.questions)

    def add(
        self,
        questions: Iterable[Addable] | Mapping[str, str],
        *,
        id_prefix: str = "",
        sync: bool = False,
        force: bool = False,
    ) -> IndexSummary:
        """Add or update questions: texts, `(id, text)` pairs, a mapping from id to text, or `Question`s.

        `sync` also removes the questions that are not among them. `force` allows an input that would remove most
        of the archive, or that gives its ids to unrelated questions.
        """
        importer = Importer(self._database, matcher := self.matcher, self._progress)
        summary = importer.run(as_questions(questions), id_prefix, sync, force)
        self._finish_write(deleted=bool(summary.updated or summary.removed))
        with self._database.read() as sql:
            return replace(summary, notes=tuple(script_notes(sql, matcher)))

    def remove(self, ids: Iterable[str] | str) -> int:
        """Forget questions, their text and their marks. Return how many of them the archive had."""
        with self._database.write() as sql:
            removed = delete_questions(sql, [ids] if isinstance(ids, str) else list(map(str, ids)))
        self._finish_write(deleted=True)
        return removed

    def get(self, ids: Iterable[str]) -> dict[str, str]:
        """The text of each of the ids that the archive has."""
        with self._database.read() as sql:
            return {question_id: row.question for question_id, row in find_questions(sql, ids).items()}

    def query(self, text: str, *, body: str = "", top: int = 5, threshold: float = 0.5) -> list[Match]:
        """The best matches for a new question, the likeliest first."""
        return self.check(text, body=body, top=top, threshold=threshold, screen=False).matches

    def check(self, text: str, *, body: str = "", top: int = 5, threshold: float = 0.5, screen: bool = True) -> Check:
        """`query` and `screen` together, for little more than the price of the first."""
        if is_blank(text):
            raise InputError("The query is empty.")
        [result] = self.check_many([Question(text, body=body)], top=top, threshold=threshold, screen=screen)
        return result

    def query_many(
        self, texts: Iterable[str | Question], *, top: int = 5, threshold: float = 0.5
    ) -> Iterator[list[Match]]:
        """`query` for each text, in batches. An empty text has no matches."""
        return (result.matches for result in self.check_many(texts, top=top, threshold=threshold, screen=False))

    def check_many(
        self, texts: Iterable[str | Question], *, top: int = 5, threshold: float = 0.5, screen: bool = True
    ) -> Iterator[Check]:
        """`check` for each text, in batches."""
        _check_threshold(threshold)
        if not 1 <= top <= MAX_TOP:
            raise InputError(f"top must be from 1 to {MAX_TOP}, not {top}.")

        def run(batch: list[str]) -> list[Check]:
            with self._database.read() as sql:
                require_fit(sql, (matcher := self._models.matcher(sql)).model)
                on_gpu = (total is None or total >= _GPU_QUERIES) and matcher.device == "cuda"
                vectors = matcher.embed(batch)
                matches = Query(sql, self._finder.searcher(sql, on_gpu), matcher, top, threshold).run(batch, vectors)
            return list(map(Check, matches, self._screener(matcher).run(batch, vectors) if screen else repeat(None)))

        total = len(texts) if isinstance(texts, Sized) else None
        questions = (Question(text) if isinstance(text, str) else text for text in texts)
        stored = (stored_text(question.question, body_opening(question.body)) for question in questions)
        with self._progress("Matching", total) as advance:
            for batch in batched(stored, 1 if total == 1 else self.matcher.chunk // 2):
                results = run(batch)
                advance(len(batch))
                yield from results

    def screen(self, texts: Iterable[str], *, threshold: float | None = None) -> list[Screening]:
        """How likely each text is a provocation rather than a question, by this archive's model."""
        return list(self._screener(self.matcher).stream(texts, threshold, self._progress))

    def nearest(self, texts: Iterable[str], count: int, sampled: int = 0) -> list[tuple[str, str]]:
        """Pair each text, and `sampled` of the archive's own, with its nearest texts. All come back normalised."""
        with self._database.read() as sql:
            require_fit(sql, (matcher := self._models.matcher(sql)).model)
            return nearest_texts(sql, self._finder.searcher(sql), matcher, texts, count, sampled)

    def score(self, pairs: Iterable[tuple[str, str]]) -> list[float]:
        """The probability that each pair of texts asks the same thing, by this archive's model."""
        return list(stream_scores(self.matcher, pairs, self._progress))

    def cluster(
        self,
        *,
        threshold: float = 0.5,
        full: bool = False,
        canonical_min: str | None = None,
        canonical_max: str | None = None,
    ) -> ClusterSummary:
        """Bring the clusters up to date. `clusters` and `changes` then give the result.

        The canonical question is the most central one, or the one with the least or the most in a metadata column.
        """
        _check_threshold(threshold)
        matcher = self.matcher
        job = ClusterJob(self._database, self._finder, matcher, self._progress, Rules.at(threshold, matcher.model))
        return job.run(full, canonical_min, canonical_max)

    def clusters(self) -> Iterator[Cluster]:
        """The last run's clusters, less the questions that were removed or edited since."""
        with self._database.read() as sql:
            yield from clusters.stream_clusters(sql)

    def find_cluster(self, cluster_id: int) -> Cluster | None:
        """The cluster with this id, or the one that took over from it. None if there is none any more."""
        with self._database.read() as sql:
            return next(clusters.stream_clusters(sql, clusters.follow_successors(sql, cluster_id)), None)

    def cluster_of(self, question_id: str) -> Cluster | None:
        with self._database.read() as sql:
            require_questions(sql, [question_id])
            cluster_id = clusters.clusters_of(sql, [question_id]).get(question_id)
            return next(clusters.stream_clusters(sql, cluster_id), None) if cluster_id else None

    def outline_clusters(self, order: ClusterOrder = "size", limit: int = 50, offset: int = 0) -> list[ClusterOutline]:
        """The largest clusters first or, by "doubt", those with the least likely member."""
        with self._database.read() as sql:
            return reviewing.outline_clusters(sql, order, limit, offset)

    def doubtful_pairs(self, limit: int = 50, offset: int = 0) -> list[DoubtfulPair]:
        """The unmarked pairs that cluster runs have scored nearest to the threshold."""
        with self._database.read() as sql:
            return reviewing.doubtful_pairs(sql, limit, offset)

    def last_run(self) -> ClusterSummary | None:
        with self._database.read() as sql:
            return clusters.last_run(sql)

    def changes(self, since: int | None = None) -> Iterator[Change]:
        """What the last run changed, or every run after run number `since`, in order."""
        with self._database.read() as sql:
            last = clusters.last_run(sql)
            if last:
                yield from clusters.stream_changes(sql, last.run - 1 if since is None else since)

    def mark(self, first: str, second: str, *, duplicate: bool) -> None:
        """Record a person's ruling. It holds from the next `cluster` on."""
        self.add_marks([Mark(str(first), str(second), duplicate)])

    def add_marks(self, rulings: Iterable[Mark]) -> int:
        """Record all of the marks or none. Return how many were new."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        wanted = [replace(mark, made=mark.made or now) for mark in rulings]
        with self._database.write() as sql:
            require_questions(sql, [question for mark in wanted for question in (mark.first, mark.second)])
            new = list(filter(Rulings(marks.read_marks(sql)).add, wanted))
            marks.put_marks(sql, new)
        return len(new)

    def unmark(self, first: str, second: str) -> None:
        with self._database.write() as sql:
            if not marks.delete_mark(sql, str(first), str(second)):
                raise InputError(f"There is no mark on {first} and {second}.")

    def marks(self) -> list[Mark]:
        with self._database.read() as sql:
            return marks.read_marks(sql)

    def report(self) -> str:
        """One self-contained HTML page about the archive and its clusters."""
        from dupsearch.report.archive import render_report

        with self._database.read() as sql:
            return render_report(sql, self._database.folder.resolve().name)

    def backup(self, folder: str | os.PathLike[str]) -> None:
        """Copy the archive, while it is in use, into a new index folder."""
        back_up(self._database, Path(folder), self._progress)

    def migrate(self, db: str) -> None:
        """Move a SQLite archive into an empty PostgreSQL database, which the index folder then remembers."""
        old, self._database = self._database, move_to_postgres(self._database, db, self._progress)
        old.close()
        self._finder = Finder(IndexFile(self._database), self._executor.index)
        self._finish_write(deleted=False)

    def warm_up(self) -> None:
        """Load the model and bring the search index up to date, so that the next query waits for neither."""
        with suppress(StorageError):  # a read-only index still answers
            self._finder.file.refresh()
        with self._database.read() as sql:
            require_fit(sql, (matcher := self._models.matcher(sql)).model)
            self._finder.searcher(sql)
        matcher.warm_up()

    def info(self) -> Info:
        with self._database.read() as sql:
            return describe_archive(sql, self._database, self._finder.file, self._models.matcher(sql))

    def _finish_write(self, deleted: bool) -> None:
        self._finder.file.refresh(self._progress)
        if deleted:
            self._database.purge()


def _check_threshold(threshold: float) -> None:
    if not 0 < threshold <= 1:
        raise InputError(f"The threshold must be above 0 and at most 1, not {threshold}.")
