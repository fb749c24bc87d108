"""What a moderator should look at: the pairs that the last run was least sure of, and clusters by size or doubt."""

from collections.abc import Iterator
from itertools import islice
from typing import Literal

from sqlalchemy import Connection

from dupsearch.batching import batched
from dupsearch.clustering.canonical import id_order
from dupsearch.clustering.marks import Rulings
from dupsearch.results import ClusterOutline, DoubtfulPair
from dupsearch.store.clusters import canonical_question, last_run
from dupsearch.store.marks import read_marks
from dupsearch.store.pairs import scores_near
from dupsearch.store.questions import find_questions, questions_of_texts
from dupsearch.store.statistics import cluster_facts

ClusterOrder = Literal["size", "doubt"]
_SURE = 0.4
"""A probability this far from the threshold needs no review."""


def doubtful_pairs(sql: Connection, limit: int, offset: int) -> list[DoubtfulPair]:
    """Pairs that marks already settle are left out. A text's first question stands for its others."""
    run, rulings = last_run(sql), Rulings(read_marks(sql))

    def unsettled() -> Iterator[tuple[str, str, float]]:
        for batch in batched(scores_near(sql, run.threshold if run else 0.5, _SURE), 200):
            rows = questions_of_texts(sql, {text_id for first, second, _ in batch for text_id in (first, second)})
            speakers = {text_id: name for name, text_id in sorted(rows, key=lambda row: id_order(row[0]))[::-1]}
            for first, second, probability in batch:
                if first in speakers and second in speakers and not rulings.settle(speakers[first], speakers[second]):
                    yield speakers[first], speakers[second], probability

    chosen = list(islice(unsettled(), offset, offset + limit))
    stored = find_questions(sql, {question for first, second, _ in chosen for question in (first, second)})
    return [DoubtfulPair(a, b, stored[a].question, stored[b].question, probability) for a, b, probability in chosen]


def outline_clusters(sql: Connection, order: ClusterOrder, limit: int, offset: int) -> list[ClusterOutline]:
    facts = sorted(cluster_facts(sql), key=lambda found: (-found.size if order == "size" else found.weakest, found.id))
    return [
        ClusterOutline(*found, *canonical)
        for found in facts[offset : offset + limit]
        if (canonical := canonical_question(sql, found.id))
    ]
