"""What a release stored still opens, and what it offered still works."""

import json
import shutil
from pathlib import Path

import datasets
import pytest
from helpers import snapshot
from model_server import completion
from released.record import BOOK, QUESTIONS, TALK, flags, parameters

import longneedle
from longneedle.cli.parser import make_parser

RELEASE = Path(__file__).parent / "released" / "b879a91"
DATASET, RUN = RELEASE / "dataset", RELEASE / "run"
SURFACE = json.loads((RELEASE / "surface.json").read_text())
ENTRIES = json.loads((DATASET / "longneedle.json").read_text())["configs"]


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


def test_names_and_arguments_stay():
    assert set(SURFACE["names"]["longneedle"]) <= set(longneedle.__all__)
    assert set(SURFACE["names"]["scoring"]) <= set(longneedle.scoring.__all__)
    for name, old in SURFACE["functions"].items():
        module = longneedle if name in longneedle.__all__ else longneedle.scoring
        new = parameters(getattr(module, name))
        assert all(parameter in new for parameter in old), name
        positional = [parameter for parameter in old if parameter[1] == "POSITIONAL_OR_KEYWORD"]
        assert new[: len(positional)] == positional
        assert not any("empty" in added[2] for added in new if added not in old)


def test_flags_stay():
    new = flags(make_parser())
    for name, old in SURFACE["flags"].items():
        assert new[name]["default"] == old["default"], name
        assert set(old["choices"]) <= set(new[name]["choices"])
        assert new[name]["required"] <= old["required"]
    commands = {name.split()[0] for name in SURFACE["flags"]}
    added = [name for name in new.keys() - SURFACE["flags"] if name.split()[0] in commands]
    assert not [name for name in added if new[name]["required"]]


@pytest.mark.parametrize("config", ENTRIES)
def test_a_stored_config_loads_and_rebuilds_to_its_hash(config, tmp_path):
    entry = ENTRIES[config]
    assert datasets.load_dataset(str(DATASET), config).num_rows == entry["splits"]
    own = BOOK | QUESTIONS | TALK
    sources = {name: own[name] for name, s in entry["sources"].items() if s["place"] == "user"}
    built = longneedle.rebuild(DATASET, config, out=tmp_path, sources=sources)
    assert built[config]["content_hash"] == entry["content_hash"]
    assert_keeps_keys_and_types(built[config], SURFACE["build"]["default"])


def test_the_stored_dataset_verifies():
    assert longneedle.verify(DATASET) == SURFACE["verify"]


def test_the_stored_run_scores_as_it_did(cli):
    new, old = json.loads(cli("score", DATASET, "*", RUN, "--json").out), SURFACE["score"]
    assert_keeps_keys_and_types(new, old)
    assert (new["score"], new["rows"], new["statuses"]) == (
        old["score"],
        old["rows"],
        old["statuses"],
    )
    for name, figure in old["configs"].items():
        assert new["configs"][name]["score"] == figure["score"]


def test_the_stored_run_is_reported_and_left_alone(cli, tmp_path):
    before = snapshot(RELEASE)
    assert cli("report", RUN, "--out", tmp_path / "report.html").code == 0
    assert "NoLiMa" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert snapshot(RELEASE) == before


def test_the_stored_run_resumes(cli, model, tmp_path):
    run, old = shutil.copytree(RUN, tmp_path / "run"), SURFACE["score"]
    model.respond = lambda request: completion("x")
    options = ["--model", "m", "--api-url", model.url, "--limit", 4, "--out", run]
    assert cli("run", DATASET, "*", *options).code == 0
    assert len(model.requests) == old["statuses"]["failed"] + old["statuses"]["too_long"] > 0
    new = longneedle.score(DATASET, "*", run)
    assert new["statuses"] == {"ok": old["rows"]} and new["score"] == old["score"] > 0


def test_a_stored_folder_takes_a_new_config(tmp_path):
    folder = shutil.copytree(DATASET, tmp_path / "dataset")
    longneedle.build("needlebench_v2", "atc_2", out=folder, samples=1)
    assert longneedle.verify(folder, ["atc_2", "atc_4", "all"])["ok"]
    assert "Maharana" in (folder / "README.md").read_text(encoding="utf-8")
