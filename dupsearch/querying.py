"""Finds the best matches for a batch of new questions."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice

import numpy as np
from sqlalchemy import Connection

from dupsearch.arrays import Vectors
from dupsearch.clustering.canonical import id_order
from dupsearch.matching.matcher import Matcher
from dupsearch.normalise import normalise, text_key, title_of
from dupsearch.results import Match
from dupsearch.search.finder import Searcher
from dupsearch.store.clusters import canonical_question, clusters_of
from dupsearch.store.questions import find_questions, questions_of_texts
from dupsearch.store.texts import find_texts, load_texts, sample_texts

MAX_TOP = 500
_DEEPEST = 2000  # FAISS on a GPU takes 2,048
_SPARE = 5
"""The matcher sees this many more texts than are shown, since its order is not the cosine's."""
_CLUSTER_SHARE = 0.6
"""The share of the places that one cluster may take while other matches wait."""


@dataclass
class _Candidate:
    text: str
    cosine: float
    questions: list[tuple[str, int | None]]
    """The id and cluster of each question with this text."""
    probability: float = 0


@dataclass(frozen=True)
class Query:
    sql: Connection
    searcher: Searcher
    matcher: Matcher
    top: int
    threshold: float

    def run(self, texts: Sequence[str], vectors: Vectors) -> list[list[Match]]:
        """`texts` are normalised. An empty one has no matches."""
        shortlists = self._shortlists(texts, vectors)
        pairs = [
            (text, candidate) for text, shortlist in zip(texts, shortlists, strict=True) for candidate in shortlist
        ]
        probabilities = self.matcher.probabilities(
            [text for text, _ in pairs],
            [found.text for _, found in pairs],
            np.array([found.cosine for _, found in pairs]),
        )
        for (_, candidate), probability in zip(pairs, probabilities.tolist(), strict=True):
            candidate.probability = probability
        return self._describe([self._choose(shortlist) for shortlist in shortlists])

    def _shortlists(self, texts: Sequence[str], vectors: Vectors) -> list[list[_Candidate]]:
        """The texts worth scoring. Where one cluster fills the neighbourhood, the search goes deeper."""
        size = self.top + _SPARE
        shortlists: list[list[_Candidate]] = [[] for _ in texts]
        pending, depth = np.flatnonzero([bool(text) for text in texts]), size
        while len(pending):
            deeper = []
            for row, near in zip(
                pending.tolist(),
                self._neighbours([texts[row] for row in pending.tolist()], vectors[pending], depth),
                strict=True,
            ):
                taken: Counter[int | None] = Counter()
                shortlists[row] = list(
                    islice((found for found in near if _within(taken, found.questions[0][1], self.top + 2)), size)
                )
                if len(shortlists[row]) < size and depth <= len(near) and depth < _DEEPEST:
                    deeper.append(row)
            pending, depth = np.array(deeper, np.int64), min(3 * depth, _DEEPEST)
        return shortlists

    def _neighbours(self, texts: Sequence[str], vectors: Vectors, depth: int) -> list[list[_Candidate]]:
        keys = [text_key(text) for text in texts]
        # A text with other spacing can have a distant vector, so it is found by its key.
        respaced = defaultdict[int, dict[int, tuple[str, float]]](dict)
        for text, (text_id, key, _) in find_texts(self.sql, set(keys)).items():
            respaced[key][text_id] = text, 1.0
        near: list[dict[int, tuple[str, float]]] = [dict(respaced[key]) for key in keys]
        found = self.searcher.search(vectors, depth, self.matcher.model.related_cosine, partial(load_texts, self.sql))
        for query, row, cosine in zip(found.queries.tolist(), found.rows.tolist(), found.cosines.tolist(), strict=True):
            near[query][found.texts.ids.item(row)] = found.texts.texts[row], cosine

        rows = list(questions_of_texts(self.sql, {text_id for each in near for text_id in each}))
        clusters = clusters_of(self.sql, (question for question, _ in rows))
        questions = defaultdict(list)
        for question, text_id in sorted(rows, key=lambda row: id_order(row[0])):
            questions[text_id].append((question, clusters.get(question)))
        return [
            [_Candidate(text, cosine, questions[text_id]) for text_id, (text, cosine) in each.items()] for each in near
        ]

    def _choose(self, shortlist: list[_Candidate]) -> list[tuple[str, int | None, float]]:
        ranked = [
            (question, cluster, found.probability)
            for found in sorted(shortlist, key=lambda found: -found.probability)
            for question, cluster in found.questions[: self.top]
        ]
        taken: Counter[int | None] = Counter()
        waits = [not _within(taken, cluster, math.ceil(_CLUSTER_SHARE * self.top)) for _, cluster, _ in ranked]
        return [ranked[place] for place in sorted(sorted(range(len(ranked)), key=waits.__getitem__)[: self.top])]

    def _describe(self, chosen: list[list[tuple[str, int | None, float]]]) -> list[list[Match]]:
        stored = find_questions(self.sql, {question for each in chosen for question, _, _ in each})
        canonical_of = cache(partial(canonical_question, self.sql))

        def match(question: str, cluster: int | None, probability: float) -> Match:
            canonical = canonical_of(cluster) if cluster else None
            return Match(
                question,
                stored[question].question,
                probability,
                "duplicate" if probability >= self.threshold else "related",
                cluster if canonical else None,
                canonical[0] if canonical else None,
                canonical[1] if canonical else None,
                json.loads(stored[question].metadata),
            )

        return [[match(*entry) for entry in each] for each in chosen]


def nearest_texts(
    sql: Connection, searcher: Searcher, matcher: Matcher, texts: Iterable[str], count: int, sampled: int
) -> list[tuple[str, str]]:
    """By cosine alone. A text that the archive has is among its own nearest."""
    anchors = list(dict.fromkeys([*map(normalise, texts), *map(title_of, sample_texts(sql, sampled))]))
    found = searcher.search(matcher.embed(anchors), count + 1, 0, partial(load_texts, sql))
    pairs = zip(found.queries.tolist(), found.rows.tolist(), strict=True)
    return [(anchors[query], title_of(found.texts.texts[row])) for query, row in pairs]


def _within(taken: Counter[int | None], cluster: int | None, quota: int) -> bool:
    """Count one more for the cluster, and say whether it is still within its quota."""
    taken[cluster] += 1
    return cluster is None or taken[cluster] <= quota
