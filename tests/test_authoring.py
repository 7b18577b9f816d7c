import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import msgspec
import pytest
from helpers import SMOLLM, prompt, stored_rows, tokenizer_or_skip, write_jsonl

import longneedle
from longneedle import authoring
from longneedle.authoring import Columns, GridSettings, Metric, Suite
from longneedle.sources.wording import parse_toml

GUIDE = (Path(__file__).parents[1] / "docs/how-to/authoring.md").read_text(encoding="utf-8")
EXAMPLE, PROJECT = (re.search(f"(?s)```{kind}\n(.*?)```", GUIDE)[1] for kind in ("python", "toml"))


def install(site, source):
    """Lays the guide's package out as pip does."""
    info = site / "passcode-1.0.dist-info"
    info.mkdir(parents=True, exist_ok=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: passcode\nVersion: 1.0\n")
    groups = parse_toml(PROJECT, "the guide")["project"]["entry-points"]
    (info / "entry_points.txt").write_text(
        "".join(f"[{g}]\n{k} = {v}\n" for g, points in groups.items() for k, v in points.items())
    )
    (site / "passcode.py").write_text(source)


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    small_shards = (
        "import sys; from longneedle.store import shards; from longneedle.cli import main; "
        "shards._MOST_ROWS_A_SHARD = 8; sys.exit(main())"
    )

    def run(line, code=0):
        arguments = [sys.executable, "-c", small_shards, *line.split()]
        done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == code and "Traceback" not in done.stderr, done.stderr
        return done.stdout + done.stderr

    return run


@pytest.mark.slow
def test_the_guides_package_works_with_every_command(command, tmp_path):
    assert len(EXAMPLE.splitlines()) <= 30
    install(tmp_path / "site", EXAMPLE)
    assert "passcode" in command("list") and "digits" in command("list passcode")
    assert re.search(
        r">>>The door code is \d{8}\.<<<", command("show passcode passcode_1k --set digits=8")
    )
    command("build passcode passcode_1k --samples 2 --workers 2 --out data")
    assert len(list(tmp_path.glob("data/passcode_1k/*"))) == 3
    assert "22 rows, 22 evidence_present" in command("verify data")
    rows = stored_rows(tmp_path / "data", "passcode_1k")
    replies = [{"id": row["id"], "prediction": "-".join(row["answers"][0])} for row in rows[:11]]
    replies += [{"id": row["id"], "prediction": "No idea."} for row in rows[11:]]
    write_jsonl(tmp_path / "p.jsonl", replies)
    assert json.loads(command("score data * p.jsonl --json"))["score"] == 0.5
    command("export data * --format lm-eval --out task")
    script = "import longneedle_rules as rules; print(rules.same_digits('1 2', ['12']))"
    assert (
        subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path / "task") == b"1.0\n"
    )

    install(tmp_path / "site", EXAMPLE.replace(", metric=SAME_DIGITS", ""))
    command("build passcode passcode_1k --samples 2 --out ours")
    (tmp_path / "site").rename(tmp_path / "removed")
    command("export data * --format jsonl --out rows.jsonl")
    assert "22 not_solved" in command("verify data")
    assert "install that package" in command("score data * p.jsonl", code=2)
    write_jsonl(tmp_path / "p.jsonl", [{"id": rows[0]["id"], "prediction": rows[0]["answers"][0]}])
    assert json.loads(command("score ours * p.jsonl --json"))["low"] > 0
    command("report p.jsonl --dataset ours --out report.html")


def test_a_change_of_code_is_no_reason_to_keep_stale_rows(command, tmp_path):
    """The first row stays as it was, so only the code can tell."""
    build = "build passcode passcode_1k --samples 2 --set depths=0 --out data"
    install(tmp_path / "site", EXAMPLE)
    first = command(build)
    install(tmp_path / "site", EXAMPLE.replace('"code", sample', '"code", 2 * sample'))
    command(build, code=2)
    assert command(f"{build} --overwrite") != first


def test_a_broken_package_is_named_and_hides_no_other(command, tmp_path):
    install(tmp_path / "site", "import absent")
    assert re.search("(?s)passcode .*failed to load.*ruler", command("list"))


class Size(Columns):
    size: float


def suite_with(change, columns=()):
    def row(grid, cell, sample):
        return change(grid.hide(cell, sample, "The code is 7.", "Code?", ["7"]))

    return Suite("mine", GridSettings, row, columns=columns)


@pytest.mark.parametrize(
    ("changes", "declared", "cause"),
    [
        ({"depth": 1}, (), "depth must be float, not int"),
        ({"answers": "7"}, (), "answers must be list"),
        ({"answers": [7]}, (), "answers must be str"),
        ({"max_new_tokens": None}, (), "max_new_tokens must be int"),
        ({"colour": "red"}, (), "colour"),
        ({"columns": [Size(1.0)]}, (), r"Size \(size\) is not among"),
        ({"columns": [Size(True)]}, [Size], "size must be float, not bool"),
        ({"columns": [Size(float("nan"))]}, [Size], "size must be a finite"),
        ({}, [Size], "size is declared, and missing"),
        ({"options": {"ignorecase": True}}, (), "Nearest: ignore_case"),
        ({"options": {"ignore_case": "no"}}, (), "must be bool"),
        ({"metric": Metric("contains_all", min)}, (), "Another metric named contains_all"),
    ],
)
def test_a_wrong_row_fails_at_once_and_by_name(tmp_path, changes, declared, cause):
    suite = suite_with(lambda draft: msgspec.structs.replace(draft, **changes), declared)
    with pytest.raises(longneedle.LongneedleError, match=cause):
        longneedle.build(suite, "mine_1k", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_suite_object_needs_no_package(tmp_path, monkeypatch):
    monkeypatch.setattr("longneedle.store.shards._MOST_ROWS_A_SHARD", 6)
    own = Metric("has_seven", lambda reply, _: float("7" in reply))
    suite = suite_with(lambda draft: msgspec.structs.replace(draft, metric=own))
    longneedle.build(suite, "mine_1k", out=tmp_path, samples=1, workers=2)
    assert longneedle.verify(tmp_path)["configs"]["mine_1k"]["evidence_present"] == 11
    assert longneedle.score(tmp_path, "*", {"mine_1k/len1000-depth0/0": "7"})["answered"] == 1
    with pytest.raises(longneedle.LongneedleError, match="Another suite named ruler"):
        longneedle.generate(replace(suite, name="ruler"), "mine_1k")


def test_an_old_version_is_kept_and_rebuilt(tmp_path):
    def plan(setup, settings):
        def row(grid, cell, sample):
            return grid.hide(cell, sample, f"It is {setup.version}.", "?", [str(setup.version)])

        return authoring.NeedleGrid(setup, settings, "a", row, samples=1)

    suite = Suite("mine", plan=plan, configs=["a_1k", "b_1k"], versions={"a_*": 2})
    assert longneedle.generate(suite, "*", depths=0)["answers"] == [["2"], ["1"]]
    old = longneedle.build(suite, "*", out=tmp_path / "old", generator_version=1)
    assert stored_rows(tmp_path / "old", "a_1k")[0]["answers"] == ["1"]
    assert longneedle.rebuild(tmp_path / "old", out=tmp_path / "copy") == old
    with pytest.raises(longneedle.LongneedleError, match="versions up to 2, not 3"):
        longneedle.generate(suite, "a_1k", generator_version=3)


def test_a_generator_indexes_its_haystack_once(monkeypatch):
    generator = longneedle.Generator("ruler")
    rows = longneedle.generate("ruler", ["niah_single_2_16k", "niah_multi[qv]*_8k"], samples=3)
    assert generator.row("niah_single_2_16k", 2) == rows[2] and len(rows) == 9
    tokenizer, counted = tokenizer_or_skip("o200k_base"), []
    count = tokenizer.count
    monkeypatch.setattr(tokenizer, "count", lambda text: counted.append(len(text)) or count(text))
    assert generator.row("niah_multiquery_8k", 0) == rows[6]
    assert sum(counted) < len(prompt(rows[6])) / 2 and generator.size("vt_4k") == 500


def test_configs_with_other_columns_join_with_nulls():
    for streaming in (False, True):
        options = {"samples": 1, "streaming": streaming}
        rows = list(longneedle.generate("needlebench_v2", ["atc_2", "single_en_1k"], **options))
        assert rows[0]["hops"] > 0 and rows[-1]["hops"] is None


def test_a_tokenizer_object_counts_like_its_name(tmp_path):
    import tiktoken
    import tokenizers

    def counts(tokenizer):
        return list(
            longneedle.generate("ruler", "vt_1k", samples=2, tokenizer=tokenizer)["messages"]
        )

    assert counts(tiktoken.get_encoding("cl100k_base")) == counts("cl100k_base")
    with pytest.raises(longneedle.LongneedleError, match="A dict cannot count tokens"):
        counts({})
    revision = tokenizer_or_skip(SMOLLM).record.revision
    backend = tokenizers.Tokenizer.from_str(tokenizer_or_skip(SMOLLM)._json)
    assert counts(backend) == counts(SMOLLM) == counts(f"{SMOLLM}@{revision}")
    longneedle.build("ruler", "vt_1k", out=tmp_path, samples=1, tokenizer=backend)
    longneedle.build("ruler", "vt_2k", out=tmp_path, samples=1, tokenizer=SMOLLM)
    entry = json.loads((tmp_path / "longneedle.json").read_text())["configs"]["vt_2k"]
    assert (entry["tokenizer"]["revision"], entry["release"]) == (revision, longneedle.__version__)
    assert len(revision) == 40 and longneedle.verify(tmp_path)["ok"]


def test_a_transformers_tokenizer_brings_its_template():
    transformers = pytest.importorskip("transformers", reason="needs the transformers extra")
    tokenizer_or_skip(SMOLLM)
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMOLLM)
    for row in longneedle.generate(
        "ruler", "vt_1k", samples=2, tokenizer=tokenizer, chat_template=True
    ):
        ids = tokenizer.apply_chat_template(
            row["messages"], add_generation_prompt=True, return_dict=True
        )
        assert len(ids["input_ids"]) == row["n_tokens"]
