"""Distil a scored pool into an encoder and a reranker, and write them as a model folder with its blend.

python -m training.distil DATA POOL -o MODEL
"""

import shutil
from dataclasses import replace
from pathlib import Path
from random import Random

import click
import numpy as np

from benchmarks.tables import data_argument
from dupsearch.cli.terminal import progress_bar
from dupsearch.hardware import choose_device
from dupsearch.learning.conversion.export import export_bert
from dupsearch.learning.conversion.sources import load_encoder, load_reranker, tokenizer_of
from dupsearch.learning.folders import new_folder, save_model
from dupsearch.learning.labels import Labelled
from dupsearch.learning.tuning.encoder import tune_encoder
from dupsearch.learning.tuning.rerankers import tune_bert
from dupsearch.learning.tuning.trainer import Lesson, Schedule
from dupsearch.matching.features import sigmoid
from dupsearch.runtime.folder import ModelFolder
from training.fit_blend import fit_quora_blend, unreported_pairs
from training.pool import UNLABELLED, Pool
from training.teach import BASE
from training.variants import make_variants

_TEMPERATURE = 1.5
"""The teacher is over-confident."""
_LABEL_SHARE = 0.3
_TUNED_SHARE = 0.6
"""Averaging the encoder with its start wins back what fine-tuning loses on other sites."""


def make_lesson(pool: Pool, validation: Labelled, size: int | None, variants: int) -> Lesson:
    """People's labels count twice. Fresh variants have their rule's label alone."""
    rows = np.concatenate([np.arange(len(pool.a)), np.flatnonzero(np.isin(pool.kind, ["quora", "paws"]))])
    pool = pool.take(np.random.default_rng(0).permutation(rows)[:size])
    soft, pairs = sigmoid(pool.teacher_logit / _TEMPERATURE), pool.pairs()
    targets = np.where(pool.label == UNLABELLED, soft, soft + _LABEL_SHARE * (pool.label - soft))
    fresh = Labelled.of(row[:3] for row in make_variants(pairs.texts, variants, Random(0)))
    return Lesson(pairs + fresh, validation, np.concatenate([targets, fresh.labels]))


@click.command(help=__doc__)
@data_argument
@click.argument("pool", type=click.Path(exists=True, path_type=Path))
@click.option("-o", "--output", type=click.Path(path_type=Path), required=True)
@click.option("--encoder", default=BASE, show_default=True, help="The checkpoint to start from.")
@click.option("--reranker", help="A cross-encoder to start from.  [default: the encoder, with a new head]")
@click.option("--pairs", type=int, help="Learn from a sample of the pool.")
@click.option("--variants", default=0, help="Fresh variants to add for each rule.")
@click.option("--epochs", default=4.0, show_default=True, help="The reranker's. The encoder gets half.")
@click.option("--rate", default=2e-4, show_default=True, help="The reranker's. The encoder gets half.")
@click.option("--batch", default=512, show_default=True)
def main(
    data: Path,
    pool: Path,
    output: Path,
    encoder: str,
    reranker: str | None,
    pairs: int | None,
    variants: int,
    epochs: float,
    rate: float,
    batch: int,
) -> None:
    device, work = choose_device("auto"), output.with_name(f"{output.name}.unfinished")
    lesson = make_lesson(Pool.read(pool), unreported_pairs(data), pairs, variants)
    schedule = Schedule(epochs, rate, batch, 0, device, progress_bar)
    siamese = load_encoder(encoder, device)
    start = {name: tensor.clone() for name, tensor in siamese.state_dict().items()}
    tune_encoder(siamese, lesson, replace(schedule, epochs=epochs / 2, learning_rate=rate / 2), work / "encoder")
    siamese.load_state_dict({name: start[name].lerp(end, _TUNED_SHARE) for name, end in siamese.state_dict().items()})
    classifier = load_reranker(reranker or encoder, device, new_head=not reranker)
    tune_bert(classifier, lesson, schedule, work / "reranker")
    with new_folder(output) as draft:
        tokenizer = tokenizer_of(siamese)
        digests = {
            "encoder": export_bert(siamese[0].auto_model, tokenizer, draft, lesson.pairs, "mean"),
            "reranker": export_bert(classifier.model, tokenizer, draft, lesson.pairs),
        }
        model = replace(ModelFolder.open(), path=draft, dimensions=siamese.get_embedding_dimension(), digests=digests)
        save_model(fit_quora_blend(data, model), draft, f"It was distilled from {len(lesson.pairs):,} pairs.")
    shutil.rmtree(work)


if __name__ == "__main__":
    main()
