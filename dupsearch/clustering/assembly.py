"""From groups of nodes to clusters of questions, each with its canonical question and its evidence."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from dupsearch.clustering.canonical import id_order
from dupsearch.clustering.groups import Groups
from dupsearch.clustering.nodes import Nodes


class Place(NamedTuple):
    """A question in a cluster. `via_id` is its next step towards the canonical question."""

    id: str
    text_row: int
    via_id: str | None
    via_probability: float | None


def assemble(nodes: Nodes, groups: Groups, ranks: Mapping[str, float]) -> list[list[Place]]:
    """Clusters of two or more questions from largest to smallest, each with its canonical question first."""
    roots = groups.roots(nodes.question_nodes)
    clustered = np.flatnonzero(np.bincount(roots)[roots] > 1)
    own_nodes = nodes.question_nodes[clustered]
    by_root = defaultdict(list)
    for place, root, node, centrality in zip(
        *(column.tolist() for column in (clustered, roots[clustered], own_nodes, groups.centrality(own_nodes))),
        strict=True,
    ):
        question = nodes.question_ids[place]
        by_root[root].append((ranks.get(question, math.inf), -centrality, id_order(question), question, node))
    linked = defaultdict(list)
    for first, second, probability in groups.links:
        linked[first].append((second, probability))
        linked[second].append((first, probability))
    clusters = [_trace([entry[3:] for entry in sorted(entries)], linked, nodes) for entries in by_root.values()]
    return sorted(clusters, key=lambda places: (-len(places), id_order(places[0].id)))


def _trace(
    questions: list[tuple[str, int]], linked: Mapping[int, list[tuple[int, float | None]]], nodes: Nodes
) -> list[Place]:
    """Point every link towards the first question. A node's first question speaks for its others."""
    speakers = {node: question for question, node in reversed(questions)}
    steps: dict[int, tuple[str | None, float | None]] = {questions[0][1]: (None, None)}
    queue = [questions[0][1]]
    for node in queue:
        for other, probability in linked.get(node, ()):
            if other not in steps:
                steps[other] = speakers[node], probability
                queue.append(other)
    return [
        Place(
            question,
            nodes.text_rows.item(node),
            *(steps[node] if question == speakers[node] else (speakers[node], 1.0)),
        )
        for question, node in questions
    ]
