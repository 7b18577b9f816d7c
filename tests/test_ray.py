"""A real Ray cluster of two nodes on this machine."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from functools import partial

import pytest
from helpers import HUNG_SECONDS

import longneedle
from longneedle.authoring import GridSettings, Suite
from longneedle.building.engines import make_engine
from longneedle.models import Replicas, Transformers
from longneedle.results.run_folder import RunFolder
from longneedle.store import shards

ray = pytest.importorskip("ray", reason="needs the ray extra")
RECIPE = {"suite": "ruler", "configs": "niah_multikey_1_32k", "samples": 600, "split": "train"}


@pytest.fixture(scope="module")
def cluster():
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 1, "object_store_memory": 100 << 20, "node_ip_address": "127.0.0.1"}
    nodes = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    nodes.add_node(**node)
    yield nodes.address
    nodes.shutdown()


@pytest.fixture
def local(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "_MOST_ROWS_A_SHARD", 150)
    return longneedle.build(**RECIPE, out=tmp_path / "local")


def suite_that_kills_a_worker(mark):
    """The first worker to reach a certain row dies, half-way through its shard."""
    own_process = os.getpid()

    def row(grid, cell, sample):
        if sample == 50 and os.getpid() != own_process and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        code = grid.stream("code", sample).string("123456789", 6)
        return grid.hide(cell, sample, f"The code is {code}.", "What is the code?", [code])

    return Suite("fatal", GridSettings, row)


@pytest.mark.slow
def test_the_hash_is_the_local_one_even_with_a_worker_killed(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "_MOST_ROWS_A_SHARD", 150)
    mark = tmp_path / "killed"
    build = partial(longneedle.build, suite_that_kills_a_worker(mark), "fatal_1k", samples=80)
    local = build(out=tmp_path / "local", workers=1)
    assert not mark.exists()
    assert build(out=tmp_path / "ray", engine="ray", ray_address=cluster) == local
    assert mark.exists() and not ray.is_initialized()


@pytest.mark.slow
def test_a_built_in_suite_has_the_local_hash(cluster, local, tmp_path):
    assert (
        longneedle.build(**RECIPE, out=tmp_path / "ray", engine="ray", ray_address=cluster) == local
    )


@pytest.mark.slow
def test_workers_that_we_start_have_the_callers_priority(monkeypatch):
    monkeypatch.delenv("RAY_worker_niceness")
    engine = make_engine("ray", 1)
    try:
        assert list(engine.map(os.nice, [0])) == [os.nice(0)]
    finally:
        engine.close()


def test_writing_to_s3(request):
    if not (url := os.environ.get("LONGNEEDLE_TEST_S3_URL")):
        pytest.skip("needs LONGNEEDLE_TEST_S3_URL, a bucket on an S3-compatible server, and s3fs")
    cluster, local = map(request.getfixturevalue, ("cluster", "local"))
    out = f"{url}/{time.time_ns()}"
    assert longneedle.build(**RECIPE, out=out, engine="ray", ray_address=cluster) == local
    assert longneedle.verify(out)["ok"]


def test_a_wrong_address_is_refused_at_once(cli, tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
    arguments = ["--engine", "ray", "--ray-address", f"127.0.0.1:{port}"]
    result = cli("build", "needlebench_v2", "atc_2", *arguments, "--out", tmp_path / "out")
    assert result.code == 2 and "Cannot reach Ray" in result.err


@pytest.mark.slow
def test_two_replicas_reply_as_one_model_does_even_if_one_dies(cluster, tmp_path, caplog):
    from tiny_models import predictions, requests_of, save_text_model

    folder = save_text_model(tmp_path)
    options = {"model_options": {"dtype": "float64"}}
    one = Transformers(folder, batch_size=1, **options)
    requests = requests_of(range(30, 54))
    expected = predictions(one, requests)
    with Replicas(folder, 2, ray_address=cluster, batch_size=3, **options) as two:
        assert two.identity == one.identity
        machines = ray.get([actor.machine.remote() for actor in two._actors])
        assert len(set(machines)) == 2
        assert predictions(two, requests) == expected
        replies = two.replies(iter(requests))
        first = next(replies)
        ray.kill(two._actors[0])
        every = sorted((reply.id, (reply.prediction, reply.status)) for reply in [first, *replies])
        assert every == sorted(expected.items()) and "A replica has died" in caplog.text
    assert not ray.is_initialized()


@pytest.mark.slow
def test_a_killed_run_of_replicas_goes_on_as_one_model(cluster, cli, tmp_path):
    from tiny_models import save_text_model

    command = ["eval", "ruler", "niah_single_2_400", "--samples", 60, "--set", "max_new_tokens=20"]
    command += ["--model", save_text_model(tmp_path / "m"), "--model-option", "dtype=float64"]
    replies = tmp_path / "killed/run/replies.jsonl"
    replicas = ["--replicas", 2, "--ray-address", cluster, "--out", tmp_path / "killed"]
    arguments = map(str, [sys.executable, "-m", "longneedle", *command, *replicas])
    with subprocess.Popen(list(arguments), stderr=subprocess.DEVNULL) as process:
        deadline = time.monotonic() + HUNG_SECONDS
        while not (replies.exists() and replies.stat().st_size):
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.01)
        process.kill()
    before = list(RunFolder(replies.parent).each_reply())
    assert cli(*command, "--out", tmp_path / "killed").code == 0
    assert list(RunFolder(replies.parent).each_reply())[: len(before)] == before
    assert cli(*command, "--out", tmp_path / "alone", "--batch-size", 1).code == 0

    def texts(folder):
        lines = (tmp_path / folder / "run/replies.jsonl").read_text().splitlines()
        return sorted((reply["id"], reply["prediction"]) for reply in map(json.loads, lines))

    assert texts("killed") == texts("alone")
