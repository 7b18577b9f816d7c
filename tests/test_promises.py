"""What a release stored still opens."""

import json
import shutil
from pathlib import Path

import datasets
import pytest
from helpers import snapshot, stored_rows
from model_server import completion
from released.record import BOOK, EVALS, PROBE, QUESTIONS, STORIES, TALK

import longneedle


class Release:
    def __init__(self, commit):
        self.folder = Path(__file__).parent / "released" / commit
        self.dataset = self.folder / "dataset"
        self.run = self.folder / "run"
        self.surface = json.loads((self.folder / "surface.json").read_text())
        self.entries = json.loads((self.dataset / "longneedle.json").read_text())["configs"]


RELEASES = {commit: Release(commit) for commit in ("b879a91", "fa125c1", "05ec85d")}
STORED_CONFIGS = [(commit, name) for commit in RELEASES for name in RELEASES[commit].entries]


@pytest.fixture(params=RELEASES)
def release(request):
    return RELEASES[request.param]


def assert_keeps_keys_and_types(new, old, path=""):
    if isinstance(old, dict):
        for key in old:
            assert key in new, f"{path}.{key} is gone"
            assert_keeps_keys_and_types(new[key], old[key], f"{path}.{key}")
    elif isinstance(old, list):
        assert isinstance(new, list), path
        for pair in zip(new, old, strict=False):
            assert_keeps_keys_and_types(*pair, f"{path}[]")
    elif old is not None and new is not None:
        assert type(new) is type(old), path


@pytest.mark.slow
@pytest.mark.parametrize(("commit", "config"), STORED_CONFIGS)
def test_a_stored_config_loads_and_rebuilds_to_its_hash(commit, config, tmp_path):
    release = RELEASES[commit]
    entry = release.entries[config]
    assert datasets.load_dataset(str(release.dataset), config).num_rows == entry["splits"]
    own = BOOK | QUESTIONS | STORIES | TALK
    sources = {name: own[name] for name, s in entry["sources"].items() if s["place"] == "user"}
    built = longneedle.rebuild(release.dataset, config, out=tmp_path, sources=sources)
    assert built[config]["content_hash"] == entry["content_hash"]
    assert_keeps_keys_and_types(built[config], next(iter(release.surface["build"].values())))


def test_the_stored_dataset_verifies(release):
    assert longneedle.verify(release.dataset) == release.surface["verify"]


def test_the_stored_run_scores_as_it_did(release, cli):
    new = json.loads(cli("score", release.dataset, "*", release.run, "--json").out)
    old = release.surface["score"]
    assert (new["rows"], new["statuses"]) == (old["rows"], old["statuses"])
    for name, figure in old["configs"].items():
        own = new["configs"][name]
        has_a_score = own["answered"] >= 0.9 * own["rows"]
        assert own["score"] == (figure["score"] if has_a_score else None)


def test_the_stored_run_is_reported_and_left_alone(release, cli, tmp_path):
    before = snapshot(release.folder)
    assert cli("report", release.run, "--out", tmp_path / "report.html").code == 0
    assert "NoLiMa" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert snapshot(release.folder) == before


def test_the_stored_run_resumes(release, cli, model, tmp_path):
    run, old = shutil.copytree(release.run, tmp_path / "run"), release.surface["score"]
    model.respond = lambda request: completion("x")
    options = ["--model", "m", "--api-url", model.url, "--limit", 4, "--out", run]
    assert cli("run", release.dataset, "*", *options).code == 0
    assert len(model.requests) == old["statuses"]["failed"] + old["statuses"]["too_long"] > 0
    new = longneedle.score(release.dataset, "*", run)
    assert new["statuses"] == {"ok": old["rows"]} and new["score"] == old["score"] > 0


@pytest.mark.parametrize("commit", ["fa125c1", "05ec85d"])
def test_the_stored_probe_resumes_without_asking_and_is_reported(commit, cli, model, tmp_path):
    release = RELEASES[commit]
    probe = shutil.copytree(release.folder / "probe", tmp_path / "probe")
    options = ["--model", "m", "--api-url", model.url, "--concurrency", 1, "--out", probe]
    new = json.loads(cli("probe", *PROBE, *options, "--json").out)
    assert model.requests == []
    assert new["probe"] == release.surface["probe"]["probe"] | {"cached_tokens": 0}
    assert (probe / "run.json").read_bytes() == (release.folder / "probe/run.json").read_bytes()
    assert cli("report", probe, "--out", tmp_path / "report.html").code == 0


@pytest.mark.parametrize("name", EVALS)
@pytest.mark.parametrize("commit", ["fa125c1", "05ec85d"])
def test_repeating_a_stored_eval_changes_and_asks_nothing(commit, name, cli, model, tmp_path):
    out = shutil.copytree(RELEASES[commit].folder / f"eval-{name}", tmp_path / "eval")
    before = snapshot(out)
    command = ["eval", *EVALS[name], "--model", "m", "--api-url", model.url, "--out", out]
    refused = cli(*command, "--seed", 7)
    assert refused.code == 2 and "seed=42" in refused.err and snapshot(out) == before
    assert cli(*command).code == 0 and model.requests == []
    after = snapshot(out)
    assert {file: after[file] for file in before} == before and "report.html" in after


def test_a_stored_eval_takes_more_samples(cli, model, tmp_path):
    out = shutil.copytree(RELEASES["05ec85d"].folder / "eval-named", tmp_path / "eval")
    old = stored_rows(out / "dataset", "atc_2")
    options = ["--samples", 2, "--model", "m", "--api-url", model.url, "--out", out]
    assert cli("eval", "needlebench_v2", "atc_2", *options).code == 0
    assert stored_rows(out / "dataset", "atc_2")[: len(old)] == old
    assert len(model.requests) == len(old)


def test_a_stored_folder_takes_a_new_config(release, tmp_path):
    folder = shutil.copytree(release.dataset, tmp_path / "dataset")
    longneedle.build("needlebench_v2", "atc_2", out=folder, samples=1)
    assert longneedle.verify(folder, ["atc_2", "atc_4", "all"])["ok"]
    assert "Maharana" in (folder / "README.md").read_text(encoding="utf-8")
