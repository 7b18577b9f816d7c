"""A real Ray cluster of two nodes on this machine."""

import os
import signal
import socket
import threading
import time

import pytest

import longneedle
from longneedle.store import shards

ray = pytest.importorskip("ray", reason="needs the ray extra")
RECIPE = {"suite": "ruler", "configs": "niah_multikey_1_32k", "samples": 3000, "split": "train"}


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


def kill_a_writer(folder, killed):
    """Once some shards are finished, kill the process that has the next one open."""
    deadline = time.monotonic() + 60
    while not killed and time.monotonic() < deadline:
        if len(list(folder.glob(".longneedle/*/*.json"))) < 5:
            time.sleep(0.02)
            continue
        for pid in filter(str.isdigit, os.listdir("/proc")):
            try:
                files = [
                    os.readlink(f"/proc/{pid}/fd/{fd}") for fd in os.listdir(f"/proc/{pid}/fd")
                ]
            except OSError:
                continue
            if any(file.startswith(str(folder)) and file.endswith(".partial") for file in files):
                os.kill(int(pid), signal.SIGKILL)
                return killed.append(pid)


@pytest.mark.skipif(not os.path.isdir("/proc"), reason="finds the worker through /proc")
def test_the_hash_is_the_local_one_even_with_a_worker_killed(cluster, local, tmp_path):
    out, killed = tmp_path / "ray", []
    killer = threading.Thread(target=kill_a_writer, args=(out, killed), daemon=True)
    killer.start()
    assert longneedle.build(**RECIPE, out=out, engine="ray", ray_address=cluster) == local
    assert killed and not ray.is_initialized()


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
