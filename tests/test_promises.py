"""What a release stored still opens, and what it offered still works."""

import importlib
import json
import shutil
from pathlib import Path

import datasets
import pytest
from helpers import snapshot
from model_server import completion
from released.record import BOOK, PROBE, QUESTIONS, STORIES, TALK, flags, offered

import longneedle
from longneedle.cli.parser import make_parser


class Release:
    def __init__(self, commit):
        self.folder = Path(__file__).parent / "released" / commit
        self.dataset = self.folder / "dataset"
        self.run = self.folder / "run"
        self.surface = json.loads((self.folder / "surface.json").read_text())
        self.entries = json.loads((self.dataset / "longneedle.json").read_text())["configs"]

    def modules(self):
        """Each module's names with their parameters. The first release has another layout."""
        if "modules" in self.surface:
            return self.surface["modules"]
        names, functions = self.surface["names"], self.surface["functions"]
        return {
            "longneedle": {name: functions.get(name) for name in names["longneedle"]},
            "longneedle.scoring": {name: functions.get(name) for name in names["scoring"]},
        }


RELEASES = {commit: Release(commit) for commit in ("b879a91", "fa125c1")}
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


def assert_takes_the_old_arguments(name, new, old):
    assert all(parameter in new for parameter in old), name
    positional = [parameter for parameter in old if parameter[1] == "POSITIONAL_OR_KEYWORD"]
    assert new[: len(positional)] == positional, name
    assert not any("empty" in added[2] for added in new if added not in old), name


def test_names_and_arguments_stay(release):
    for module, old_names in release.modules().items():
        new_names = offered(importlib.import_module(module))
        assert old_names.keys() <= new_names.keys()
        for name, old in old_names.items():
            if old is not None:
                assert_takes_the_old_arguments(name, new_names[name], old)


def test_flags_stay(release):
    new, released = flags(make_parser()), release.surface["flags"]
    for name, old in released.items():
        assert new[name]["default"] == old["default"], name
        assert set(old["choices"]) <= set(new[name]["choices"])
        assert new[name]["required"] <= old["required"]
    commands = {name.split()[0] for name in released}
    added = [name for name in new.keys() - released if name.split()[0] in commands]
    assert not [name for name in added if new[name]["required"]]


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
    assert_keeps_keys_and_types(new, old)
    for key in ("score", "rows", "statuses"):
        assert new[key] == old[key]
    for name, figure in old["configs"].items():
        assert new["configs"][name]["score"] == figure["score"]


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


def test_the_stored_probe_resumes_without_asking_and_is_reported(cli, model, tmp_path):
    release = RELEASES["fa125c1"]
    probe = shutil.copytree(release.folder / "probe", tmp_path / "probe")
    options = ["--model", "m", "--api-url", model.url, "--concurrency", 1, "--out", probe]
    new = json.loads(cli("probe", *PROBE, *options, "--json").out)
    assert model.requests == []
    assert new["probe"] == release.surface["probe"]["probe"] | {"cached_tokens": 0}
    assert_keeps_keys_and_types(new, release.surface["probe"])
    assert cli("report", probe, "--out", tmp_path / "report.html").code == 0


def test_a_stored_folder_takes_a_new_config(release, tmp_path):
    folder = shutil.copytree(release.dataset, tmp_path / "dataset")
    longneedle.build("needlebench_v2", "atc_2", out=folder, samples=1)
    assert longneedle.verify(folder, ["atc_2", "atc_4", "all"])["ok"]
    assert "Maharana" in (folder / "README.md").read_text(encoding="utf-8")
