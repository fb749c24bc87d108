"""Kill `index`, `cluster` and `remove` at random moments, and check the archive after each.

python -m benchmarks.kills --kills 200
"""

import itertools
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import click

from benchmarks.processes import write_csv
from benchmarks.tables import print_table
from dupsearch import Archive
from dupsearch.search.index_file import IndexFile
from dupsearch.store.database import FILE_NAME

COMMANDS = ("index", "cluster", "remove")
_VERBS = ("clean", "sell", "paint", "repair", "insure")
_THINGS = ("car", "bicycle", "piano", "boat", "laptop", "sofa")
_CHILD = """
import signal
from benchmarks.kills import small_steps
from dupsearch.cli.main import run
signal.signal(signal.SIGINT, signal.SIG_DFL)
with small_steps():
    print(flush=True)
    run()
"""


@contextmanager
def small_steps() -> Iterator[None]:
    """Give a small archive many commits and a FAISS file, as a large one has."""
    with patch("dupsearch.runtime.networks.MIN_CHUNK", 4), patch.object(IndexFile, "exact_limit", 20):
        yield


class Trial:
    """Each command's starting archive, and what an undisturbed run makes of it."""

    def __init__(self, folder: Path) -> None:
        texts = [
            f"How {word} I {verb} my {thing}?"
            for verb, thing, word in itertools.product(_VERBS, _THINGS, ("do", "can"))
        ]
        self._folder, self._texts = folder, {str(row): text for row, text in enumerate(texts)}
        questions = write_csv(folder / "questions.csv", ["id", "question"], self._texts.items())
        self._arguments = {"index": [str(questions)], "cluster": [], "remove": list(self._texts)[:7]}
        self._seconds, self._wanted = {}, {}
        with Archive.open(index := folder / "work") as archive:
            archive.add(list(self._texts.items())[:10])
        for command in COMMANDS:
            shutil.copytree(index, folder / command)
            child = self._start(command)
            start = time.perf_counter()
            child.communicate()
            self._seconds[command], self._wanted[command] = time.perf_counter() - start, self._state()

    def kill(self, command: str, chance: random.Random, how: signal.Signals) -> str:
        """Return how far the command had come. Raise AssertionError if anything was lost or done twice."""
        shutil.rmtree(self._folder / "work")
        shutil.copytree(self._folder / command, self._folder / "work")
        before = self._state()
        child = self._start(command)
        time.sleep(chance.uniform(0, 0.85 * self._seconds[command]))
        child.send_signal(how)
        messages = child.communicate()[1].decode()
        assert "Traceback" not in messages, messages
        after, wanted = self._state(), self._wanted[command]
        assert after[0] in (before[0], wanted[0]) or (command == "index" and before[0].items() <= after[0].items())
        with Archive.open(self._folder / "work") as archive:
            assert archive.query(self._texts["9"])[0].id == "9"
            if command == "index":
                assert archive.add(self._texts).added == len(self._texts) - len(after[0])
            elif command == "cluster":
                assert archive.cluster().scored == wanted[2] - after[2]
            else:
                archive.remove(self._arguments[command])
        assert self._state() == wanted
        return "nothing committed" if after == before else "all committed" if after == wanted else "part committed"

    def _start(self, command: str) -> "subprocess.Popen[bytes]":
        arguments = [command, *self._arguments[command], "--index", str(self._folder / "work")]
        child = subprocess.Popen(
            [sys.executable, "-c", _CHILD, *arguments],
            cwd=Path(__file__).parent.parent,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        assert child.stdout and child.stdout.readline()  # start-up touches nothing, so the clock starts after it
        return child

    def _state(self) -> tuple[dict[str, str], list[list[str]], int]:
        with closing(sqlite3.connect(self._folder / "work" / FILE_NAME)) as sql:
            assert sql.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            [scores] = sql.execute("SELECT count(*) FROM scores").fetchone()
        with Archive.open(self._folder / "work") as archive:
            return (
                archive.get(self._texts),
                [[member.id for member in cluster.members] for cluster in archive.clusters()],
                scores,
            )


@click.command(help=__doc__)
@click.option("--kills", default=200, show_default=True)
def main(kills: int) -> None:
    chance = random.Random(0)
    with TemporaryDirectory() as folder, small_steps():
        trial = Trial(Path(folder))
        commands = itertools.islice(itertools.cycle(COMMANDS), kills)
        outcomes = Counter((command, trial.kill(command, chance, signal.SIGKILL)) for command in commands)
    print_table(
        ["Command", "When killed", "Kills, all recovered"], ([*key, count] for key, count in sorted(outcomes.items()))
    )


if __name__ == "__main__":
    main()
