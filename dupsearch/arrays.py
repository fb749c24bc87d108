"""The array types that layers hand to one another, and the arithmetic on stored vectors."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.signedinteger]
Flags = NDArray[np.bool_]
Vectors = NDArray[np.int8]
"""One row per text. Only a row's direction counts."""

_BLOCK = 4096


def to_vectors(rows: Floats) -> Vectors:
    """Round embeddings to the stored form. Every command rounds alike, so a pair has one cosine."""
    peaks = np.abs(rows).max(axis=1, keepdims=True).clip(min=1e-9)
    return np.rint(rows * (127 / peaks)).astype(np.int8)


def unit(vectors: Vectors) -> NDArray[np.float32]:
    """Scale each row to length 1."""
    rows = vectors.astype(np.float32)
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows)).clip(min=1)[:, None]
    return rows


def cosines(left: Vectors, right: Vectors, first: Ints, second: Ints) -> Floats:
    """The cosine of `left[first[i]]` and `right[second[i]]`. Integer sums make it the same on every machine."""
    result = np.empty(len(first))
    for start in range(0, len(first), _BLOCK):
        part = slice(start, start + _BLOCK)
        a, b = left[first[part]].astype(np.float32), right[second[part]].astype(np.float32)
        ab, aa, bb = (np.einsum("ij,ij->i", x, y).astype(np.float64) for x, y in ((a, b), (a, a), (b, b)))
        result[part] = ab / np.sqrt(aa * bb).clip(min=1)
    return result


def ranks_within(groups: Ints) -> Ints:
    """Number the items of each run of equal values from 0: `[4, 4, 7]` gives `[0, 1, 0]`. `groups` is sorted."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)
