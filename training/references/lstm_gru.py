"""A weighted average of two LSTM + GRU networks, one with attention and one with capsules."""

import re
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from dupsearch.arrays import Flags, Floats, Ints
from training.references.budget import Budget, Trained, by_length, step
from training.references.sequences import Sequences, word_pieces, word_vectors

_UNITS, _TOKENS, _CAPSULES, _CAPSULE_SIZE = 64, 70, 10, 10
_SHARES = (0.55, 0.45)
_SPELLING = {
    "colour": "color",
    "centre": "center",
    "favourite": "favorite",
    "qoura": "quora",
    "didnt": "did not",
    "doesnt": "does not",
    "isnt": "is not",
    "shouldnt": "should not",
    "can't": "cannot",
    "won't": "will not",
}


def _clean(text: str) -> str:
    text = re.sub(r"[a-z']+", lambda word: _SPELLING.get(word[0], word[0]), text.lower().replace("’", "'"))
    return re.sub(r"\d{2,}", lambda number: "#" * min(5, len(number[0])), re.sub(r"[^\w\s]", r" \g<0> ", text))


class _Network(nn.Module):
    def __init__(self, vectors: torch.Tensor, capsules: bool) -> None:
        super().__init__()
        self.vectors, self.capsules = vectors, capsules
        self.lstm = nn.LSTM(vectors.shape[1], _UNITS, batch_first=True, bidirectional=True)
        self.gru = nn.GRU(2 * _UNITS, _UNITS, batch_first=True, bidirectional=True)
        self.read = nn.Linear(2 * _UNITS, _CAPSULES * _CAPSULE_SIZE if capsules else 1)
        width = 2 * _UNITS + (_CAPSULES * _CAPSULE_SIZE if capsules else 2 * _UNITS)
        self.head = nn.Sequential(nn.Linear(width, 32), nn.ReLU(), nn.Dropout(0.1), nn.Linear(32, 1))

    def forward(self, ids: torch.Tensor, last: torch.Tensor) -> torch.Tensor:
        words, real = self.vectors[ids], (torch.arange(ids.shape[1]) <= last[:, None])[..., None]
        noisy = words + 0.1 * torch.randn_like(words) if self.training else words
        states = self.gru(self.lstm(noisy * real)[0])[0]
        summary = self._route(states, real) if self.capsules else self._attend(states, real)
        return self.head(torch.cat([summary, states.masked_fill(~real, -1).amax(dim=1)], dim=1))[:, 0]

    def _attend(self, states: torch.Tensor, real: torch.Tensor) -> torch.Tensor:
        return (self.read(states).tanh().masked_fill(~real, -1e9).softmax(dim=1) * states).sum(dim=1)

    def _route(self, states: torch.Tensor, real: torch.Tensor) -> torch.Tensor:
        votes = torch.unflatten(self.read(states) * real, 2, (_CAPSULES, _CAPSULE_SIZE))
        agreement = torch.zeros_like(votes[..., :1])
        for _ in range(3):
            outputs = nn.functional.normalize((agreement.softmax(dim=2) * votes).sum(dim=1, keepdim=True), dim=3)
            agreement = agreement + (votes * outputs).sum(dim=3, keepdim=True)
        return outputs.flatten(1)


def lstm_gru(texts: Sequence[str], labels: Flags, budget: Budget) -> Trained:
    def encode(given: Sequence[str]) -> Sequences:
        return word_pieces(list(map(_clean, given)), _TOKENS)

    known, targets, vectors = encode(texts), torch.from_numpy(labels).float(), word_vectors()
    networks = [_Network(vectors, capsules) for capsules in (False, True)]
    for place, network in enumerate(networks, 1):
        optimiser = torch.optim.Adam(network.parameters())
        cycle = torch.optim.lr_scheduler.CyclicLR(optimiser, 5e-4, 3e-3, 300, mode="triangular2", cycle_momentum=False)
        for rows in budget.batches(known.lengths, 128, epochs=5, until=place / len(networks)):
            step(optimiser, nn.functional.binary_cross_entropy_with_logits(network(*known.take(rows)), targets[rows]))
            cycle.step()
        network.eval()

    def predict(given: Sequence[str]) -> Floats:
        sequences = encode(given)

        def run(rows: Ints) -> torch.Tensor:
            return torch.stack([network(*sequences.take(rows)).sigmoid() for network in networks], dim=1)

        return by_length(run, sequences.lengths) @ np.array(_SHARES)

    return Trained(predict, len(texts), budget.seen / len(texts) / len(networks))
