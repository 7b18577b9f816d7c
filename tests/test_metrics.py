import doctest
import json
from pathlib import Path

import evaluate
import pytest
from helpers import NEEDED_OPTIONS, READER, python
from released.record import QUESTIONS, SMALL_PAGES, TALK

import longneedle
from longneedle import scoring
from longneedle.building.registry import SUITES
from longneedle.scoring import boxed_match, contains_all, contains_any
from longneedle.scoring.metric import METRICS as REGISTRY
from longneedle.scoring.rewards import SCORE_FUNCTIONS
from longneedle.store.installed_metrics import install_metrics
from longneedle.store.metric_modules import module_files

METRICS = Path(__file__).parents[1] / "metrics"


@pytest.fixture(scope="module")
def load():
    install_metrics()
    return evaluate.load


@pytest.mark.parametrize(
    ("prediction", "references", "options", "every", "one"),
    [
        ("magic number is 6822442", ["6822442"], {}, 1, 1),
        ("magic number is 6822442", ["1234567", "6822442"], {}, 0.5, 1),
        ("magic number is 1234567", ["6822442"], {}, 0, 0),
        ("68", "6822442", {}, 0, 0),
        ("it is 42", 42, {}, 1, 1),
        (None, "none", {}, 0, 0),
        ("ADA", "Ada", {}, 1, 1),
        ("ADA", "Ada", {"ignore_case": False}, 0, 0),
        ("91234 or 5", ["123", "5"], {"whole_word": True}, 0.5, 1),
        ("答案是123。", "123", {"whole_word": True}, 1, 1),
        ("a\n<think>b</think> c\n<think>d</think>", ["a", "b", "c", "d"], {}, 0.5, 1),
        ("a <think>b</think> c <think>d", ["a", "b", "c", "d"], {}, 1, 1),
        ("7 perhaps</think>8", "7", {}, 0, 0),
        ("<think>7</think>8", "7", {"strip_reasoning": False}, 1, 1),
    ],
)
def test_contains(prediction, references, options, every, one):
    assert contains_all(prediction, references, **options) == every
    assert contains_any(prediction, references, **options) == one


@pytest.mark.parametrize(
    ("prediction", "expected"),
    [
        (r"\boxed{Bo} no, \boxed{Ada Lind}.", 1),
        (r"\boxed{Ada Lind} no, \boxed{Bo}.", 0),
        (r"\[\boxed{{\text{Ada}~\text{Lind}}}\]", 1),
        (r"\boxed{ 'Ada\ Lind' }", 1),
        (r"\boxed{ada lind}", 0),
        (r"\boxed{Ada Lind", 0),
        ("Ada Lind", 0),
    ],
)
def test_boxed_match(prediction, expected):
    assert boxed_match(prediction, "Ada Lind") == expected


@pytest.mark.parametrize("name", SCORE_FUNCTIONS)
@pytest.mark.parametrize("empty", ["", " ", [], ["a", ""], None])
def test_an_empty_reference_is_an_error(name, empty):
    if (name, empty) == ("set_f1", []):  # The empty set is an answer there.
        empty = [""]
    with pytest.raises(ValueError, match="reference is empty"):
        getattr(scoring, name)("anything", empty)


@pytest.mark.parametrize("name", scoring.__all__)
def test_each_cards_example_runs(load, name):
    result = doctest.testfile(str(METRICS / name / "README.md"), module_relative=False)
    assert result.attempted >= 3 and result.failed == 0


@pytest.mark.parametrize("name", scoring.__all__)
def test_a_modules_folder_is_what_gets_installed(name):
    folder = {path.name: path.read_bytes() for path in (METRICS / name).iterdir() if path.is_file()}
    assert folder == module_files(name)
    compute = evaluate.load(str(METRICS / name)).compute
    if name == "reward":
        assert compute(predictions=["b"], references=["b"], metric="contains_all") == {name: 1}
    else:
        options = NEEDED_OPTIONS.get(name, {})
        expected = SCORE_FUNCTIONS[name]("a b", "b", **options)
        assert compute(predictions=["a b"], references=["b"], **options) == {name: expected}


def test_a_module_takes_mixed_inputs(load):
    result = load("contains_all").compute(
        predictions=[None, "y", "x 12", "y z \ud83d"],
        references=[["x"], "yz", 12, ["y", "z"]],
        use_aggregator=False,
    )
    assert result == {"contains_all": [0, 0, 1, 1]}
    with pytest.raises(ValueError, match="no option 'ignorecase'"):
        load("contains_all").compute(predictions=["a"], references=["a"], ignorecase=False)


def test_modules_combine(load):
    both = evaluate.combine(["contains_any", "boxed_match"])
    both.add(prediction=r"\boxed{4}", reference=4)
    both.add_batch(predictions=["14"], references=["4"])
    assert both.compute(whole_word=False) == {"contains_any": 1, "boxed_match": 0.5}


@pytest.mark.parametrize("combined", [False, True])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("contains_any", {"metric_kwargs": ['{"whole_word": true}', "{}"]}),
        ("contains_any", {"whole_word": [True, False]}),
        ("reward", {"metric": ["boxed_match", "contains_any"]}),
    ],
)
def test_adding_rows_keeps_their_options(load, name, options, combined):
    metric = evaluate.combine([name]) if combined else load(name)
    batch = {"predictions": ["There were 41802.", "1802"], "references": [["1802"], ["1802"]]}
    assert metric.compute(**batch, **options) == {name: 0.5}
    metric.add_batch(**batch, **options)
    assert metric.compute() == {name: 0.5}
    for number, prediction in enumerate(batch["predictions"]):
        own = {option: values[number] for option, values in options.items()}
        metric.add(prediction=prediction, reference="1802", **own)
    assert metric.compute() == {name: 0.5}


def test_a_wrong_option_of_a_batch_is_refused_at_once(load):
    with pytest.raises(ValueError, match="no option 'wholeword'"):
        load("contains_any").add_batch(predictions=["a"], references=["a"], wholeword=True)


FEW = {"samples": 1, "depths": 50}
EVERY_TASK = {
    "babilong": ("*_1k", {"samples": 1}),
    "graphwalks": ("*_1k", {"samples": 1}),
    "locomo": ("*", {"sources": TALK}),
    "mrcr": ("2needle_4k", {"samples": 2}),
    "mrcr_v2": ("2needle_4k", {"samples": 2}),
    "needlebench_v2": ("*_1k", FEW),
    "niah": ("*_1k", FEW),
    "nolima": ("*_250", FEW | {"haystacks": 1}),
    "ruler": ("*_2k", {"samples": 1, "sources": QUESTIONS}),
    "vtcbench": (["retrieval_100", "reasoning_100"], FEW | SMALL_PAGES),
    "vtcbench_wild": ("default", {"samples": 2, "lengths": 100, "sources": TALK, **SMALL_PAGES}),
}


@pytest.mark.slow
@pytest.mark.parametrize("suite", SUITES.names())
def test_the_tutorials_two_lines_give_a_rows_own_score_or_name_the_column(load, suite):
    configs, options = EVERY_TASK[suite]
    made = longneedle.generate(suite, configs, **options)
    splits = made.values() if isinstance(made, dict) else [made]
    columns = ["task", "answers", "metric", "metric_kwargs"]
    rows = {row["task"]: row for split in splits for row in split.select_columns(columns)}
    for row in rows.values():
        own = REGISTRY.get(row["metric"])
        gold = own.gold_reply(row["answers"])
        replies = [gold, gold.swapcase(), f"3{gold}0", gold[10:], gold.replace(" ", "\u00a0")]
        wanted = [
            own.score(reply, row["answers"], json.loads(row["metric_kwargs"])) for reply in replies
        ]
        inputs = {
            "predictions": replies,
            "references": [row["answers"]] * 5,
            "use_aggregator": False,
        }
        try:
            found = load(row["metric"]).compute(**inputs)
        except ValueError as error:
            assert "metric_kwargs" in str(error) and row["metric"] in (
                "babilong_match",
                "locomo_f1",
            )
            found = load(row["metric"]).compute(**inputs, metric_kwargs=row["metric_kwargs"])
        assert found == {row["metric"]: wanted}


def test_mrcr_v2s_strict_score_wants_the_mark_first():
    rows = longneedle.generate("mrcr_v2", "2needle_4k", samples=2)
    replies = {
        row["id"]: opening + row["answers"][0]
        for row, opening in zip(rows, ["\n", "Sure: "], strict=True)
    }
    headline = longneedle.score(rows, "*", replies)["suites"]["mrcr_v2"]["headline"]
    assert (headline["score"], headline["strict"]["score"]) == (1, 0.5)


SCORE_ONE = "print(evaluate.load('contains_all').compute(predictions=['7'], references=['7']))"


@pytest.mark.slow
def test_an_installed_module_does_not_go_stale(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_MODULES_CACHE", str(tmp_path))
    [installed] = (install_metrics() / "evaluate-metric--contains_all").iterdir()
    rule = installed / "contains.py"
    rule.write_text(rule.read_text().replace("sum(found) / len(found)", "0.0"), encoding="utf-8")
    with_library = READER.replace('sys.modules["longneedle"] = None', "")
    assert "0.0" in python("-c", READER + SCORE_ONE)
    assert "1.0" in python("-c", with_library + SCORE_ONE)

    # An earlier release's copy does not follow the library, so any use of that replaces it.
    (installed / "contains_all.py").write_bytes(module_files("contains_all")["contains_all.py"])
    installed.rename(installed.with_name("0" * 64))
    python("-m", "longneedle", "--version")
    assert "1.0" in python("-c", READER + SCORE_ONE)
