"""The unpatched Hugging Face clients, each in a process of its own, against the loopback Hub."""

import json
from pathlib import Path

import pytest
from helpers import HUNG_SECONDS, NEEDED_OPTIONS, python, stored_rows
from hub_server import READ_TOKEN, Refusal

import longneedle
from longneedle import scoring
from longneedle.core.hashing import sha256
from longneedle.scoring.rewards import SCORE_FUNCTIONS
from longneedle.store import shards

SUITE, REPO = "needlebench_v2", "org/needlebench_v2"


@pytest.fixture
def folder(tmp_path):
    longneedle.build(SUITE, ["atc_2", "atc_16"], out=tmp_path / "data")
    return tmp_path / "data"


@pytest.mark.slow
def test_releases(hub, folder, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(shards, "_MOST_ROWS_A_SHARD", 20)
        longneedle.build(SUITE, "atc_16", out=folder, seed=1, overwrite=True)
    old_rows = stored_rows(folder, "atc_16")
    assert "upload atc_2/" in hub.cli("push", folder, REPO, "--version", "1.0.0", "--dry-run")
    assert hub.repos == {}
    hub.cli("push", folder, REPO, "--version", "1.0.0")
    repo = hub.repos[f"datasets/{REPO}"]
    assert "unchanged" in hub.cli("push", folder, REPO, "--version", "1.0.0")
    assert len(repo.commits) == 2

    files = repo.at()[1]
    foreign = b"configs:\n- config_name: theirs\n  data_files: theirs/*\n"
    card = files["README.md"].replace(b"configs:\n", foreign, 1) + b"\nOur own remark.\n"
    repo.commit(files | {"README.md": card, "theirs/rows.csv": b"a\n1\n"})
    second = tmp_path / "second"
    longneedle.build(SUITE, "atc_16", out=second, seed=2, overwrite=True)
    assert "other content" in hub.cli("push", second, REPO, "--version", "1.0.0", code=2)
    assert hub.cli("push", second, REPO, "--version", "1.1.0").count("delete atc_16/") == 2
    card = repo.at("v1.1.0")[1]["README.md"].decode()
    assert all(text in card for text in ("config_name: theirs", "own remark", 'revision="v1.1.0"'))
    assert "theirs/rows.csv" in repo.at()[1] and str(tmp_path) not in card
    assert ".parquet" not in hub.cli("push", second, REPO, "--version", "1.1.1")

    new, old, kept = hub.read(
        f"load = lambda *a, **k: datasets.load_dataset({REPO!r}, *a, **k)['test'].to_list()\n"
        "print(json.dumps([load('atc_16'), load('atc_16', revision='v1.0.0'), load('atc_2')]))"
    )
    assert (new, old, len(kept)) == (stored_rows(second, "atc_16"), old_rows, 40) and new != old
    assert "40 solved" in hub.cli("verify", f"{REPO}@1.0.0", token="")
    hub.cli("rebuild", f"{REPO}@1.0.0", "--out", tmp_path / "copy", token="")
    assert stored_rows(tmp_path / "copy", "atc_16") == old_rows
    assert "no such dataset or version" in hub.cli("verify", f"{REPO}@9.0.0", code=2)


@pytest.mark.slow
def test_images_keep_their_bytes_both_ways(hub, tmp_path):
    options = {"samples": 2, "lengths": "1k"}
    longneedle.build("vtcbench_wild", out=tmp_path / "wild", **options)
    hub.cli("push", tmp_path / "wild", "org/ours", "--version", "1.0.0")
    script = f"import longneedle; longneedle.generate('vtcbench_wild', 'default', **{options})"
    python("-c", script + ".push_to_hub('org/theirs')", env=hub.environment())
    found = hub.read("""
import hashlib
def hashes(name):
    raw = datasets.List(datasets.Image(decode=False))
    splits = datasets.load_dataset(name).cast_column("images", raw).values()
    images = [image for split in splits for row in split for image in row["images"]]
    return sorted(hashlib.sha256(image["bytes"]).hexdigest() for image in images)
print(json.dumps([hashes("org/ours"), hashes("org/theirs")]))""")
    rows = stored_rows(tmp_path / "wild", "default")
    assert found == [sorted(sha256(image["bytes"]) for row in rows for image in row["images"])] * 2


@pytest.mark.slow
def test_metrics_load_from_their_spaces(hub):
    hub.cli("metrics", "push", "org")
    reply, gold = r"cats ran \boxed{the cat runs}", "the cat runs"
    options = {name: NEEDED_OPTIONS.get(name, {}) for name in SCORE_FUNCTIONS}
    scores = hub.read(
        "import evaluate\n"
        f"print(json.dumps([evaluate.load('org/' + name).compute(predictions=[{reply!r}], "
        f"references=[{gold!r}], **own) for name, own in {options}.items()]))"
    )
    assert scores == [
        {name: getattr(scoring, name)(reply, gold, **own)} for name, own in options.items()
    ]
    assert len(scores) == 12
    assert hub.read(
        "import evaluate\n"
        "print(json.dumps(evaluate.load('org/reward').compute(predictions=['7', '7, 8 or 9'], "
        "references=['7', '7'], metric='contains_all')))"
    ) == {"reward": 0.5}


@pytest.mark.slow
def test_a_failed_push_leaves_the_last_release_and_finishes_later(hub, folder):
    hub.cli("push", folder, REPO, "--version", "1.0.0")
    repo = hub.repos[f"datasets/{REPO}"]
    faults = [
        ("blob", True, "kill"),
        ("commit", False, 429),
        ("commit", False, 500),
        ("commit", True, "drop"),
        ("commit", True, "kill"),
        ("tag", False, 500),
    ]
    for number, (route, done, fault) in enumerate(faults, 1):
        longneedle.build(SUITE, "atc_16", out=folder, seed=number, overwrite=True)
        releases = {tag: repo.at(tag) for tag in repo.refs if tag != "main"}
        arguments = ("push", folder, REPO, "--version", f"1.{number}.0")

        def strike(*moment, planned=(route, done), fault=fault):
            if moment == planned and fault == "kill":
                process.kill()  # noqa: B023
            return moment == planned and ("drop" if fault == "kill" else fault)

        hub.fault = strike
        process = hub.start(*arguments)
        output = process.communicate(timeout=HUNG_SECONDS)[0]
        assert process.returncode == (-9 if fault == "kill" else 2) and "Traceback" not in output
        assert {tag: repo.at(tag) for tag in repo.refs if tag != "main"} == releases
        files = repo.at()[1]
        for config in json.loads(files["longneedle.json"])["configs"].values():
            assert all(sha256(files[shard["path"]]) == shard["sha256"] for shard in config["files"])
        hub.fault = lambda *_: None
        assert "released" in hub.cli(*arguments)
        assert (
            repo.at(f"v1.{number}.0")[1]["longneedle.json"]
            == (folder / "longneedle.json").read_bytes()
        )
        assert len(repo.commits) == number + 2


@pytest.mark.parametrize(("token", "cause"), [("", "no Hugging Face token"), (READ_TOKEN, "(403)")])
def test_a_token_that_cannot_write_gets_one_line(hub, folder, token, cause):
    [line] = hub.cli("push", folder, REPO, "--version", "1.0.0", code=2, token=token).splitlines()
    assert cause in line and "write access" in line


def test_a_folder_that_differs_from_its_manifest_is_refused(cli, folder):
    next((folder / "atc_2").iterdir()).write_bytes(b"changed")
    result = cli("push", folder, REPO, "--version", "1.0.0")
    assert result.code == 2 and "not what the manifest says" in result.err
    assert "X.Y.Z" in cli("push", folder, REPO, "--version", "1.0").err


@pytest.mark.slow
def test_licences_gate_a_public_push(hub, tmp_path, conversations):
    def push(licence, name, *flags, code=0):
        options = {"sources": {"conversations": conversations}}
        options["licences"] = {"conversations": licence} if licence else {}
        longneedle.build("locomo", "all", out=tmp_path / "data", **options)
        return hub.cli(
            "push", tmp_path / "data", f"org/{name}", "--version", "1.0.0", *flags, code=code
        )

    assert "conversations (unknown)" in push(None, "a", code=2)
    assert "--allow-restricted" in push("CC BY-NC 4.0", "a", code=2) and hub.repos == {}
    push(None, "private", "--private")
    push("cc-by-nc-4.0", "public", "--allow-restricted")
    assert b"license: cc-by-nc-4.0" in hub.repos["datasets/org/public"].at()[1]["README.md"]
    assert hub.repos["datasets/org/private"].private
    assert "is public" in push("mit", "public", "--private", code=2)
    push("mit", "free")


def test_a_haystack_on_the_hub(hub, folder):
    hub.cli("push", folder, REPO, "--version", "1.0.0")
    repo = hub.repos[f"datasets/{REPO}"]
    repo.commit(repo.at()[1] | {"texts/a.txt": b"Words from the Hub.", "texts/README.md": b"No."})
    for path in ("texts", "texts/a.txt", "texts/*.txt"):
        source = f"haystack=hf://datasets/{REPO}/{path}"
        shown = hub.cli("show", SUITE, "single_en_1k", "--source", source)
        assert "Words from the Hub." in shown and "No." not in shown


@pytest.mark.slow
@pytest.mark.parametrize(
    ("suite", "config"),
    [
        ("needlebench_v2", "atc_2"),
        ("ruler", "vt_4k"),
        ("nolima", "hard_250"),
        ("locomo", "all"),
        ("mrcr", "2needle_8k"),
        ("vtcbench", "memory"),
        ("vtcbench_wild", "default"),
    ],
)
def test_dataset_scripts(hub, tmp_path, conversations, suite, config):
    script = Path(__file__).parents[1] / "dataset_scripts" / f"{suite}.py"
    source = ["--source", f"conversations={conversations}"] if config in ("all", "memory") else []
    arguments = ["org", "--only", config, "--samples", 1, "--private", *source]
    assert "released" in python(script, *arguments, env=hub.environment(), cwd=tmp_path)
    assert "v1.0.0" in hub.repos[f"datasets/org/{suite}"].refs


@pytest.mark.parametrize(
    ("route", "refusal"),
    [("batch", Refusal(403, "Storage quota reached")), ("commit", Refusal(400, "Invalid licence"))],
)
def test_the_hubs_own_reason_is_shown(hub, folder, route, refusal):
    hub.fault = lambda name, done: refusal if name == route else None
    said = hub.cli("push", folder, REPO, "--version", "1.0.0", code=2)
    assert refusal.code in said and "this token" not in said and "Try again" not in said


@pytest.mark.slow
def test_a_large_release_goes_in_small_commits(hub, tmp_path):
    longneedle.build(
        "needlebench_v2", [f"atc_{n}" for n in range(2, 104)], out=tmp_path / "d", samples=1
    )
    push = ["push", tmp_path / "d", REPO, "--version", "1.0.0"]
    assert f"MB to {hub.url}/datasets/{REPO}, public, licence apache-2.0" in hub.cli(
        *push, "--dry-run"
    )
    commits = []
    hub.fault = lambda name, done: commits.append(name) if name == "commit" and done else None
    hub.cli(*push)
    assert len(commits) == 2
    hub.cli("verify", f"{REPO}@1.0.0", "atc_2", "atc_10", "atc_99")
