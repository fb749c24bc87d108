"""What the three networks' training shares: arguments, early stopping, progress and resuming."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from transformers import EarlyStoppingCallback, PrinterCallback, TrainerCallback

from dupsearch.arrays import Floats
from dupsearch.learning.labels import Labelled
from dupsearch.progress import Advance, Progress

_STEPS_BETWEEN_CHECKS = 500
_PATIENCE = 2


@dataclass(frozen=True)
class Lesson:
    """Pairs to learn, and pairs that say when to stop. `targets` replace the labels where a teacher gave them."""

    pairs: Labelled
    validation: Labelled
    targets: Floats | None = None

    def datasets(self, seed: int) -> dict[str, Dataset]:
        return {"train_dataset": _dataset(self.pairs, self.targets, seed), "eval_dataset": _dataset(self.validation)}


@dataclass(frozen=True)
class Schedule:
    epochs: float
    learning_rate: float
    batch_size: int
    seed: int
    device: str
    progress: Progress

    def arguments(self, lesson: Lesson, folder: Path) -> dict[str, Any]:
        per_epoch = math.ceil(len(lesson.pairs) / self.batch_size)
        steps = max(1, math.ceil(per_epoch * self.epochs))
        between = min(steps, per_epoch, _STEPS_BETWEEN_CHECKS)
        return {
            "output_dir": str(folder),
            "max_steps": steps,
            "learning_rate": self.learning_rate,
            "warmup_steps": 0.06,
            "weight_decay": 0.01,
            "per_device_train_batch_size": self.batch_size,
            "per_device_eval_batch_size": self.batch_size,
            "eval_strategy": "steps",
            "eval_steps": between,
            "save_steps": between,
            "save_total_limit": 2,
            "load_best_model_at_end": True,
            "metric_for_best_model": "eval_loss",
            "restore_callback_states_from_checkpoint": True,
            "seed": self.seed,
            "use_cpu": self.device == "cpu",
            "bf16": self.device == "cuda" and _has_bfloat16(),
            "dataloader_pin_memory": self.device == "cuda",
            "logging_strategy": "no",
            "disable_tqdm": True,
            "report_to": "none",
        }

    def run(self, trainer: Any, name: str) -> None:
        """Carries on from the last whole checkpoint. Its state file is written last."""
        states = Path(trainer.args.output_dir).glob("checkpoint-*/trainer_state.json")
        whole = [state.parent for state in states if state.read_bytes().rstrip().endswith(b"\n}")]
        last = max(whole, key=lambda folder: int(folder.name.partition("-")[2]), default=None)
        trainer.remove_callback(PrinterCallback)
        trainer.add_callback(EarlyStoppingCallback(_PATIENCE))
        with self.progress(f"Training the {name}", trainer.args.max_steps * self.batch_size) as advance:
            trainer.add_callback(_Advancing(advance, self.batch_size))
            trainer.train(resume_from_checkpoint=last and str(last))


class NoModelCard:
    """Mixed into a sentence-transformers trainer, whose card would quote training rows."""

    def add_model_card_callback(self, arguments: dict[str, Any]) -> None:
        pass


class _Advancing(TrainerCallback):
    def __init__(self, advance: Advance, batch_size: int) -> None:
        self._advance, self._batch_size, self._steps = advance, batch_size, 0

    def on_step_end(self, args: Any, state: Any, control: Any, **details: Any) -> None:
        self._advance((state.global_step - self._steps) * self._batch_size)
        self._steps = state.global_step


def _dataset(pairs: Labelled, targets: Floats | None = None, seed: int = 0) -> Dataset:
    """Half of the pairs are turned round, since the matcher reads them in either order."""
    sides = np.array([pairs.first, pairs.second], object)
    first, second = np.where(np.random.default_rng(seed).random(len(pairs)) < 0.5, sides, sides[::-1]).tolist()
    labels = (pairs.labels if targets is None else targets).astype(np.float32)
    return Dataset.from_dict({"first": first, "second": second, "label": labels})


def _has_bfloat16() -> bool:
    return torch.cuda.is_bf16_supported(including_emulation=False)
