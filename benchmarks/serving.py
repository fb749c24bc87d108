"""`dupsearch serve` beside a FastAPI wrapper around sentence-transformers, under a bounded load on loopback.

    python -m benchmarks.serving DATA MODELS INDEX

INDEX is an archive of the corpus, as `benchmarks.speed --keep` leaves one. It is copied first.
"""

import http.client
import itertools
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import psutil

from benchmarks.csv_rows import read_rows
from benchmarks.processes import write_csv
from benchmarks.tables import data_argument, print_table
from dupsearch import Archive
from dupsearch.arrays import unit
from dupsearch.store.opening import open_database
from dupsearch.store.texts import read_texts

_CLIENTS = 32
_WRITES_A_SECOND = 5


@dataclass(frozen=True)
class Server:
    process: psutil.Process
    port: int

    def calls(self, requests: Iterator[tuple[str, object]], seconds: float, pause: float = 0) -> list[float]:
        """One client's waits, in seconds. A failed request's is NaN."""
        waits, end = [], time.perf_counter() + seconds
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            while (start := time.perf_counter()) < end:
                path, body = next(requests)
                connection.request("POST", path, json.dumps(body).encode(), {"content-type": "application/json"})
                (response := connection.getresponse()).read()
                waits.append(time.perf_counter() - start if response.status == 200 else np.nan)
                time.sleep(max(0, start + pause - time.perf_counter()))
        return waits

    def load(self, texts: list[str], clients: int, seconds: float) -> list[object]:
        queries = itertools.cycle([("/api/query", {"text": text}) for text in texts])
        start = time.perf_counter()
        with ThreadPoolExecutor(clients) as pool:
            waits = np.concatenate(list(pool.map(lambda _: self.calls(queries, seconds), range(clients))))
        rate, milliseconds = len(waits) / (time.perf_counter() - start), np.nanpercentile(waits, [50, 95]) * 1000
        memory = self.process.memory_info().rss // 2**20
        return [clients, f"{rate:.1f}", *map(round, milliseconds.tolist()), int(np.isnan(waits).sum()), memory]


@contextmanager
def serving(module: str, *arguments: object) -> Iterator[Server]:
    with subprocess.Popen([sys.executable, "-m", module, *map(str, arguments)], stderr=subprocess.PIPE) as child:
        try:
            address = next(line for line in child.stderr or () if b"http://127.0.0.1:" in line)
            yield Server(psutil.Process(child.pid), int(address.rpartition(b":")[2].split()[0]))
        finally:
            child.terminate()


def rows(texts: list[str], models: Path, folder: Path, seconds: float) -> Iterator[list[object]]:
    with open_database(folder).read() as sql:
        stored = read_texts(sql, folder)
    questions = write_csv(folder / "peer.csv", ["question"], ([text] for text in stored.texts))
    np.save(questions.with_suffix(".vectors.npy"), unit(stored.vectors))
    with serving("benchmarks.peers", "serve", models, questions) as server:
        server.load(texts[::-1], 1, 2)
        yield from (["sentence-transformers", *server.load(texts, clients, seconds)] for clients in (1, _CLIENTS))
    with serving("dupsearch", "serve", "--port", 0, "--index", folder) as server, ThreadPoolExecutor() as pool:
        server.load(texts[::-1], 1, 2)
        yield from (["dupsearch", *server.load(texts, clients, seconds)] for clients in (1, _CLIENTS))
        writes = (
            ("/api/questions", {"questions": [{"id": f"new-{row}", "question": text}]})
            for row, text in enumerate(texts[::-1])
        )
        writer = pool.submit(server.calls, writes, 3 * seconds, 1 / _WRITES_A_SECOND)
        for part in (1, 2, 3):
            yield [f"dupsearch and a writer, part {part}", *server.load(texts[part * 2000 :], _CLIENTS, seconds)]
        waits = writer.result()
    with Archive.open(folder) as archive:
        kept = len(archive.get(f"new-{row}" for row in range(len(waits))))
    click.echo(
        f"\nWrites: {len(waits)} sent, {np.isnan(waits).sum()} failed, {kept} stored; median {np.median(waits):.3f} s"
    )


@click.command(help=__doc__)
@data_argument
@click.argument("models", type=click.Path(exists=True, path_type=Path))
@click.argument("index", type=click.Path(exists=True, path_type=Path))
@click.option("--seconds", default=20.0, show_default=True, help="The length of each load.")
def main(data: Path, models: Path, index: Path, seconds: float) -> None:
    texts = list(dict.fromkeys(row["question1"] for row in read_rows(data / "quora_dev.csv")))
    with TemporaryDirectory() as folder, Archive.open(index, create=False) as archive:
        archive.backup(folder)
        header = [f"{len(archive):,} questions", "Clients", "Queries a second", "Median ms", "p95 ms", "Errors", "MB"]
        print_table(header, rows(texts, models, Path(folder), seconds))


if __name__ == "__main__":
    main()
