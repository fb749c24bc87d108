"""Fine-tunes the BERT pair classifier, or trains the LSTM one."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from sentence_transformers import CrossEncoderTrainer, CrossEncoderTrainingArguments
from sentence_transformers.cross_encoder.losses import BinaryCrossEntropyLoss
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from transformers import Trainer, TrainingArguments

from dupsearch.learning.tuning.trainer import Lesson, NoModelCard, Schedule
from dupsearch.runtime.batches import Batcher
from dupsearch.runtime.folder import ModelFolder
from dupsearch.runtime.torch_bert import dequantise
from dupsearch.runtime.torch_lstm import PairLstm


class _Trainer(NoModelCard, CrossEncoderTrainer):
    pass


def tune_bert(model: Any, lesson: Lesson, schedule: Schedule, folder: Path) -> None:
    """Trains a `CrossEncoder` in place."""
    model.model.get_input_embeddings().requires_grad_(False)
    arguments = CrossEncoderTrainingArguments(**schedule.arguments(lesson, folder))
    loss = BinaryCrossEntropyLoss(model)
    schedule.run(_Trainer(model, arguments, **lesson.datasets(schedule.seed), loss=loss), "reranker")


def tune_lstm(start: ModelFolder, lesson: Lesson, schedule: Schedule, folder: Path) -> PairLstm:
    """Carries on from the model's LSTM, or starts a new one on its encoder's word vectors."""
    resumes = "reranker" in start.digests and start.config("reranker")["model_type"] == "lstm"
    weights = dequantise(load_file(start.path / f"{'reranker' if resumes else 'encoder'}.safetensors"))
    torch.manual_seed(schedule.seed)
    model = PairLstm(functional.normalize(weights["words.weight"] - weights["words.weight"].mean(dim=0)))
    if resumes:
        model.load_state_dict(weights)
    batcher = Batcher(start.tokenizer("encoder"), start.window)

    def collate(rows: list[dict[str, Any]]) -> dict[str, torch.Tensor]:
        first, second = (batcher.tokenise([row[side] for row in rows]) for side in ("first", "second"))
        batches = list(batcher.pairs(first, second, budget=1))
        ids, types = ([torch.from_numpy(getattr(batch, name)[0]) for batch in batches] for name in ("ids", "types"))
        return {
            "ids": pad_sequence(ids, batch_first=True),
            "types": pad_sequence(types, batch_first=True),
            "lengths": torch.tensor(list(map(len, ids))),
            "labels": torch.tensor([rows[batch.rows[0]]["label"] for batch in batches]),
        }

    settings = schedule.arguments(lesson, folder) | {"bf16": False, "remove_unused_columns": False}
    arguments = TrainingArguments(**settings, label_names=["labels"], prediction_loss_only=True)
    schedule.run(Trainer(_WithLoss(model), arguments, collate, **lesson.datasets(schedule.seed)), "reranker")
    return model.eval()


class _WithLoss(torch.nn.Module):
    def __init__(self, model: PairLstm) -> None:
        super().__init__()
        self.model = model

    def forward(
        self, ids: torch.Tensor, types: torch.Tensor, lengths: torch.Tensor, labels: torch.Tensor
    ) -> dict[str, torch.Tensor]:
        return {"loss": functional.binary_cross_entropy_with_logits(self.model(ids, types, lengths), labels)}
