"""A few model-written, model-labelled questions, for networks that come with no rows of their own."""

from importlib.resources import files

from dupsearch.learning.labels import Labelled
from dupsearch.normalise import normalise


def written_pairs() -> Labelled:
    """Each line of sample.txt has a question, a duplicate of it, and another question on its subject."""
    lines = files(__package__).joinpath("sample.txt").read_text("utf-8").splitlines()
    triples = [[normalise(text) for text in line.split("|")] for line in lines]
    rows = [row for first, same, other in triples for row in ((first, same, True), (first, other, False))]
    return Labelled.of(rows + [(a[1], b[2], False) for a, b in zip(triples[::4], triples[1::4], strict=False)])
