"""The classifier: one hidden layer on the encoder's vector, plus a weight for each hashed word and word pair."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import numpy as np

from dupsearch.arrays import Floats, Ints, Vectors, unit
from dupsearch.errors import ModelError
from dupsearch.matching.features import sigmoid

BUCKETS = 2**16
_TOKENS = re.compile(r"\w+|[^\w\s]")
_MAX_CHARACTERS = 2000


@dataclass(frozen=True)
class Terms:
    """A sparse matrix with a row of length 1 for each text."""

    rows: Ints
    buckets: Ints
    values: Floats
    size: int

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        found = list(map(_buckets, texts))
        counts = np.array(list(map(len, found)), np.int64)
        buckets = np.array([bucket for each in found for bucket in each], np.int64)
        return cls(np.repeat(np.arange(len(texts)), counts), buckets, np.repeat(counts, counts) ** -0.5, len(texts))

    def times(self, weights: Floats) -> Floats:
        return np.bincount(self.rows, self.values * weights[self.buckets], self.size).astype(float)


@dataclass(frozen=True)
class Screen:
    hidden: Floats
    hidden_bias: Floats
    output: Floats
    terms: Floats
    bias: Floats
    threshold: Floats
    """The probability that gave the best F1 on rows that the fit had not seen."""

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with np.load(path, allow_pickle=False) as stored:
                return cls(**{name: stored[name].astype(np.float32) for name in stored})
        except (OSError, ValueError, TypeError, EOFError, BadZipFile) as error:
            raise ModelError(f"Cannot load {path}: {error}") from error

    def save(self, path: Path) -> None:
        np.savez(path, allow_pickle=False, **{name: np.asarray(part, np.float16) for name, part in vars(self).items()})

    def probabilities(self, texts: Sequence[str], vectors: Vectors) -> Floats:
        """`texts` are normalised."""
        dense = (unit(vectors) @ self.hidden + self.hidden_bias).clip(min=0) @ self.output
        return sigmoid(dense + Terms.of(texts).times(self.terms) + self.bias)


def _buckets(text: str) -> set[int]:
    words = _TOKENS.findall(text[:_MAX_CHARACTERS])
    terms = (*words, *map("{} {}".format, ["", *words], words))
    return {zlib.crc32(term.encode()) % BUCKETS for term in terms}
