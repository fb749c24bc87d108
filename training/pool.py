"""The pool of pairs that a teacher scores and the students learn."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Any, Self

import numpy as np
import pyarrow
from pyarrow import parquet

from benchmarks.csv_rows import read_rows
from dupsearch.arrays import Floats, Ints, to_vectors
from dupsearch.learning.labels import Labelled
from dupsearch.normalise import normalise
from dupsearch.search.exact import ExactIndex
from training.datasets import corpus, labelled
from training.variants import make_variants

UNLABELLED = -1
_NEIGHBOURS, _NEAR, _FAR_SHARE = 12, 0.68, 0.08
_VARIANTS_PER_RULE = 35_000


@dataclass(frozen=True)
class Pool:
    """On disk, `texts.parquet` has `text`, and `pairs.parquet` has the other fields: `a` and `b` are rows of texts."""

    texts: list[str]
    a: Ints
    b: Ints
    kind: Any
    label: Ints
    teacher_logit: Floats

    @classmethod
    def of(cls, rows: Iterable[tuple[str, str, int, str]]) -> Self:
        first, second, labels, kinds = zip(*rows, strict=True)
        places = {text: place for place, text in enumerate(dict.fromkeys(first + second))}
        a, b = (np.array([places[text] for text in side]) for side in (first, second))
        return cls(list(places), a, b, np.array(kinds, object), np.array(labels, np.int8), np.zeros(len(a)))

    @classmethod
    def read(cls, folder: Path) -> Self:
        pairs = parquet.read_table(folder / "pairs.parquet")
        columns = {name: np.array(pairs[name]) for name in ("a", "b", "kind", "label", "teacher_logit")}
        return cls(parquet.read_table(folder / "texts.parquet")["text"].to_pylist(), **columns)

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        columns = dict(vars(self))
        parquet.write_table(pyarrow.table({"text": columns.pop("texts")}), folder / "texts.parquet")
        parquet.write_table(pyarrow.table(columns), folder / "pairs.parquet")

    def take(self, rows: Ints) -> Self:
        return replace(self, **{name: column[rows] for name, column in vars(self).items() if name != "texts"})

    def pairs(self) -> Labelled:
        first, second = ([normalise(self.texts[row]) for row in side.tolist()] for side in (self.a, self.b))
        return Labelled(first, second, self.label == 1)


def mine_pool(data: Path, encoder: Any) -> Pool:
    """The labelled pairs, rule-made variants, and near neighbours, which stay unlabelled."""
    texts, chance = list(dict.fromkeys(map(normalise, corpus(data)))), Random(0)
    rows: list[tuple[str, str, int, str]] = list(make_variants(texts, _VARIANTS_PER_RULE, chance))
    for kind, name in (("quora", "quora_train.csv.gz"), ("paws", "paws_wiki_train.csv")):
        known = labelled(read_rows(data / name))
        rows += zip(known.first, known.second, known.labels.tolist(), [kind] * len(known), strict=True)
    vectors = encoder.encode(texts, batch_size=256, normalize_embeddings=True)
    cosines, found = ExactIndex(np.arange(len(texts)), to_vectors(vectors)).search(vectors, _NEIGHBOURS)
    kept = (cosines > _NEAR) | (np.random.default_rng(0).random(found.shape) < _FAR_SHARE)
    near = np.unique(np.sort([np.nonzero(kept)[0], found[kept]], axis=0), axis=1).T.tolist()
    rows += [(texts[a], texts[b], UNLABELLED, "mined") for a, b in near if a != b]
    rows += [(text, chance.choice(texts), UNLABELLED, "random") for text in texts[::10]]
    return Pool.of(rows)
