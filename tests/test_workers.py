"""A real Dask scheduler and worker processes, all on loopback."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from conftest import EXAMPLES, chores, groups

from benchmarks.scale import SyntheticMatcher
from dupsearch import Archive, BusyError, ModelError, score
from dupsearch.arrays import unit

distributed = pytest.importorskip("distributed", reason="needs the [distributed] extra")

from dupsearch.workers import local, pool, remote_matcher, sharded_index  # noqa: E402

PAIRS = [("Why is the sky blue?", "What makes the sky blue?"), ("Man bites dog", "Dog bites man")]


@pytest.fixture(scope="module")
def cluster():
    with local.local_cluster("local:2") as started:
        yield started


@pytest.fixture
def address(cluster):
    with on(cluster) as client:
        client.wait_for_workers(2)
    return cluster.scheduler_address


def on(cluster):
    return distributed.Client(cluster, set_as_default=False)


def after_first_batch(step, act):
    """A `progress` that acts once, when that step has finished its first batch."""
    pending = [act]

    @contextmanager
    def progress(name, total):
        yield lambda done: name == step and pending and pending.pop()()

    return progress


def test_the_commands_give_what_one_machine_gives(address, approximate, cli):
    with open("questions.txt", "w") as file:
        file.write("\n".join(chores(200).values()))
    results = []
    for options in (["--index", "one"], ["--index", "many", "--scheduler", address]):
        cli("index", "questions.txt", *options)
        commands = ["cluster"], ["query", "--file", "questions.txt", "--top", 2], ["score", EXAMPLES / "pairs.csv"]
        results.append([cli.json(*command, *options) for command in commands])
    assert results[0] == results[1]
    assert all(results[0])


@pytest.mark.parametrize("flat_lists", [2048, 16])
def test_shards_part_the_texts_and_find_the_same_neighbours(address, archive, approximate, monkeypatch, flat_lists):
    monkeypatch.setattr("dupsearch.search.approximate._FLAT_LISTS", flat_lists)
    monkeypatch.setattr(sharded_index, "SHARD_TEXTS", 700)
    synthetic = archive._models._wanted = SyntheticMatcher(archive.matcher.model)
    archive.add(texts := [f"synthetic question {number}" for number in range(4000)])
    queries = unit(synthetic.embed(texts[::6]))
    with Archive.open(scheduler=address) as spread, archive._database.read() as sql:
        whole, sharded = (each._finder.searcher(sql).indexes[0] for each in (archive, spread))
        wanted, found = (np.sort(index.search(queries, 3)[1][:, :3]) for index in (whole, sharded))
        shards = [(resident.holder, resident.make().ids) for resident in sharded._shards.values()]
    assert (wanted == found).all(axis=1).mean() >= 0.995
    assert sorted(np.concatenate([ids for _, ids in shards])) == list(range(1, 4001))
    assert (len(shards), len({holder for holder, _ in shards})) == (6, 2)


def test_a_model_is_sent_to_the_workers_and_loaded_once(address, cluster, other_model):
    def loaded():
        from dupsearch.workers import tasks

        return {id(each): str(each.model.path) for each in tasks._matchers.values() if each.model.name == "other"}

    shutil.copytree(other_model, "mine")
    assert score(PAIRS * 200, model="mine", scheduler=address) == score(PAIRS * 200, model="mine")
    with on(cluster) as client:
        first = {worker: models for worker, models in client.run(loaded).items() if models}
        score(PAIRS * 200, model="mine", scheduler=address)
        assert first.items() <= client.run(loaded).items()
    assert first
    assert not any(os.getcwd() in path for models in first.values() for path in models.values())


def test_another_version_or_bundled_model_is_refused(address, monkeypatch):
    ship = remote_matcher._ship
    monkeypatch.setattr(remote_matcher, "_ship", lambda *given: replace(ship(*given), fingerprint="newer"))
    with pytest.raises(ModelError, match="another bundled model"):
        score(PAIRS, scheduler=address)
    monkeypatch.setattr(pool, "__version__", "99")
    with pytest.raises(ModelError, match="Install dupsearch 99"):
        score(PAIRS, scheduler=address)


def test_killed_workers_cost_only_a_retry(address, cluster, approximate, monkeypatch):
    monkeypatch.setattr("dupsearch.clustering.candidates._BATCH", 20)

    def kill_all():
        for worker in cluster.workers.values():
            os.kill(worker.pid, signal.SIGKILL)

    with Archive.open("one") as one:
        one.add(chores(200))
        one.cluster()
        shutil.copytree("one", "many")
        with Archive.open(
            "many", scheduler=address, progress=after_first_batch("Finding neighbours", kill_all)
        ) as many:
            assert many.cluster(full=True).scored == one.last_run().scored
            assert groups(many) == groups(one)


def test_a_lost_scheduler_is_named_and_the_rerun_resumes(monkeypatch):
    monkeypatch.setattr(pool, "PATIENCE", 5)
    monkeypatch.setattr(remote_matcher.RemoteMatcher, "chunk", 10)
    script = (
        "from dupsearch.workers.local import *\nwith local_cluster('local:1') as c: input(c.scheduler_address + '\\n')"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as host:
        address = host.stdout.readline().strip()
        progress = after_first_batch("Embedding", lambda: os.killpg(host.pid, signal.SIGKILL))
        with Archive.open(scheduler=address, progress=progress) as archive, pytest.raises(BusyError, match="is gone"):
            archive.add(chores(100))
    with Archive.open() as archive:
        summary = archive.add(chores(100))
        assert 0 < summary.unchanged == 100 - summary.added < 100
        assert archive.info().distinct_texts == 100


def test_every_port_of_a_local_cluster_is_on_loopback(address):
    import psutil

    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    listening = [each.laddr.ip for process in family for each in process.net_connections() if each.status == "LISTEN"]
    assert len(listening) >= 6
    assert set(listening) == {"127.0.0.1"}


def test_local_workers_from_the_command_line():
    command = [sys.executable, "-m", "dupsearch", "index", EXAMPLES / "questions.csv", "--scheduler", "local:1"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert (done.stdout.startswith("30 added"), done.stderr) == (True, "")


@pytest.mark.parametrize("scheduler", ["local:0", "local:many", "ftp://127.0.0.1:1"])
def test_a_bad_address_is_named(cli, scheduler):
    assert "local:" in cli("score", EXAMPLES / "pairs.csv", "--scheduler", scheduler, code=2).stderr


def test_gpus_are_dealt_out_in_turn(monkeypatch):
    monkeypatch.setattr(local, "gpu_count", lambda: 2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    assert [each["CUDA_VISIBLE_DEVICES"] for each in local.gpu_environments(3)] == ["3", "5", "3"]
