"""Times whole commands, start-up included."""

import csv
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: int
    output: str

    @property
    def steps(self) -> dict[str, float]:
        """The seconds that the process reported for its own steps."""
        return json.loads(self.output.splitlines()[-1])

    def __add__(self, other: "Run") -> "Run":
        return Run(self.seconds + other.seconds, max(self.megabytes, other.megabytes), other.output)


# A child's peak memory starts at its parent's, so a small process in between does the measuring.
_MEASURE = """
import resource, subprocess, sys
code = subprocess.call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(code)
"""


def run_module(module: str, *arguments: object) -> Run:
    start = time.perf_counter()
    command = [sys.executable, "-S", "-c", _MEASURE, sys.executable, "-m", module, *map(str, arguments)]
    done = subprocess.run(
        command, capture_output=True, text=True, check=False, env=os.environ | {"ORT_DISABLE_TELEMETRY": "1"}
    )
    if done.returncode:
        raise RuntimeError(f"{module} {arguments} failed:\n{done.stderr}")
    output, _, kilobytes = done.stdout.rstrip().rpartition("\n")
    return Run(time.perf_counter() - start, int(kilobytes) // 1024, output)


def median_run(module: str, *arguments: object, times: int = 5) -> Run:
    return sorted((run_module(module, *arguments) for _ in range(times)), key=lambda run: run.seconds)[times // 2]


def index_and_cluster(questions: Path, index: Path, *outputs: object) -> tuple[Run, Run]:
    indexing = run_module("dupsearch", "index", questions, "--index", index)
    return indexing, run_module("dupsearch", "cluster", "--index", index, *(outputs or ("-o", index / "clusters.csv")))


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path
