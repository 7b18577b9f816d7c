"""Nothing that is stored is lost, unless the user asks for that."""

import errno
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import snapshot, stored_rows
from model_server import asked_text, completion

import longneedle
from longneedle import LongneedleError
from longneedle.store import folder

BUILD = ["build", "ruler", "niah_single_2_1k", "--samples", 2]


@pytest.fixture
def haystack(tmp_path):
    path = tmp_path / "private.txt"
    path.write_text(" ".join(f"Private sentence number {n} is here." for n in range(500)))
    return path


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--seed", 7], "with seed=7, and this build has seed=42"),
        (["--source", "haystack={haystack}"], "source haystack=user@"),
        (["--samples", 3], "samples=3"),
        (["--tokenizer", "cl100k_base"], "tokenizer=cl100k_base"),
        (["--set", "split=train"], "split=train"),
        (["--set", "num_needle_v=2"], "num_needle_v=2"),
        (["--images"], "images=true"),
    ],
)
def test_a_forgotten_option_loses_no_rows(cli, tmp_path, haystack, flags, said):
    out = tmp_path / "data"
    cli(*BUILD, "--out", out, *(str(flag).format(haystack=haystack) for flag in flags))
    before = snapshot(out)
    with_another_config = [*BUILD[:2], "vt_1k", *BUILD[2:], "--out", out]
    for refused in (cli(*with_another_config), cli(*with_another_config, "--dry-run")):
        assert refused.code == 2 and said in refused.err and "--overwrite" in refused.err
    assert snapshot(out) == before
    assert cli(*BUILD, "--out", out, "--overwrite").code == 0
    fresh = longneedle.generate("ruler", "niah_single_2_1k", samples=2)
    assert stored_rows(out, "niah_single_2_1k") == fresh.to_list()


@pytest.mark.parametrize(
    ("suite", "config", "first", "second"),
    [
        ("ruler", "vt_1k", {"samples": 2}, {"samples": 5}),
        ("niah", "facts_1k", {"depths": "50"}, {"depths": "0,50,100"}),
        ("niah", "facts_1k", {"depths": "50"}, {"depths": "50", "samples": 1}),
        (
            "ruler",
            "niah_multikey_2_1k",
            {"samples": 3, "questions": 2},
            {"samples": 6, "questions": 2},
        ),
    ],
)
def test_more_rows_are_no_replacement(tmp_path, suite, config, first, second):
    longneedle.build(suite, config, out=tmp_path, **first)
    old = stored_rows(tmp_path, config)
    longneedle.build(suite, config, out=tmp_path, **second)
    new = stored_rows(tmp_path, config)
    assert all(row in new for row in old)
    assert new == longneedle.generate(suite, config, **second).to_list()


def test_the_recipe_of_a_config_whose_files_are_gone_is_kept_too(tmp_path):
    longneedle.build("ruler", "vt_1k", samples=2, seed=7, out=tmp_path)
    shutil.rmtree(tmp_path / "vt_1k")
    with pytest.raises(LongneedleError, match="seed=7"):
        longneedle.build("ruler", "vt_1k", samples=2, out=tmp_path)


def test_rebuild_replaces_no_other_rows(tmp_path):
    for seed in (1, 2):
        longneedle.build("ruler", "vt_1k", samples=2, seed=seed, out=tmp_path / str(seed))
    with pytest.raises(LongneedleError, match=r"seed=2.*another folder"):
        longneedle.rebuild(tmp_path / "1", out=tmp_path / "2")


def test_a_users_own_shard_is_not_replaced(tmp_path):
    longneedle.build("ruler", "vt_1k", samples=2, out=tmp_path)
    (tmp_path / "fwe_1k").mkdir()
    (tmp_path / "fwe_1k/test-00000-of-00001.parquet").write_text("mine")
    with pytest.raises(LongneedleError, match="did not write"):
        longneedle.build("ruler", "fwe_1k", samples=2, out=tmp_path, overwrite=True)


def test_the_card_is_not_written_for_each_config(tmp_path, monkeypatch):
    sizes = []
    render = folder.render_card
    monkeypatch.setattr(
        folder, "render_card", lambda m, *rest: sizes.append(len(m.configs)) or render(m, *rest)
    )
    configs = [f"atc_{needles}" for needles in range(2, 42)]
    assert list(longneedle.build("needlebench_v2", configs, out=tmp_path, samples=1)) == configs
    assert sum(sizes) <= 4 * len(configs) and longneedle.verify(tmp_path)["ok"]


@pytest.fixture
def evaluate(cli, model, tmp_path):
    model.respond = lambda request: completion(asked_text(request))

    def evaluate(*flags, configs=("vt_1k",)):
        model.requests.clear()
        options = ["--samples", 3, "--model", "m", "--api-url", model.url, "--out", tmp_path]
        return cli("eval", "ruler", *configs, *options, *flags)

    return evaluate


@pytest.mark.parametrize(
    "flags",
    [
        ["--seed", 7],
        ["--model", "other"],
        ["--model", "other", "--seed", 7, "--overwrite"],
        ["--max-new-tokens", 5, "--samples", 4],
        ["--seed", 7, "--overwrite", "--dry-run"],
        ["--seed", 7, "--overwrite", "--images", "--mode", "completion"],
    ],
)
def test_a_refused_eval_has_written_nothing(evaluate, model, tmp_path, flags):
    evaluate()
    before = snapshot(tmp_path)
    assert evaluate(*flags, configs=["fwe_1k", "vt_1k"]).code == 2
    assert snapshot(tmp_path) == before and model.requests == []


def test_eval_refuses_rows_that_the_model_cannot_take_before_it_builds(evaluate, tmp_path):
    assert "cannot carry images" in evaluate("--images", "--mode", "completion").err
    assert not snapshot(tmp_path)


def test_eval_refuses_another_file_in_its_reports_place_before_it_builds(evaluate, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    assert evaluate().code == 2 and snapshot(tmp_path) == {"report.html": b"mine"}


def test_eval_holds_new_rows_against_its_run_when_the_dataset_is_gone(evaluate, model, tmp_path):
    evaluate("--seed", 7)
    shutil.rmtree(tmp_path / "dataset")
    assert "was run on other rows" in evaluate().err and not (tmp_path / "dataset").exists()
    assert evaluate("--seed", 7).code == 0 and model.requests == []


def test_eval_with_overwrite_asks_again_for_the_replaced_rows_only(evaluate, model, tmp_path):
    evaluate(configs=["fwe_1k", "vt_1k"])
    assert evaluate("--samples", 2, "--overwrite").code == 0 and model.requests == []
    assert longneedle.score(tmp_path / "dataset", "*", tmp_path)["rows"] == 3 + 2
    assert evaluate("--seed", 7, "--overwrite").code == 0 and len(model.requests) == 3
    result = longneedle.score(tmp_path / "dataset", "*", tmp_path)
    assert (result["answered"], result["score"]) == (6, 1)


def test_replies_to_rows_that_are_gone_do_not_mix_with_new_ones(tmp_path):
    model = longneedle.models.Function(lambda messages: "x", "m")
    longneedle.build("niah", "facts_1k", depths=0, seed=7, out=tmp_path / "first")
    longneedle.run(tmp_path / "first", model=model, out=tmp_path / "run")
    longneedle.build("niah", "facts_1k", depths=50, out=tmp_path / "second")
    with pytest.raises(LongneedleError, match="was run on other rows"):
        longneedle.run(tmp_path / "second", model=model, out=tmp_path / "run")


@pytest.fixture(scope="module")
def run_folder(dataset, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    longneedle.run(dataset, "niah_multi*", model=lambda messages: "x", out=out)
    return out


def test_a_full_disk_leaves_a_report_whole_or_absent(cli, run_folder, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5_000, 5_000))

    cli("report", run_folder, "--out", tmp_path / "good.html")
    before = snapshot(tmp_path)
    for name in ("good.html", "new.html"):
        command = [sys.executable, "-Bm", "longneedle", "report", run_folder, "--out", name]
        done = subprocess.run(command, cwd=tmp_path, preexec_fn=limit_files, capture_output=True)
        assert done.returncode == 2 and b"Traceback" not in done.stderr
    assert snapshot(tmp_path) == before
    (tmp_path / "empty.html").touch()  # An earlier release left this on a full disk.
    assert cli("report", run_folder, "--out", tmp_path / "empty.html").code == 0


def test_a_full_disk_leaves_tables_as_they_were(cli, run_folder, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    command = ["report", run_folder, "--out", tmp_path / "r.html", "--tables", tmp_path / "tables"]
    cli(*command)
    before = snapshot(tmp_path)
    monkeypatch.setattr("longneedle.reporting.long_csv._row_lines", lambda _: map(fail, [1]))
    assert cli(*command, "--price", 1).code == 2 and snapshot(tmp_path) == before


@pytest.mark.parametrize("kind", ["tables", "plots", "pages"])
def test_an_output_replaces_our_files_and_never_the_users(cli, run_folder, tmp_path, kind):
    out = tmp_path / kind
    command = ["report", run_folder, "--out", tmp_path / "r.html", f"--{kind}", out]
    changed = ["--price", 1]
    if kind == "pages":
        command = ["show", "vtcbench", "retrieval_1k", "--pages", out]
        changed = ["--seed", 7]
    assert cli(*command).code == 0
    (out / "notes.txt").write_text("mine")
    assert cli(*command, *changed).code == 0
    ours = next(path for path in sorted(out.iterdir()) if path.suffix in (".csv", ".png"))
    ours.write_text("edited")
    before = snapshot(out)
    refused = cli(*command)
    assert refused.code == 2 and ours.name in refused.err and snapshot(out) == before


def test_a_private_report_stays_private(cli, run_folder, tmp_path):
    page = Path(longneedle.report(run_folder, tmp_path / "r.html"))
    page.chmod(0o600)
    longneedle.report(run_folder, page)
    assert page.stat().st_mode & 0o777 == 0o600
