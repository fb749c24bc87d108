"""Fine-tunes the Siamese encoder."""

from pathlib import Path
from typing import Any

import torch
from sentence_transformers import SentenceTransformerTrainer, SentenceTransformerTrainingArguments
from torch.nn import functional

from dupsearch.learning.tuning.trainer import Lesson, NoModelCard, Schedule
from dupsearch.matching.features import COSINE_CENTRE

_SHARPNESS, _RANKING_SHARPNESS = 12, 20


class _Trainer(NoModelCard, SentenceTransformerTrainer):
    pass


class PairLoss(torch.nn.Module):
    """Duplicates belong above the blend's cosine centre and others below. Each must also beat the batch's rest."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, sides: list[dict[str, torch.Tensor]], labels: torch.Tensor) -> torch.Tensor:
        first, second = (functional.normalize(self.model(side)["sentence_embedding"].float()) for side in sides)
        cosines = first @ second.T
        match = functional.binary_cross_entropy_with_logits(_SHARPNESS * (cosines.diag() - COSINE_CENTRE), labels)
        ranking = -(_RANKING_SHARPNESS * cosines).log_softmax(dim=1).diag()
        return match + (labels * ranking).mean()


def tune_encoder(model: Any, lesson: Lesson, schedule: Schedule, folder: Path, prompt: str = "") -> None:
    """Trains a `SentenceTransformer` in place. Its word vectors stay, so that unseen words keep their meaning."""
    model[0].auto_model.get_input_embeddings().requires_grad_(False)
    arguments = SentenceTransformerTrainingArguments(**schedule.arguments(lesson, folder), prompts=prompt or None)
    trainer = _Trainer(model, arguments, **lesson.datasets(schedule.seed), loss=PairLoss(model))
    schedule.run(trainer, "encoder")
