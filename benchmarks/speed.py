"""dupsearch and its peers in turn on the same input: time, peak memory, accuracy and ratios.

    python -m benchmarks.speed DATA MODELS short:1000 short:20000 short:200000 long:2503

MODELS holds the `encoder/` and `reranker/` checkpoints that the peers run. Each workload is `short:N` (questions)
or `long:N` (bug reports). Where there is a GPU, every tool uses it.
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np

from benchmarks.csv_rows import read_rows
from benchmarks.metrics import cluster_labels, components
from benchmarks.nightly import night_rows, recall
from benchmarks.processes import Run, index_and_cluster, median_run, run_module, write_csv
from benchmarks.tables import data_argument, print_table
from benchmarks.workloads import Workload, bug_reports, short_questions
from dupsearch import Archive
from dupsearch.hardware import has_gpu
from training.datasets import labelled, unbiased

WORKLOADS = {"short": short_questions, "long": bug_reports}
HEADER = ["Job", "Tool", "Seconds", "Peak MB", "Accuracy", "dupsearch is"]
QUERY = "how did trump win"
RERANK_SAMPLE = 1000


@dataclass
class Bench:
    data: Path
    models: Path
    folder: Path
    peer_limit: int
    _peer_runs: dict[tuple[object, ...], Run] = field(default_factory=dict)

    def peer(self, job: str, *arguments: object) -> Run:
        """A sample is timed once, however many larger workloads scale it up."""
        if (key := (job, *arguments)) not in self._peer_runs:
            self._peer_runs[key] = run_module(
                "benchmarks.peers", job, self.models / ("reranker" if job == "predict" else "encoder"), *arguments
            )
        return self._peer_runs[key]

    def archive_rows(
        self, kind: str, workload: Workload, index: Path, indexing: Run, clustering: Run
    ) -> Iterator[list[object]]:
        size, both = len(workload.questions), indexing + clustering
        sampled = min(size, self.peer_limit)
        scale, sample = size / sampled, self.folder / f"{kind}-{sampled}.csv"
        if not sample.exists():
            WORKLOADS[kind](self.data, sampled).write(sample)
        label = f" (scaled from {sampled:,})" if scale > 1 else ""

        def against(ours: Run, tool: str, run: Run, extra: float, pairs: str = "") -> list[object]:
            """`extra` seconds scale the run up. Memory and accuracy are given only where nothing was scaled."""
            accuracy = (
                workload.f1(components(size, np.load(sample.with_suffix(f".{pairs}.npy"))))
                if pairs and not extra
                else ""
            )
            return _row(
                "",
                tool,
                replace(run, seconds=run.seconds + extra, megabytes=0 if extra else run.megabytes),
                accuracy,
                ours,
            )

        mining = self.peer("mine", sample, *["--fp16"] * has_gpu())
        encode, mine = mining.steps["encode"], mining.steps["mine"]
        setting, each = min(self.peer("tune", sample).steps.items(), key=lambda item: item[1])
        started = Run(mining.seconds - encode - mine, 0, "")
        yield _row("`index`", "dupsearch", indexing)
        yield against(
            indexing, f"`encode`, {'fp16, batch 1,024' if has_gpu() else 'defaults'}{label}", started, encode * scale
        )
        yield against(indexing, f"`encode`, {setting} (scaled from 1,000)", started, each * size)

        with Archive.open(index) as archive:
            yield _row("`index` + `cluster`", "dupsearch", both, workload.f1(cluster_labels(archive, size)))
        growth = encode * (scale - 1) + mine * (scale**2 - 1)
        yield against(both, f"`paraphrase_mining`{label}", mining, growth, "mine")
        predict = self.peer("predict", self._retrieved_pairs(sample)).steps["predict"]
        yield against(
            both,
            f"retrieve 10, `CrossEncoder.predict` (scaled from {RERANK_SAMPLE:,} pairs)",
            mining,
            growth + predict / RERANK_SAMPLE * 10 * size,
        )
        hashing = self.peer("semhash", sample)
        yield against(both, f"semhash{label}", hashing, hashing.steps["deduplicate"] * (scale - 1), "semhash")

        asking = median_run("dupsearch", "query", QUERY, "--index", index)
        yield _row("cold `query`", "dupsearch", asking)
        yield against(asking, f"load, encode and search {sampled:,} vectors", self.peer("query", sample, QUERY), 0)

    def score_rows(self, size: int) -> Iterator[list[object]]:
        known = labelled(random.Random(0).sample(unbiased(self.data / "quora_dev.csv"), size))
        pairs = write_csv(
            self.folder / f"pairs-{size}.csv", ["question1", "question2"], zip(known.first, known.second, strict=True)
        )
        ours = run_module("dupsearch", "score", pairs, "-o", scores := self.folder / "scores.csv")
        found = np.array([float(row["is_duplicate"]) for row in read_rows(scores)])
        yield _row(f"`score`, {size:,} pairs", "dupsearch", ours, ((found >= 0.5) == known.labels).mean())
        theirs = self.peer("predict", pairs)
        yield _row(
            "",
            "`CrossEncoder.predict`",
            theirs,
            ((np.load(pairs.with_suffix(".npy")) >= 0.5) == known.labels).mean(),
            ours,
        )

    def _retrieved_pairs(self, sample: Path) -> Path:
        texts = [f"{row['question']} {row.get('body', '')}" for row in read_rows(sample)]
        vectors = np.load(sample.with_suffix(".vectors.npy"))
        nearest = np.argsort(-vectors[: RERANK_SAMPLE // 10] @ vectors.T)[:, 1:11]
        pairs = ((texts[row], texts[other]) for row, others in enumerate(nearest) for other in others)
        return write_csv(sample.with_suffix(".retrieved.csv"), ["question1", "question2"], pairs)


def _row(job: str, tool: str, run: Run, accuracy: object = "", ours: Run | None = None) -> list[object]:
    seconds = f"{run.seconds:,.{2 if run.seconds < 1 else 1 if run.seconds < 100 else 0}f}"
    return [job, tool, seconds, run.megabytes or "", accuracy, f"{run.seconds / ours.seconds:.1f}x" if ours else ""]


@click.command(help=__doc__)
@data_argument
@click.argument("models", type=click.Path(exists=True, path_type=Path))
@click.argument("workloads", nargs=-1)
@click.option(
    "--peer-limit",
    default=20_000,
    show_default=True,
    help="Peers run on this many questions at most, and are scaled up.",
)
@click.option("--score", "score_sizes", type=int, multiple=True, help="Also time `score` on this many pairs.")
@click.option("--nights", "nightly", metavar="WORKLOAD", help="Follow this workload with ten nightly runs.")
@click.option("--keep", type=click.Path(path_type=Path), help="Work in this new folder, and leave the indexes there.")
def main(
    data: Path,
    models: Path,
    workloads: list[str],
    peer_limit: int,
    score_sizes: list[int],
    nightly: str | None,
    keep: Path | None,
) -> None:
    with TemporaryDirectory() as temporary:
        if keep:
            keep.mkdir(parents=True)
        bench = Bench(data, models, keep or Path(temporary), peer_limit)
        for name in workloads:
            kind, size = name.split(":")
            workload, index = WORKLOADS[kind](data, int(size)), bench.folder / f"index-{kind}-{size}"
            questions = workload.write(bench.folder / f"{kind}-{size}.csv")
            indexing, clustering = index_and_cluster(questions, index)
            print_table([f"{name}: job", *HEADER[1:]], bench.archive_rows(kind, workload, index, indexing, clustering))
            api = run_module("benchmarks.python_api", questions, index).steps
            rates = [f"{api['query'] * 1000:.0f} ms", f"{1 / api['query_many']:,.0f}/s", f"{1 / api['add']:,.0f}/s"]
            print_table(
                ["Warm `query`, median", "`query_many`", "`add`, titles", "Screening adds", "Search recall"],
                [[*rates, f"{api['screen'] / api['query']:.1%}", f"{recall(index):.2%}"]],
            )
            if name == nightly:
                print_table(["Nightly", name], night_rows(workload, index, (indexing + clustering).seconds))
        if score_sizes:
            print_table(HEADER, (row for size in score_sizes for row in bench.score_rows(size)))


if __name__ == "__main__":
    main()
