"""What follows a first run on a large archive: search recall, and ten nights of 1% new questions."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import faiss
import numpy as np

from benchmarks.metrics import cluster_labels, same_membership
from benchmarks.processes import index_and_cluster, run_module, write_csv
from benchmarks.workloads import Workload
from dupsearch import Archive
from dupsearch.arrays import unit
from dupsearch.search.finder import Finder
from dupsearch.search.index_file import IndexFile
from dupsearch.store.opening import open_database
from dupsearch.store.texts import read_texts

NIGHTS = 10


def recall(index: Path, k: int = 20, floor: float = 0.7) -> float:
    """The share of 3,000 texts' exact `k` nearest above `floor` that the archive's own search finds."""
    database = open_database(index)
    with database.read() as sql:
        texts = read_texts(sql, index)
        searcher = Finder(IndexFile(database)).searcher(sql)
    rows = np.random.default_rng(0).permutation(len(texts.ids))[:3000]
    cosines, nearest = faiss.knn(unit(texts.vectors[rows]), unit(texts.vectors), k + 1, faiss.METRIC_INNER_PRODUCT)
    wanted = (cosines > floor) & (nearest != rows[:, None])
    found = searcher.search(texts.vectors[rows], k + 1, floor, lambda ids: texts)
    exact = np.nonzero(wanted)[0] * len(texts.ids) + nearest[wanted]
    return float(np.isin(exact, found.queries * len(texts.ids) + found.rows).mean())


def night_rows(workload: Workload, index: Path, first_run: float) -> Iterator[list[object]]:
    size = len(workload.questions)
    step, seconds = size // 100, []
    for start in range(0, NIGHTS * step, step):
        rows = enumerate(workload.spare[start : start + step], size + start)
        indexing, clustering = index_and_cluster(write_csv(index / "new.csv", ["id", "question"], rows), index)
        seconds.append((indexing + clustering).seconds)
    yield ["first `index` + `cluster`", f"{first_run:.0f} s"]
    yield [
        f"a night of {step:,} new questions: median (range)",
        f"{median(seconds):.1f} s ({min(seconds):.1f} to {max(seconds):.1f})",
    ]
    yield ["first run / median night", f"{first_run / median(seconds):.1f}x"]
    with Archive.open(index) as archive:
        nightly = cluster_labels(archive, size + NIGHTS * step)
        run_module("dupsearch", "cluster", "--full", "--index", index)
        full = cluster_labels(archive, size + NIGHTS * step)
    overlaps = Counter(zip(nightly.tolist(), full.tolist(), strict=True))
    best: dict[int, tuple[int, int]] = {}
    for (ours, theirs), shared in overlaps.most_common():
        best.setdefault(theirs, (ours, shared))
    kept = dict(sorted(best.values(), key=lambda match: match[1]))  # one nightly cluster for one full cluster
    yield ["questions in the same cluster as after `--full`", f"{sum(kept.values()) / len(full):.2%}"]
    yield ["questions whose cluster has exactly the same members", f"{same_membership(nightly, full):.2%}"]
