"""Cut two long texts down to the passages where they differ, so that shared text cannot hide a difference."""

from collections.abc import Iterator
from dataclasses import dataclass

from rapidfuzz.distance import LCSseq

_SHARED_RUN = 12
"""So many equal words in a row are shared text, and not the chance overlap of two wordings."""
_CONTEXT = 12
_FEWEST_WORDS = 5
_MAX_EXCERPTS = 6
_MAX_ALIGNED = 5000


@dataclass
class _Passage:
    """Word positions of one differing passage in both texts."""

    a_start: int
    a_end: int
    b_start: int
    b_end: int

    @property
    def sizes(self) -> tuple[int, int]:
        return self.a_end - self.a_start, self.b_end - self.b_start

    def widen(self, before: int, after: int) -> None:
        self.a_start, self.b_start = self.a_start - before, self.b_start - before
        self.a_end, self.b_end = self.a_end + after, self.b_end + after


def differing_excerpts(a: str, b: str) -> list[tuple[str, str]]:
    """Pairs of excerpts, each a difference with the rest of its sentence. The texts match only if all pairs do."""
    left, right = a.split(" "), b.split(" ")
    passages = sorted(_differences(left, right), key=lambda passage: -sum(passage.sizes))[:_MAX_EXCERPTS]
    for passage in passages:
        _add_context(passage, left, right)
    excerpts = [(" ".join(left[p.a_start : p.a_end]), " ".join(right[p.b_start : p.b_end])) for p in passages]
    return excerpts or [(a, b)]


def _differences(left: list[str], right: list[str]) -> Iterator[_Passage]:
    a_at = b_at = 0
    for a_start, b_start, size in [*_shared_runs(left, right), (len(left), len(right), 0)]:
        if (a_start, b_start) != (a_at, b_at):
            yield _Passage(a_at, a_start, b_at, b_start)
        a_at, b_at = a_start + size, b_start + size


def _shared_runs(left: list[str], right: list[str]) -> list[tuple[int, int, int]]:
    """Aligning takes the product of the lengths, so past a size only a shared opening and ending are found."""
    opening = _equal_words(left, right)
    ending = _equal_words(left[opening:][::-1], right[opening:][::-1])
    middles = left[opening : len(left) - ending], right[opening : len(right) - ending]
    blocks = LCSseq.opcodes(*middles).as_matching_blocks() if max(map(len, middles)) <= _MAX_ALIGNED else []
    runs = [
        (0, 0, opening),
        *((opening + block.a, opening + block.b, block.size) for block in blocks),
        (len(left) - ending, len(right) - ending, ending),
    ]
    return [run for run in runs if run[2] >= _SHARED_RUN]


def _add_context(passage: _Passage, left: list[str], right: list[str]) -> None:
    """Widen to whole sentences. A greeting or a sign-off says little alone, so it takes a neighbour as well."""
    before = left[max(0, passage.a_start - _CONTEXT) : passage.a_start][::-1][: passage.b_start]
    after = left[passage.a_end : passage.a_end + _CONTEXT][: len(right) - passage.b_end]
    closed = all(_ends_sentence(words[end - 1]) for words, end in ((left, passage.a_end), (right, passage.b_end)))
    back = _sentence_length(before)
    ahead = 0 if closed else min(len(after), _sentence_length(after) + 1)
    if min(passage.sizes) + back + ahead < _FEWEST_WORDS:
        if before:
            back = min(len(before), back + 1 + _sentence_length(before[back + 1 :]))
        else:
            ahead = min(len(after), ahead + 1 + _sentence_length(after[ahead:]))
    passage.widen(back, ahead)


def _sentence_length(words: list[str]) -> int:
    return next((at for at, word in enumerate(words) if _ends_sentence(word)), len(words))


def _ends_sentence(word: str) -> bool:
    return word.endswith((".", "?", "!", ":"))


def _equal_words(left: list[str], right: list[str]) -> int:
    return next((at for at, (x, y) in enumerate(zip(left, right, strict=False)) if x != y), min(len(left), len(right)))
