import os
import subprocess
import sys

import numpy as np
import pytest
from conftest import chores, groups
from test_matcher import EVERY_PAIR, OPENING, scores
from tokenizers import Tokenizer

from dupsearch import Archive, ModelError, hardware, health, score
from dupsearch.matching.matcher import Matcher
from dupsearch.runtime.batches import Batcher
from dupsearch.runtime.folder import BUNDLED, NETWORKS
from dupsearch.runtime.networks import Networks
from dupsearch.search import library

needs_gpu = pytest.mark.skipif(hardware.cuda_obstacle() is not None, reason="needs a GPU and the [gpu] extra")


def test_batches_hold_what_the_tokenizer_gives():
    batcher, tokenizer = Batcher(BUNDLED / "tokenizer.json", 64), Tokenizer.from_file(str(BUNDLED / "tokenizer.json"))
    first, second = ["why?", "how do i boil an egg", "", "ok"], ["what is a tokenizer", "why?", "x", "no!"]
    seen = []
    for batch in batcher.pairs(batcher.tokenise(first), batcher.tokenise(second), 30):
        for row, ids, types in zip(batch.rows, batch.ids.tolist(), batch.types.tolist(), strict=True):
            wanted = tokenizer.encode(first[row], second[row])
            assert (ids, types) == (wanted.ids, wanted.type_ids)
            seen.append(row)
    assert sorted(seen) == [0, 1, 2, 3]


def test_the_end_of_a_long_text_reaches_its_vector(matcher):
    assert matcher.cosines([OPENING * 9 + "cook rice"], [OPENING * 9 + "fix a bike"])[0] < 0.9999


@pytest.mark.parametrize("network", NETWORKS)
def test_weights_cannot_saturate_a_cpu_without_vnni(network):
    safetensors = pytest.importorskip("safetensors.numpy", reason="needs the [gpu] extra")
    weights = safetensors.load_file(BUNDLED / f"{network}.safetensors")
    peaks = [
        int(np.abs(tensor).max()) for name, tensor in weights.items() if name[0].isdigit() and tensor.dtype == np.int8
    ]
    assert len(peaks) == 24
    assert 2 * 255 * max(peaks) < 2**15


def test_torch_runtime_agrees_with_int8(matcher):
    torch = pytest.importorskip("torch", reason="needs the [gpu] extra")
    from dupsearch.runtime.torch_backend import TorchBackend

    for dtype, pairs in ((torch.float32, EVERY_PAIR), (torch.float16, EVERY_PAIR[:2])):  # fp16 is slow on a CPU
        other = Matcher(matcher.model, "cpu")
        other.networks = Networks(matcher.model, TorchBackend(matcher.model, "cpu", dtype))
        np.testing.assert_allclose(scores(other, pairs), scores(matcher, pairs), atol=0.05)


@needs_gpu
def test_gpu_probabilities_hold_still_and_agree_with_the_cpu(matcher):
    gpu = Matcher(matcher.model, "cuda")
    together = scores(gpu, EVERY_PAIR)
    np.testing.assert_allclose(together, [scores(gpu, [pair[::-1]])[0] for pair in EVERY_PAIR], atol=0.005)
    np.testing.assert_allclose(together, scores(matcher, EVERY_PAIR), atol=0.05)


@needs_gpu
def test_an_index_built_on_a_gpu_opens_on_a_cpu(approximate):
    with Archive.open(device="cuda") as archive:
        archive.add(chores(200))
        archive.cluster()
        assert any({"0", "1"} <= group for group in groups(archive))
    with Archive.open(device="cpu") as archive:
        assert archive.query("How should I clean my car?")[0].id in ("0", "1")


def test_asking_for_a_missing_gpu_names_the_cause(monkeypatch):
    monkeypatch.setattr(hardware, "has_gpu", lambda: False)
    with pytest.raises(ModelError, match="no NVIDIA GPU"):
        score([("a", "b")], device="cuda")


def test_health_says_that_faiss_gpu_is_missing(matcher, monkeypatch):
    if hasattr(library.load_faiss(), "GpuIndexFlatIP"):
        pytest.skip("needs faiss-cpu")
    on_gpu = Matcher(matcher.model)
    on_gpu.device = "cuda"
    [note] = health.device_notes(on_gpu)
    assert "faiss-gpu is missing" in note
    assert library.SWAP in note


def test_info_prints_the_repair_for_two_faiss_packages(archive, tmp_path, monkeypatch):
    for name in ("faiss_gpu", "faiss_cpu"):
        (folder := tmp_path / "site" / f"{name}-1.15.1.dist-info").mkdir(parents=True)
        (folder / "METADATA").write_text(f"Name: {name}\nVersion: 1.15.1\n")
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert any("both installed" in note and library.SWAP in note for note in archive.info().notes)


@pytest.mark.parametrize(
    ("files", "limit"),
    [
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu.max": "max 100000\n"}, None),
        ({"cpu/cpu.cfs_quota_us": "100000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
    ],
)
def test_threads_follow_a_container_quota(tmp_path, files, limit):
    unlimited = hardware.usable_cores(tmp_path)
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert hardware.usable_cores(tmp_path) == (limit or unlimited)


def test_a_cpu_query_loads_no_heavy_library_and_no_telemetry(example):
    script = (
        "import os, sys, dupsearch; dupsearch.Archive.open(device='cpu').query('why is the sky blue');"
        "print(os.environ['ORT_DISABLE_TELEMETRY'], *sorted({'torch', 'alembic', 'pyarrow'} & set(sys.modules)))"
    )
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).split() == ["1"]
