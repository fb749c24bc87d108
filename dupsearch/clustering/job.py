"""The nightly job. It works on a snapshot and saves as it goes, so other commands carry on meanwhile."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from dupsearch.clustering.assembly import Place, assemble
from dupsearch.clustering.candidates import CandidateSearch
from dupsearch.clustering.canonical import column_ranks
from dupsearch.clustering.lineage import inherit_ids, list_changes
from dupsearch.clustering.merging import Merger
from dupsearch.clustering.nodes import Nodes, make_nodes
from dupsearch.clustering.rules import NEAR_MISS, Rules
from dupsearch.clustering.scorer import Scorer
from dupsearch.matching.matcher import Matcher
from dupsearch.model_choice import require_fit
from dupsearch.progress import Progress
from dupsearch.results import ClusterSummary
from dupsearch.search.finder import Finder
from dupsearch.store.clusters import (
    StoredMember,
    last_cluster_id,
    last_run,
    put_cluster_ids,
    put_members,
    put_run,
    read_members,
)
from dupsearch.store.database import Database
from dupsearch.store.marks import read_marks
from dupsearch.store.pairs import forget_neighbours, forget_scores, forget_scores_of_removed_texts
from dupsearch.store.questions import text_ids_by_question
from dupsearch.store.settings import read_setting, write_setting
from dupsearch.store.texts import Texts, read_texts, text_counts


@dataclass(frozen=True)
class ClusterJob:
    database: Database
    finder: Finder
    matcher: Matcher
    progress: Progress
    rules: Rules

    def run(self, full: bool, lowest: str | None, highest: str | None) -> ClusterSummary:
        with self.database.sole_job("Another cluster run or a change of model is working on"):
            with self.database.read() as sql:
                require_fit(sql, self.matcher.model)
                ranks = column_ranks(sql, lowest, highest)
            self.finder.file.refresh(self.progress, refit=self._discard_outdated_work(full))
            with self.database.read() as sql:
                texts = read_texts(sql, self.database.folder)
                nodes = make_nodes(texts, text_ids_by_question(sql), read_marks(sql))
                searcher = self.finder.searcher(sql, prefer_gpu=self.matcher.device == "cuda")
            candidates = CandidateSearch(self.database, searcher, self.matcher, texts, self.rules).run(self.progress)
            score = Scorer(self.database, self.matcher, texts)
            merger = Merger(texts.vectors, nodes, candidates, self.rules, score)
            with self.progress("Judging candidate pairs", len(candidates.first)) as advance:
                merger.run(advance)
            clusters = assemble(nodes, merger.groups, ranks)
            probabilities = self._score_members(clusters, score)
            return self._save(clusters, probabilities, texts, nodes, self._near_misses(nodes, merger), score.computed)

    def _discard_outdated_work(self, full: bool) -> bool:
        """Return whether every text has to be searched again. A `full` run that was interrupted carries on."""
        with self.database.write() as sql:
            before = read_setting(sql, "clustering", {})
            now = {
                "model": self.matcher.model.score_fingerprint,
                "floor": self.rules.floor,
                "removed": text_counts(sql).removed,
            }
            restart = full and not before.get("unfinished_full")
            if restart or before.get("model") != now["model"]:
                forget_scores(sql)
            elif before["removed"] != now["removed"]:
                forget_scores_of_removed_texts(sql)
            if search_again := restart or before.get("floor") != now["floor"]:
                forget_neighbours(sql)
            write_setting(sql, "clustering", now | {"unfinished_full": full})
        return search_again

    def _score_members(self, clusters: list[list[Place]], score: Scorer) -> list[float]:
        pairs = np.array(
            [(places[0].text_row, place.text_row) for places in clusters for place in places], np.int64
        ).reshape(-1, 2)
        with self.progress("Scoring members", score.count_missing(*pairs.T)) as advance:
            return score(pairs[:, 0], pairs[:, 1], advance).tolist()

    def _near_misses(self, nodes: Nodes, merger: Merger) -> int:
        roots = merger.groups.roots(nodes.question_nodes)
        best = merger.best[nodes.question_nodes[np.bincount(roots)[roots] == 1]]
        return int(((best >= NEAR_MISS * self.rules.threshold) & (best < self.rules.threshold)).sum())

    def _save(
        self,
        clusters: list[list[Place]],
        probabilities: list[float],
        texts: Texts,
        nodes: Nodes,
        near_misses: int,
        scored: int,
    ) -> ClusterSummary:
        with self.database.read() as sql:
            before, previous = read_members(sql), last_run(sql)
            lineage = inherit_ids(before, [[place.id for place in places] for places in clusters], last_cluster_id(sql))
        remaining = iter(probabilities)
        after = {
            question: StoredMember(
                question, texts.ids.item(row), cluster_id, places[0].id, next(remaining), via, via_probability
            )
            for cluster_id, places in zip(lineage.ids, clusters, strict=True)
            for question, row, via, via_probability in places
        }
        summary = ClusterSummary(
            run=previous.run + 1 if previous else 1,
            finished=datetime.now(UTC).isoformat(timespec="seconds"),
            threshold=self.rules.threshold,
            questions=len(nodes.question_ids),
            clusters=len(clusters),
            clustered=len(after),
            largest=max(map(len, clusters), default=0),
            near_misses=near_misses,
            scored=scored,
            changes=dict(Counter(lineage.kinds.values()).most_common()),
        )
        changes = list_changes(summary.run, before, after, lineage.kinds)
        with self.database.write() as sql:
            put_members(sql, before, after)
            put_cluster_ids(sql, lineage.successors)
            put_run(sql, summary, changes)
            write_setting(sql, "clustering", read_setting(sql, "clustering") | {"unfinished_full": False})
        return summary
