"""One LSTM of 50 units reads both questions; the similarity is exp(-Manhattan distance)."""

from collections.abc import Sequence

import torch
from torch import nn

from dupsearch.arrays import Floats, Ints
from dupsearch.learning.labels import Labelled
from training.references.budget import Budget, Trained, by_length, step
from training.references.sequences import Sequences, word_pieces, word_vectors

_TOKENS = 50


def siamese_lstm(pairs: Labelled, budget: Budget) -> Trained:
    vectors = word_vectors()
    lstm = nn.LSTM(vectors.shape[1], 50, batch_first=True)

    def similarity(sides: list[Sequences], rows: Ints) -> torch.Tensor:
        batches = (side.take(rows) for side in sides)
        left, right = (lstm(vectors[ids])[0][range(len(rows)), last] for ids, last in batches)
        return torch.exp(-(left - right).abs().sum(dim=1))

    def predict(*texts: Sequence[str]) -> Floats:
        sides = [word_pieces(side, _TOKENS) for side in texts]
        return by_length(lambda rows: similarity(sides, rows), sides[0].lengths + sides[1].lengths)

    known = [word_pieces(side, _TOKENS) for side in (pairs.first, pairs.second)]
    labels, optimiser = torch.from_numpy(pairs.labels).float(), torch.optim.Adam(lstm.parameters())
    for rows in budget.batches(known[0].lengths + known[1].lengths, 64, epochs=25):
        step(optimiser, nn.functional.mse_loss(similarity(known, rows), labels[rows]), clip=1.25)
    return budget.trained(predict, len(pairs))
