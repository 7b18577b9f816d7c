"""Builds that are killed, run out of disk, or meet each other."""

import os
import resource
import subprocess
import sys
from collections import namedtuple

import datasets
import fsspec
import pytest
from helpers import python, snapshot, stored_rows
from model_server import completion

import longneedle
from longneedle.building import sizes
from longneedle.store.location import Location
from longneedle.store.lock import locked

SUITE = "needlebench_v2"
NEW = ["atc_4", "atc_8"]
# Counts one build's changes to the disk. Then, for 50 of them, forks a build that kills itself
# just before that change.
KILLER = """
import os, random, shutil, signal, sys
import longneedle
from longneedle.store import shards
shards._MOST_ROWS_A_SHARD = 7
sys.dont_write_bytecode = True
state = {"changes": 0, "fatal": None}

def strike(event, arguments):
    writes = event == "open" and "w" in str(arguments[1])
    if writes or event in ("os.rename", "os.remove", "os.rmdir"):
        state["changes"] += 1
        if state["changes"] == state["fatal"]:
            os.kill(os.getpid(), signal.SIGKILL)

def build(name, fatal):
    shutil.copytree("earlier", name)
    state.update(changes=0, fatal=fatal)
    longneedle.build("needlebench_v2", ["atc_4", "atc_8"], out=name, seed=2, overwrite=True)

sys.addaudithook(strike)
build("warm-up", None)
build("unbroken", None)
for moment in random.Random(0).sample(range(1, state["changes"] + 1), 50):
    if pid := os.fork():
        assert os.waitpid(pid, 0)[1] == signal.SIGKILL
    else:
        build(f"killed-{moment}", moment)
        os._exit(0)
"""


@pytest.fixture
def earlier(tmp_path):
    """A folder with one config that the next build leaves, and one that it replaces."""
    longneedle.build(SUITE, ["atc_2", "atc_4"], out=tmp_path / "earlier")
    return tmp_path / "earlier"


def loaded(folder, config):
    return datasets.load_dataset(str(folder), config, split="test", streaming=True)


@pytest.mark.slow
def test_kill_9_at_50_moments(earlier, tmp_path, monkeypatch):
    monkeypatch.setattr("longneedle.store.shards._MOST_ROWS_A_SHARD", 7)
    python("-c", KILLER, cwd=tmp_path)
    killed = list(tmp_path.glob("killed-*"))
    assert len(killed) == 50
    versions = [stored_rows(folder, "atc_4") for folder in (earlier, tmp_path / "unbroken")]
    seen = set()
    for folder in killed:
        assert list(loaded(folder, "atc_2")) == stored_rows(earlier, "atc_2")
        listed = "config_name: atc_4" in (folder / "README.md").read_text()
        seen.add(versions.index(list(loaded(folder, "atc_4"))) if listed else None)
        assert longneedle.verify(folder)["ok"]
        longneedle.build(SUITE, NEW, out=folder, seed=2, overwrite=True)
        assert snapshot(folder) == snapshot(tmp_path / "unbroken")
    assert seen == {0, None, 1}  # The kills fell before, during and after the replacement.


def test_a_write_that_fails_as_on_a_full_disk(earlier, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    before = snapshot(earlier)
    command = [
        sys.executable,
        "-B",
        "-m",
        "longneedle",
        "build",
        SUITE,
        "atc_512",
        "--out",
        earlier,
    ]
    done = subprocess.run(command, preexec_fn=limit_files, capture_output=True, text=True)
    assert (
        done.returncode == 2 and "Cannot write to" in done.stderr and "Traceback" not in done.stderr
    )
    assert snapshot(earlier) == before
    unbroken = longneedle.build(SUITE, "atc_512", out=tmp_path / "unbroken")
    assert longneedle.build(SUITE, "atc_512", out=earlier) == unbroken


def test_a_run_on_a_full_disk_names_the_fix_and_goes_on(cli, earlier, model, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    model.respond = lambda request: completion("word " * 2000)
    out = tmp_path / "run"
    longneedle.build(SUITE, "atc_2", out=earlier, samples=10)
    arguments = ["run", earlier, "atc_2", "--model", "m", "--api-url", model.url, "--out", out]
    command = [sys.executable, "-B", "-m", "longneedle", *arguments]
    done = subprocess.run(command, preexec_fn=limit_files, capture_output=True, text=True)
    assert done.returncode == 2 and "Errno" not in done.stderr
    assert "size limit" in done.stderr and f"writing to {out}" in done.stderr
    kept = (out / "replies.jsonl").read_bytes().count(b"\n")
    model.requests.clear()
    assert cli(*arguments).code == 0
    assert kept > 10 and len(model.requests) == 40 - kept


def test_a_large_build_is_weighed_against_the_free_disk(tmp_path, monkeypatch):
    usage = namedtuple("usage", "free")
    monkeypatch.setattr(sizes.shutil, "disk_usage", lambda _: usage(10**8))
    with pytest.raises(longneedle.LongneedleError, match=r"writes about .* only 0.1 GB are free"):
        longneedle.build("ruler", "fwe_128k", out=tmp_path / "out", samples=100_000)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("remote", [False, True])
def test_a_second_build_into_a_busy_folder_is_refused(tmp_path, remote):
    out = f"memory://{tmp_path.name}" if remote else tmp_path
    with locked(Location(out)), pytest.raises(longneedle.LongneedleError, match="Another build"):
        longneedle.build(SUITE, "atc_2", out=out)
    assert longneedle.build(SUITE, "atc_2", out=out)["atc_2"]["rows"] == 40


def test_builds_started_together_end_whole_or_refused(tmp_path):
    configs = ["atc_256", "atc_zh_256", "atc_512"]
    command = [sys.executable, "-m", "longneedle", "build", SUITE, "--out", os.fspath(tmp_path)]
    builds = [subprocess.Popen([*command[:5], config, *command[5:]]) for config in configs]
    codes = dict(zip(configs, (build.wait(120) for build in builds), strict=True))
    result = longneedle.verify(tmp_path)
    assert result["ok"] and set(codes.values()) <= {0, 2}
    assert set(result["configs"]) == {config for config in configs if codes[config] == 0}


def test_an_fsspec_url_gets_the_same_files(earlier):
    url = "memory://bucket/data"
    fsspec.filesystem("memory").pipe("/bucket/data/.longneedle/writer.lock", b"1")  # Long lapsed.
    longneedle.build(SUITE, ["atc_2", "atc_4"], out=url, seed=1)
    longneedle.build(SUITE, ["atc_2", "atc_4"], out=url, overwrite=True)
    stored = {name: content for name, content in snapshot(earlier).items() if "lock" not in name}
    assert dict(fsspec.get_mapper(url)) == stored
    assert longneedle.verify(url)["ok"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("ruler vt_11m", "to 10,485,760"),
        ("needlebench_v2 atc_70000", "to 65,536"),
        ("ruler niah_single_1_1m --set num_needle_k=1000 num_needle_v=1000", "limit of 65,536"),
        ("needlebench_v2 atc_2 --samples 9000000", "the limit is 10,000,000"),
        (
            "ruler niah_single_2_4k --source haystack=huge.txt --generator-version 1",
            "over the limit",
        ),
        ("nolima main_1k --source needles=deep.json", "more than 100 deep"),
        ("nolima main_1k --source needles=deeper.json", "more than 100 deep"),
        ("ruler vt_4k --out nope://bucket", "Cannot open"),
    ],
)
def test_limits(cli, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    with open("huge.txt", "wb") as file:
        file.truncate(2**30 + 1)
    for name, depth in (("deep.json", 102), ("deeper.json", 100_000)):
        (tmp_path / name).write_text("[" * depth + "]" * depth)
    result = cli("build", *arguments.split(), *([] if "--out" in arguments else ["--out", "out"]))
    assert result.code == 2 and cause in result.err
