"""Embedding 32, dropout, LSTM 32, dropout, dense, over both questions as one sequence of stems."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache

import snowballstemmer
import torch
from num2words import num2words
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from torch import nn

from dupsearch.arrays import Floats, Ints
from dupsearch.learning.labels import Labelled
from training.references.budget import Budget, Trained, by_length, step
from training.references.sequences import Sequences

_ACRONYMS = {
    "ai": "artificial intelligence",
    "ml": "machine learning",
    "usa": "america",
    "uk": "united kingdom",
    "pm": "prime minister",
    "cs": "computer science",
    "iit": "indian institute technology",
    "mba": "master business administration",
}
_STEMMER = snowballstemmer.stemmer("english")


@cache
def _stems(word: str) -> list[str]:
    if word.isdigit() and len(word) < 13:
        return _STEMMER.stemWords(re.findall("[a-z]+", num2words(int(word))))
    return _STEMMER.stemWords([part for part in _ACRONYMS.get(word, word).split() if part not in ENGLISH_STOP_WORDS])


def _clean(first: Sequence[str], second: Sequence[str]) -> list[list[str]]:
    joined = (re.findall("[a-z]+|[0-9]+", f"{a} {b}".lower()) for a, b in zip(first, second, strict=True))
    return [[stem for word in words for stem in _stems(word)] for words in joined]


def stacked_lstm(pairs: Labelled, budget: Budget) -> Trained:
    cleaned = _clean(pairs.first, pairs.second)
    common = Counter(stem for row in cleaned for stem in row).most_common(30_000)
    numbers = {stem: number for number, (stem, _) in enumerate(common, 1)}
    words, lstm, dense = nn.Embedding(len(numbers) + 1, 32), nn.LSTM(32, 32, batch_first=True), nn.Linear(32, 1)
    nn.init.uniform_(words.weight, -0.05, 0.05)
    model = nn.ModuleList([words, lstm, dense, dropout := nn.Dropout(0.2)])

    def encode(rows: list[list[str]]) -> Sequences:
        return Sequences(([numbers.get(stem, 0) for stem in row] for row in rows), 60)

    def logits(sequences: Sequences, rows: Ints) -> torch.Tensor:
        ids, last = sequences.take(rows)
        return dense(dropout(lstm(dropout(words(ids)))[0][range(len(rows)), last]))[:, 0]

    def predict(first: Sequence[str], second: Sequence[str]) -> Floats:
        sequences = encode(_clean(first, second))
        return by_length(lambda rows: logits(sequences, rows).sigmoid(), sequences.lengths)

    known, labels = encode(cleaned), torch.from_numpy(pairs.labels).float()
    optimiser = torch.optim.RMSprop(model.parameters(), lr=0.001, alpha=0.9)
    for rows in budget.batches(known.lengths, 64, epochs=5):
        step(optimiser, nn.functional.binary_cross_entropy_with_logits(logits(known, rows), labels[rows]))
    model.eval()
    return budget.trained(predict, len(pairs))
