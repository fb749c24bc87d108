"""Tokenising and batching, shared by both runtimes. A batch holds rows of one length, so nothing is padded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from dupsearch.arrays import Ints, ranks_within

MAX_WINDOWS = 4
"""A text longer than the model's window is embedded as the mean of this many windows at most."""
_MAX_CHARACTERS = 8000


@dataclass(frozen=True)
class Batch:
    rows: Ints
    """Where each row belongs in the result."""
    ids: Ints
    types: Ints


@dataclass(frozen=True)
class Spans:
    """Runs of tokens, each a slice of one flat array."""

    tokens: Ints
    starts: Ints
    lengths: Ints

    def take(self, rows: Ints) -> "Spans":
        return Spans(self.tokens, self.starts[rows], self.lengths[rows])


class Batcher:
    def __init__(self, tokenizer: Path, window: int, prompt: str = "") -> None:
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # "[SEP]" in a question is text
        self._open, self._close = self._tokenizer.encode("").ids
        template = self._tokenizer.encode("", "")
        self._separators = len(template.ids) - 2  # BERT has one, RoBERTa two
        self.marks_second = any(template.type_ids)
        """Whether the tokenizer itself would tell a network where the second text begins."""
        self._prompt = prompt
        self.room = window - 2
        """How many tokens of one text the model reads at a time."""

    def tokenise(self, texts: Sequence[str]) -> Spans:
        half = _MAX_CHARACTERS // 2
        texts = [text if len(text) <= _MAX_CHARACTERS else f"{text[:half]} {text[-half:]}" for text in texts]
        texts = [self._prompt + text for text in texts]
        rows = [row.ids for row in self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)]
        lengths = np.fromiter(map(len, rows), np.int64, len(rows))
        tokens = np.fromiter(chain(chain.from_iterable(rows), [self._close]), np.int32)
        return Spans(tokens, lengths.cumsum() - lengths, lengths)

    def windows(self, texts: Spans) -> tuple[Spans, Ints]:
        """Cut each text into windows spread from its start to its end. Also return where each text's begin."""
        counts = (-(-texts.lengths // self.room)).clip(1, MAX_WINDOWS)
        owners = np.repeat(np.arange(len(counts)), counts)
        lengths = (-(-texts.lengths // counts)).clip(max=self.room)
        shifts = (texts.lengths - lengths)[owners] * ranks_within(owners) // (counts - 1).clip(min=1)[owners]
        return Spans(texts.tokens, texts.starts[owners] + shifts, lengths[owners]), counts.cumsum() - counts

    def singles(self, texts: Spans, budget: int) -> Iterator[Batch]:
        for rows, width in _equal_lengths(texts.lengths + 2, budget):
            ids = self._read(texts.take(rows), np.arange(width)[None] - 1)
            ids[:, 0], ids[:, -1] = self._open, self._close
            yield Batch(rows, ids, np.zeros_like(ids))

    def pairs(self, first: Spans, second: Spans, budget: int) -> Iterator[Batch]:
        left, right = first.lengths.clip(max=self.room), second.lengths.clip(max=self.room)
        for rows, width in _equal_lengths(left + right + 2 + self._separators, budget):
            places, split = np.arange(width)[None], left[rows, None] + 1 + self._separators
            types = places >= split
            ids = np.where(
                types, self._read(second.take(rows), places - split), self._read(first.take(rows), places - 1)
            )
            ids[~types & (places > left[rows, None])] = self._close
            ids[:, 0], ids[:, -1] = self._open, self._close
            yield Batch(rows, ids, types.astype(np.int32))

    def _read(self, texts: Spans, places: Ints) -> Ints:
        """The tokens at `places`. A text too long for the window gives its start and its end."""
        skipped = (texts.lengths - self.room).clip(min=0)[:, None] * (places >= self.room // 2)
        return texts.tokens.take(texts.starts[:, None] + places + skipped, mode="clip")


def _equal_lengths(lengths: Ints, budget: int) -> Iterator[tuple[Ints, int]]:
    """Group row numbers by length, longest first, at about `budget` tokens a group."""
    for width in np.unique(lengths)[::-1].tolist():
        rows = np.flatnonzero(lengths == width)
        size = max(1, budget // width)
        for start in range(0, len(rows), size):
            yield rows[start : start + size], width
