"""Frozen bert-base-uncased, mean pooling over 50 tokens; the absolute difference feeds dense 512 and a sigmoid."""

from collections.abc import Sequence

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from torch import nn

from dupsearch.arrays import Floats
from dupsearch.learning.labels import Labelled
from training.references.budget import Budget, Trained, step

BASE = "google-bert/bert-base-uncased"
_BLOCK = 512
_HEAD_EPOCHS = 10


def siamese_bert(pairs: Labelled, budget: Budget) -> Trained:
    """BERT is frozen, so each row is embedded once. The time decides how many rows that is."""
    bert = SentenceTransformer(BASE, device="cpu")
    bert.max_seq_length = 50

    def differences(first: Sequence[str], second: Sequence[str]) -> torch.Tensor:
        rows = {text: row for row, text in enumerate({*first, *second})}
        vectors = torch.from_numpy(bert.encode(list(rows)))
        return (vectors[[rows[text] for text in first]] - vectors[[rows[text] for text in second]]).abs()

    order, blocks = np.random.default_rng(0).permutation(len(pairs)), list[torch.Tensor]()
    while len(blocks) * _BLOCK < len(pairs) and (not blocks or budget.used < 0.97):
        part = pairs.take(order[len(blocks) * _BLOCK :][:_BLOCK])
        blocks.append(differences(part.first, part.second))
    inputs = torch.cat(blocks)
    labels = torch.from_numpy(pairs.labels[order[: len(inputs)]]).float()
    head = nn.Sequential(nn.Linear(inputs.shape[1], 512), nn.ReLU(), nn.Linear(512, 1))
    optimiser = torch.optim.Adam(head.parameters())
    for rows in budget.batches(np.zeros(len(inputs), int), 64, _HEAD_EPOCHS, until=np.inf):
        step(optimiser, nn.functional.binary_cross_entropy_with_logits(head(inputs[rows])[:, 0], labels[rows]))

    def predict(first: Sequence[str], second: Sequence[str]) -> Floats:
        return head(differences(first, second))[:, 0].sigmoid().detach().numpy()

    return budget.trained(predict, len(inputs))
