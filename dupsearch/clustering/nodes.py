"""What gets clustered. A node is a text with all its questions, or one marked question that needs to move alone."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dupsearch.arrays import Ints
from dupsearch.normalise import squeeze
from dupsearch.results import Mark
from dupsearch.store.texts import Texts


@dataclass(frozen=True)
class Nodes:
    """Node `i` is text row `i`. The nodes of marked questions that share their text come after those."""

    text_rows: Ints
    question_ids: list[str]
    question_nodes: Ints
    together: list[tuple[int, int]]
    apart: list[tuple[int, int]]
    identical: list[list[int]]
    """Sets of nodes whose texts differ at most in spacing."""


def make_nodes(texts: Texts, text_ids: Mapping[str, int], marks: Sequence[Mark]) -> Nodes:
    question_ids = list(text_ids)
    nodes = texts.rows_of(np.fromiter(text_ids.values(), np.int64, len(text_ids)))
    marked = {question for mark in marks for question in (mark.first, mark.second)}
    places = {question: place for place, question in enumerate(question_ids) if question in marked}
    sharing, extra_rows = np.bincount(nodes), list[int]()
    for _, place in sorted(places.items()):
        if sharing[row := nodes[place]] > 1:
            sharing[row] -= 1
            nodes[place] = len(texts.ids) + len(extra_rows)
            extra_rows.append(row)
    text_rows = np.concatenate([np.arange(len(texts.ids)), np.array(extra_rows, np.int64)])

    def pairs(duplicate: bool) -> list[tuple[int, int]]:
        return [(int(nodes[places[m.first]]), int(nodes[places[m.second]])) for m in marks if m.duplicate == duplicate]

    return Nodes(text_rows, question_ids, nodes, pairs(True), pairs(False), _identical(texts, text_rows))


def _identical(texts: Texts, text_rows: Ints) -> list[list[int]]:
    _, kinds, counts = np.unique(texts.keys[text_rows], return_inverse=True, return_counts=True)
    sets = defaultdict(list)
    for text, node in sorted(
        (texts.texts[text_rows[node]], node) for node in np.flatnonzero(counts[kinds] > 1).tolist()
    ):
        sets[squeeze(text)].append(node)
    return list(sets.values())
