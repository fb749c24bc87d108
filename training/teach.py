"""Mine a pool of pairs, fine-tune a large teacher on its labelled part, and let it score them all. Needs a GPU.

python -m training.teach DATA -o POOL
"""

from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from benchmarks.tables import data_argument
from dupsearch.cli.terminal import progress_bar
from dupsearch.hardware import choose_device
from dupsearch.learning.conversion.checkpoints import POSITIONS
from dupsearch.learning.conversion.sources import load_encoder, load_reranker
from dupsearch.learning.labels import split
from dupsearch.learning.tuning.rerankers import tune_bert
from dupsearch.learning.tuning.trainer import Lesson, Schedule
from training.pool import UNLABELLED, mine_pool

BASE = "sentence-transformers/all-MiniLM-L6-v2"
_VARIANTS = 20_000


@click.command(help=__doc__)
@data_argument
@click.option("-o", "--output", type=click.Path(path_type=Path), required=True)
@click.option("--base", default=BASE, show_default=True, help="The encoder that finds neighbours.")
@click.option("--teacher", default="facebook/bart-large-mnli", show_default=True)
@click.option("--epochs", default=2.0, show_default=True)
def main(data: Path, output: Path, base: str, teacher: str, epochs: float) -> None:
    device = choose_device("auto")
    pool = mine_pool(data, load_encoder(base, device))
    by_people = np.isin(pool.kind, ["quora", "paws"])
    by_rule = np.random.default_rng(0).permutation(np.flatnonzero(~by_people & (pool.label != UNLABELLED)))
    known = pool.take(np.concatenate([np.flatnonzero(by_people), by_rule[:_VARIANTS]])).pairs()
    validation, taught = split(known, [min(2000, len(known) // 10)], seed=0)
    model = load_reranker(teacher, device, new_head=True)
    model.max_seq_length = POSITIONS
    tune_bert(model, Lesson(taught, validation), Schedule(epochs, 3e-5, 128, 0, device, progress_bar), output / "work")
    pairs = pool.pairs()
    logits = model.predict(list(zip(pairs.first, pairs.second, strict=True)), batch_size=512, activation_fn=lambda x: x)
    replace(pool, teacher_logit=logits).write(output)


if __name__ == "__main__":
    main()
