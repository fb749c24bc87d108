"""`train`: splits the labels, tunes both networks, fits the blend, and compares the result with the start."""

import json
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from dupsearch.errors import InputError
from dupsearch.hardware import usable_cores
from dupsearch.learning.blend import fit_blend, fit_stand_in
from dupsearch.learning.calibration import require_enough
from dupsearch.learning.conversion.checkpoints import restore_checkpoint
from dupsearch.learning.conversion.export import export_bert, export_lstm
from dupsearch.learning.conversion.sources import load_encoder, load_reranker, quieten
from dupsearch.learning.evaluation import Training, predict
from dupsearch.learning.folders import copy_model, new_folder, require_free, save_model
from dupsearch.learning.labels import Labelled, split
from dupsearch.learning.metrics import Scores
from dupsearch.learning.negatives import Nearest, has_hard_negatives, mine_neighbours, nearest_among
from dupsearch.learning.sample import written_pairs
from dupsearch.learning.tuning.encoder import tune_encoder
from dupsearch.learning.tuning.rerankers import tune_bert, tune_lstm
from dupsearch.learning.tuning.trainer import Lesson, Schedule
from dupsearch.matching.matcher import Matcher
from dupsearch.progress import Progress
from dupsearch.runtime.folder import ModelFolder

FEWEST_DUPLICATES = 40
_HELD_SHARE, _MOST_HELD = 0.12, 2000
_ENCODER_RATE, _BERT_RATE, _LSTM_RATE = 5e-5, 5e-5, 2e-3
_LSTM_EPOCHS = 4
"""Times as many as the BERT networks get, since it starts from nothing."""


@dataclass(frozen=True)
class TrainingJob:
    start: Matcher
    output: Path
    reranker: str
    epochs: float
    seed: int
    progress: Progress

    @property
    def _work(self) -> Path:
        return self.output.resolve().with_name(f"{self.output.resolve().name}.unfinished")

    def run(self, pairs: Labelled, nearest: Nearest | None) -> Training:
        require_free(self.output)
        require_enough(int(pairs.labels.sum()), FEWEST_DUPLICATES, "duplicate", " With fewer, use calibrate.")
        parts = split(pairs, [min(_MOST_HELD, round(_HELD_SHARE * len(pairs)))] * 2, self.seed)
        held, validation, taught = self._with_negatives(parts, pairs, nearest)
        if not all(0 < part.labels.sum() < len(part) for part in (held, validation, taught)):
            raise InputError(
                "These labels do not give three parts that share no question and each hold both kinds of pair. "
                "Add labels, or use calibrate."
            )
        self._prepare(pairs)
        model = self._tune(Lesson(taught, validation))
        model = replace(model, stand_in=fit_stand_in(Matcher(model, self.start.device), validation + written_pairs()))
        model = fit_blend(Matcher(model, self.start.device), validation).model
        before, after = (
            Scores.of(held.labels, predict(matcher, held, self.progress))
            for matcher in (self.start, Matcher(model, self.start.device))
        )
        with new_folder(self.output) as draft:
            copy_model(model, draft)
            origin = f"It is {self.start.model.name}, fine-tuned on {len(taught):,} pairs with seed {self.seed}."
            save_model(model, draft, origin)
        shutil.rmtree(self._work)
        return Training(
            len(taught), len(held) + len(validation) + len(taught) - sum(map(len, parts)), before, after, ()
        )

    def _with_negatives(self, parts: list[Labelled], pairs: Labelled, nearest: Nearest | None) -> list[Labelled]:
        """Where the labels have no hard negatives, each part gets some that hold no question of another part."""
        probe = pairs.sample(_MOST_HELD, self.seed)
        if has_hard_negatives(probe.labels, self.start.cosines(probe.first, probe.second)):
            return parts
        owners, result = {text: place for place, part in enumerate(parts) for text in part.texts}, []
        for place, part in enumerate(parts):
            search = nearest or nearest_among(self.start, part.texts)
            mined = mine_neighbours(self.start, pairs, part.take(part.labels).first, search)
            ours = [
                owners.setdefault(first, place) == owners.setdefault(second, place) == place
                for first, second in zip(mined.first, mined.second, strict=True)
            ]
            result.append(part + mined.take(np.array(ours, bool) & ~mined.labels))
        return result

    def _prepare(self, pairs: Labelled) -> None:
        """Keep the unfinished folder if this same job left it."""
        job = json.dumps([pairs.digest, self.start.model.score_fingerprint, self.reranker, self.epochs, self.seed])
        record = self._work / "job.json"
        if self._work.exists() and not (record.exists() and record.read_text() == job):
            raise InputError(f"{self._work} is from a run with other labels or options. Delete it, or change -o.")
        (self._work / "model").mkdir(parents=True, exist_ok=True)
        record.write_text(job)
        quieten()
        torch.set_num_threads(usable_cores())

    def _tune(self, lesson: Lesson) -> ModelFolder:
        start, digests = self.start.model, {}
        for network, tune in (("encoder", self._tune_encoder), ("reranker", self._tune_reranker)):
            done = self._work / f"{network}.digest"
            digests[network] = (done.exists() and done.read_text()) or tune(lesson, self._work / network)
            done.write_text(digests[network])
        if "reranker" not in start.digests:
            bundled = ModelFolder.open()
            start = replace(start, rerank_cosine=bundled.rerank_cosine, blend=start.blend | {"reranker": 0.3})
        return replace(start, path=self._work / "model", digests=digests)

    def _tune_encoder(self, lesson: Lesson, folder: Path) -> str:
        start = self.start.model
        restore_checkpoint(start, "encoder", folder / "start", classifies=False)
        model, pooling = load_encoder(str(folder / "start"), self.start.device), start.config("encoder")["pooling"]
        model[1].pooling_mode = pooling
        tune_encoder(model, lesson, self._schedule(lesson, _ENCODER_RATE), folder, start.prompt)
        tokenizer = start.tokenizer("encoder").read_bytes()
        return export_bert(model[0].auto_model, tokenizer, self._work / "model", lesson.pairs, pooling, start.prompt)

    def _tune_reranker(self, lesson: Lesson, folder: Path) -> str:
        start = self.start.model
        if self.reranker == "lstm":
            schedule = replace(self._schedule(lesson, _LSTM_RATE), epochs=_LSTM_EPOCHS * self.epochs)
            lstm = tune_lstm(start, lesson, schedule, folder)
            return export_lstm(lstm, start.tokenizer("encoder").read_bytes(), self._work / "model")
        has_bert = "reranker" in start.digests and start.config("reranker")["model_type"] != "lstm"
        network = "reranker" if has_bert else "encoder"
        torch.manual_seed(self.seed)
        restore_checkpoint(start, network, folder / "start", classifies=True)
        model = load_reranker(str(folder / "start"), self.start.device)
        tune_bert(model, lesson, self._schedule(lesson, _BERT_RATE), folder)
        return export_bert(model.model, start.tokenizer(network).read_bytes(), self._work / "model", lesson.pairs)

    def _schedule(self, lesson: Lesson, rate: float) -> Schedule:
        size = 16 if len(lesson.pairs) < 20_000 else 64
        return Schedule(self.epochs, rate, size, self.seed, self.start.device, self.progress)
