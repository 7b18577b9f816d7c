import json

import pytest
from helpers import python, snapshot, stored_rows, write_jsonl

import longneedle

SUITE = "needlebench_v2"


def test_list_and_show(cli):
    assert SUITE in cli("list").out
    assert "multi_reasoning_zh_1000k" in cli("list", SUITE).out
    shown = cli("show", SUITE, "single_en_32k", "--index", 60, "--seed", 3)
    row = longneedle.generate(SUITE, "single_en_32k", seed=3, samples=1)[60]
    assert f">>>{row['needles'][0]['text']}<<<" in shown.out and len(shown.out) < 3000
    assert "not comparable" in shown.err


@pytest.mark.parametrize("arguments", [["--help"], ["list"], ["list", SUITE]])
def test_the_command_starts_without_heavy_imports(arguments):
    script = (
        "import atexit, sys; from longneedle.cli import main; "
        "atexit.register(lambda: print({'datasets', 'pyarrow', 'nltk'} & set(sys.modules))); main()"
    )
    assert python("-c", script, *arguments).splitlines()[-1] == "set()"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("needlebench atc_2", "Nearest: needlebench_v2"),
        (f"{SUITE} singel_en_4k", "Nearest: single_en_4k"),
        (f"{SUITE} act_*", "Unknown config"),
        (f"{SUITE} single_en_4k --source haystack=empty.txt", "haystack is empty"),
        (f"{SUITE} single_en_4k --source haystack=binary.txt", "is binary"),
        (f"{SUITE} single_en_4k --source haystack=absent.txt", "No file"),
        (f"{SUITE} single_en_4k --source hay=empty.txt", "Nearest: haystack"),
        (f"{SUITE} atc_2 single_en_50", "single_en_50: The length is too small"),
        (f"{SUITE} single_en_4k --set depth=5", "Nearest: depths"),
        (
            f"{SUITE} single_en_4k --set depths=101",
            "depths=101 is not valid. Give a list of up to 1,000 values, each a number from 0 to "
            "100.",
        ),
        ("niah facts_11m", "In the name facts_11m, length=11000000 is not valid. Give a whole"),
        ("mrcr_v2 8needle_11m", "from 1 to 10,485,760."),
        ("ruler fwe_4k --set alpha=1", "Give a number that is over 1 and at most 10."),
        ("ruler vt_4k --set language=German", "Give a language code, like pt-BR."),
        (f"{SUITE} atc_2 --set endpoints=perhaps", "Give true or false."),
        (f"{SUITE} single_en_4k --set question_position=up", "Give one of: end, start"),
        (f"{SUITE} single_en_4k --set lengths=8k", "add --name"),
        (f"{SUITE} single_en_4k --set depths", "NAME=VALUE"),
        (f"{SUITE} single_en_4k --tokenizer cl100k", "Nearest: cl100k_base"),
        (f"{SUITE} single_en_4k --tokenizer empty.txt", "not a usable tokenizer.json"),
        (f"{SUITE} single_en_4k --chat-template", "has no template"),
        (f"{SUITE} atc_16 --set n_needles=8", "contradicts the name"),
        (f"{SUITE} atc_16 --name ../up", "only letters"),
        (f"{SUITE} atc_2 atc_4 --name both", "one config"),
        (f"{SUITE} atc_2 --samples 0", "--samples must be"),
        (f"{SUITE} atc_2 --workers 0", "--workers must be"),
        (f"{SUITE} atc_2 --out .", "did not write (binary.txt, empty.txt)"),
        (f"{SUITE} atc_2 --out empty.txt", "is a file"),
    ],
)
def test_bad_input_exits_2_and_changes_nothing(cli, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty.txt").write_text(" \n")
    (tmp_path / "binary.txt").write_bytes(bytes(range(256)) * 4)
    before = snapshot(tmp_path)
    result = cli("build", *arguments.split(), *([] if "--out" in arguments else ["--out", "out"]))
    assert (result.code, result.out) == (2, "")
    assert cause in result.err
    assert snapshot(tmp_path) == before and not (tmp_path / "out").exists()


def test_a_contradicting_setting_is_stored_under_its_name(cli, tmp_path):
    arguments = ["atc_16", "--set", "n_needles=8", "--name", "mine", "--out", tmp_path]
    assert cli("build", SUITE, *arguments).code == 0
    assert stored_rows(tmp_path, "mine")[0]["n_needles"] == 8


@pytest.fixture
def replies(tmp_path):
    longneedle.build(SUITE, ["atc_2", "atc_4"], out=tmp_path / "data", samples=1)
    rows = stored_rows(tmp_path / "data", "atc_2")
    return [{"id": row["id"], "prediction": f"So;\n\\boxed{{{row['answers'][0]}}}"} for row in rows]


def test_score_counts_missing_rows(cli, tmp_path, replies):
    path = write_jsonl(tmp_path / "p.jsonl", replies[:3])
    result = json.loads(cli("score", tmp_path / "data", "atc_2", path, "--json").out)
    assert (result["score"], result["rows"], result["missing"]) == (None, 4, 1)
    printed = cli("score", tmp_path / "data", "atc_2", path).out
    assert "1 of 4 rows have no prediction" in printed and "signature: suite:" in printed


@pytest.mark.parametrize(("encoding", "separator"), [("utf-16", "\t"), ("utf-8-sig", ";")])
def test_score_reads_a_spreadsheets_csv(tmp_path, replies, encoding, separator):
    lines = [f"ID{separator}Prediction"] + [
        f'{r["id"]}{separator}"{r["prediction"]}"' for r in replies
    ]
    (tmp_path / "p.csv").write_bytes("\r\n".join(lines).encode(encoding))
    assert longneedle.score(tmp_path / "data", "atc_2", tmp_path / "p.csv")["score"] == 1


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        (
            {"id": "atc_2/nope/0", "prediction": ""},
            "Unknown ids in the predictions: 'atc_2/nope/0'",
        ),
        ({"id": "atc_2/nth_ancestor/0", "prediction": ""}, "repeated ids: atc_2/nth_ancestor/0"),
        ({"id": "x", "reply": ""}, 'record 5, has no "prediction"'),
    ],
)
def test_score_names_bad_records(cli, tmp_path, replies, extra, cause):
    path = write_jsonl(tmp_path / "p.jsonl", [*replies, extra])
    result = cli("score", tmp_path / "data", "atc_2", path)
    assert result.code == 2 and cause in result.err
