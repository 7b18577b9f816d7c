"""Facts and predictions, in the files that people, spreadsheets and scripts really save."""

import datetime
import json
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from helpers import stored_rows, write_jsonl

import longneedle
from longneedle.suites.niah.fact_files import read_facts

CASES = Path(__file__).parent / "cases"
FACTS = pd.DataFrame(
    {
        "fact": [
            "The depot has 312 shelves.",
            'Zoë said "go, now";\nthen left.',
            "Its code is NA.",
        ],
        "question": ["How many shelves?", "What did Zoë say?", "What is its code?"],
        "answer": [312, "go, now", "NA"],
    }
)


def write_workbook(path, *sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for rows in sheets:
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


def grid(frame):
    return [list(frame.columns), *frame.astype(object).where(frame.notna(), None).values.tolist()]


def as_json(orient):
    return lambda frame, path: frame.to_json(path, orient=orient)


def as_text(make):
    return lambda frame, path: path.write_text(make(frame), encoding="utf-8")


def twice_headed(frame):
    return frame[:1].to_csv(index=False) + "\ufeff" + frame[1:].to_csv(index=False)


WRITERS = {
    "plain.csv": lambda frame, path: frame.to_csv(path, index=False),
    "index.csv": lambda frame, path: frame.to_csv(path),
    "title.csv": as_text(lambda frame: "[Draft] A, b, c\n\n" + frame.to_csv(index=False, sep=";")),
    "declared.csv": as_text(lambda frame: "sep=;\n" + frame.to_csv(index=False, sep=";")),
    "joined.csv": as_text(twice_headed),
    "plain.xlsx": lambda frame, path: frame.to_excel(path),
    "title.xlsx": lambda frame, path: write_workbook(
        path,
        [["Notes"]],
        [["Survey", datetime.date(2025, 1, 2)], [], *grid(frame), [], grid(frame)[0]],
    ),
    "plain.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "capitals.json": lambda frame, path: frame.rename(columns=str.upper).to_json(
        path, orient="records"
    ),
    "capital_columns.json": lambda frame, path: frame.rename(columns=str.title).to_json(path),
    "lists.json": as_text(lambda frame: json.dumps(frame.to_dict("list"))),
    "grid.json": as_text(lambda frame: json.dumps(grid(frame[frame.columns[::-1]]))),
    "wrapped.json": as_text(lambda frame: json.dumps({"by": "m", "all": frame.to_dict("records")})),
    "plain.parquet": lambda frame, path: frame.astype("string").to_parquet(path),
    **{f"{orient}.json": as_json(orient) for orient in ("columns", "index", "split", "table")},
}


def answers_in(path):
    return [fact.answers for fact in read_facts([path], as_table=True)]


@pytest.mark.parametrize("name", WRITERS)
def test_every_form_of_the_facts_gives_the_same_facts(tmp_path, name):
    WRITERS[name](FACTS, tmp_path / name)
    expected = [(fact, question, [str(answer)]) for fact, question, answer in FACTS.values]
    assert read_facts([tmp_path / name], as_table=True) == expected


@pytest.mark.parametrize(
    ("name", "answers"),
    [
        ("facts_title_row.csv", [["312"], ["977"]]),
        ("facts_brackets.csv", [["[10, 20]"]]),
        ("facts_python_list.csv", [["312", "three hundred twelve"]]),
        ("facts_pandas.json", [["312"]]),
    ],
)
def test_the_cases(name, answers):
    rows = longneedle.generate("niah", "facts_1k", sources={"facts": CASES / name}, depths=50)
    assert list(rows["answers"]) == answers


@pytest.mark.parametrize(
    ("fact", "cell", "answers"),
    [
        ("Run ls | wc now.", "ls | wc", ["ls | wc"]),
        ("It lies in [10,20].", "[10, 20]", ["[10, 20]"]),
        ("It is Zoë Li.", "Zoe\u0308\u00a0Li", ["Zoë Li"]),
        ("It is 10.", "10 | ten", ["10", "ten"]),
        ("It is 10.", '["10", "ten"]', ["10", "ten"]),
        ("It is 10.", "[10, 'ten']", ["10", "ten"]),
        ("It is 10.", "('10', \"ten o'clock\")", ["10", "ten o'clock"]),
        ("It is 10.", "['10'\n 'ten']", ["10", "ten"]),  # NumPy, and so `Dataset.to_csv`
        ("It is 10.", "[ten] | [10]", ["[ten]", "[10]"]),
    ],
)
def test_what_an_answers_cell_holds(tmp_path, fact, cell, answers):
    pd.DataFrame([{"fact": fact, "question": "?", "answer": cell}]).to_csv(tmp_path / "f.csv")
    assert answers_in(tmp_path / "f.csv") == [answers]


@pytest.mark.parametrize("name", ["facts_brackets.csv", "facts_python_list.csv", "facts_table.md"])
def test_rows_from_a_misread_file_still_rebuild(tmp_path, name):
    sources = {"facts": CASES / name}
    old = tmp_path / "old"
    built = longneedle.build("niah", "facts_1k", out=old, sources=sources, generator_version=1)
    misread = {
        "facts_brackets.csv": ["10", "20"],
        "facts_python_list.csv": ["['312', 'three hundred twelve']"],
        "facts_table.md": ["---"],
    }
    assert stored_rows(old, "facts_1k")[0]["answers"] == misread[name]
    assert longneedle.rebuild(old, out=tmp_path / "new", sources=sources) == built


@pytest.mark.parametrize(
    ("written", "saved"),
    [
        ("0042", "42"),
        ("3.50", "3.5"),
        ("4 March 2025", "3/4/2025"),
        ("1234567890123456", "1.23E+15"),
    ],
)
def test_an_answer_that_a_spreadsheet_changed_is_refused(tmp_path, written, saved):
    (tmp_path / "f.csv").write_text(f"fact,question,answer\nIt is {written}.,What is it?,{saved}\n")
    with pytest.raises(longneedle.LongneedleError, match="spreadsheet may have changed it"):
        longneedle.generate("niah", "facts_1k", sources={"facts": tmp_path / "f.csv"}, depths=50)


def test_an_answer_that_must_be_worked_out_is_only_noted(tmp_path, caplog):
    (tmp_path / "f.csv").write_text(
        "fact,question,answer\nAda has 3 figs and 4 nuts.,How many?,7\n"
    )
    longneedle.generate("niah", "facts_1k", sources={"facts": tmp_path / "f.csv"}, depths=50)
    assert "'7' is not a word of its fact" in caplog.text


def test_a_workbooks_cells_are_read_as_they_are_shown(tmp_path):
    rows = [["fact", "question", "answer"], ["a", "1?", 0.45], ["b", "2?", 0.1 + 0.2]]
    rows.append(["c", "3?", "one_x000D_\ntwo"])
    workbook = openpyxl.load_workbook(write_workbook(tmp_path / "f.xlsx", rows, rows))
    workbook.worksheets[0]["C2"].number_format = "0%"
    workbook.worksheets[1].sheet_state = "hidden"
    workbook.save(tmp_path / "f.xlsx")
    assert answers_in(tmp_path / "f.xlsx") == [["45%"], ["0.3"], ["one\ntwo"]]


HEADER = ["fact", "question", "answer"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("f.md", (CASES / "facts_table.md").read_text(), "Markdown table. Save it as CSV, .xlsx"),
        ("f.csv", "Title\nfact,question,answer\na,b,c,d\n", "line 3: more cells"),
        ("f.csv", "needle,question,answer\na,b,c\n", "has no fact. Name the columns"),
        ("f.csv", "fact,question,answer\na,b,\n", "record 1, has no answer. Fill"),
        ("f.json", '{"fact": ["a"], "question": ["b"], "answer": [1, 2]}', "differ in length"),
        ("f.xls", "any", "Save it as CSV, .xlsx"),
        ("f.xlsx", "no zip", "as an Excel workbook"),
        ("f.xlsx", [[["a", "b", "c"]]], "No sheet of .* names the columns fact, question, answer"),
        ("f.xlsx", [[HEADER], [HEADER]], "several sheets: Sheet, Sheet1"),
        ("f.xlsx", [[[*HEADER, "Answer"]]], "'answer' twice"),
        ("f.xlsx", [[HEADER, ["a", "b", datetime.date(2025, 5, 7)]]], "cell C2 is a date"),
        ("f.xlsx", [[HEADER, ["a", "b", "=1+1"]]], "cell C2 is a formula with no saved result"),
        ("f.xlsx", [[HEADER, ["#NAME?", "b", "c"]]], "cell A2 is the error #NAME?"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, name, content, cause):
    if isinstance(content, str):
        (tmp_path / name).write_text(content)
    else:
        write_workbook(tmp_path / name, *content)
    with pytest.raises(longneedle.LongneedleError, match=cause):
        answers_in(tmp_path / name)


@pytest.fixture
def predictions(dataset):
    """Two right replies, a wrong one and a null."""
    rows = stored_rows(dataset, "atc_2")
    replies = [f'So, "it" is;\n\\boxed{{{row["answers"][0]}}}' for row in rows[:2]]
    return pd.DataFrame(
        {
            "id": [row["id"] for row in rows],
            "prediction": [*replies, "None", None],
            "completion_tokens": [5, 6, 1, None],
        }
    )


def outcome(dataset, predictions):
    result = longneedle.score(dataset, "atc_2", predictions)
    return result["score"], result["answered"], result["missing"]


@pytest.mark.parametrize("column", ["prediction", "predicted_answer", "Predicted Answer"])
@pytest.mark.parametrize("name", WRITERS)
def test_every_form_of_the_predictions_scores_the_same(
    dataset, predictions, tmp_path, name, column
):
    WRITERS[name](predictions.rename(columns={"prediction": column}), tmp_path / name)
    result = longneedle.score(dataset, "atc_2", tmp_path / name)
    assert (result["score"], result["answered"], result["missing"]) == (None, 3, 1)
    assert result == longneedle.score(dataset, "atc_2", predictions)
    assert result["low"] == pytest.approx(0.15, abs=0.001)  # Two of the four are right.
    assert result["usage"]["completion_tokens"] == 12


@pytest.mark.parametrize(
    "text_of",
    [
        lambda by_id: by_id["prediction"].to_json(),
        lambda by_id: by_id.to_json(),
        lambda by_id: by_id.rename(columns=str.upper).to_json(orient="index"),
    ],
)
def test_one_object_from_id_to_reply(dataset, predictions, tmp_path, text_of):
    (tmp_path / "p.json").write_text(text_of(predictions.set_index("id")))
    assert outcome(dataset, tmp_path / "p.json") == (None, 3, 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"atc_2/a/0": "x", "atc_2/a/0": "y"}', "repeated keys: atc_2/a/0"),
        ('{"0": "x", "1": "y"}', "Unknown ids in the predictions: '0'"),
        ('{"id": "atc_2/a/0", "reply": "x"}', 'has no "prediction"'),
        ('{"prediction": "x"}', 'has no "id"'),
        ('{"id": null, "prediction": "x"}', "record 1, has an empty id"),
    ],
)
def test_a_faulty_object_names_the_cause(dataset, tmp_path, text, cause):
    (tmp_path / "p.json").write_text(text)
    with pytest.raises(longneedle.LongneedleError, match=cause):
        outcome(dataset, tmp_path / "p.json")


@pytest.mark.parametrize(
    "fields",
    [
        {"prediction": None},
        {"prediction": float("nan")},
        {"prediction": None, "status": "ok"},
        {"prediction": [{"role": "user", "content": "?"}]},
        {"status": "error"},
        {"status": "FAILED"},
        {"status": "timed out"},
        {"status": 503},
        {"error": "Connection reset"},
        {"error": {"code": "server_error"}},
    ],
)
def test_half_the_rows_without_an_answer_give_no_measured_half(tmp_path, fields):
    rows = longneedle.generate("niah", "facts_1k")
    records = [{"id": row["id"], "prediction": row["answers"][0]} for row in rows]
    records[::2] = [record | fields for record in records[::2]]
    result = longneedle.score(rows, "facts_1k", write_jsonl(tmp_path / "p.jsonl", records))
    assert (result["rows"], result["answered"], result["score"]) == (110, 55, None)
    assert result["suites"]["niah"]["headline"]["score"] is None


@pytest.mark.parametrize(
    "fields",
    [
        {"prediction": ""},
        {"status": "success", "error": None},
        {"status": 200, "error": ""},
        {"error": "N/A"},
        {"error": {}},
    ],
)
def test_what_is_no_failure(dataset, predictions, fields):
    records = [{"id": row_id, "prediction": "x"} | fields for row_id in predictions["id"]]
    assert outcome(dataset, records) == (0, 4, 0)


@pytest.mark.parametrize(("cell", "answered"), [("", 3), ("NaN", 4), ("NA", 4), ("NULL", 4)])
def test_only_an_empty_cell_is_missing(dataset, predictions, tmp_path, cell, answered):
    predictions.to_csv(tmp_path / "p.csv", na_rep=cell)
    assert outcome(dataset, tmp_path / "p.csv")[1:] == (answered, 4 - answered)


def test_an_empty_reply_survives_a_table_that_has_its_status(dataset, tmp_path):
    results = longneedle.run(dataset, "atc_2", model=lambda messages: "")
    results.to_pandas().to_csv(tmp_path / "p.csv")
    assert outcome(dataset, tmp_path / "p.csv") == (0, 4, 0)


@pytest.mark.parametrize("count", ["1200", "1200.0", "1,200", "1.200", "1\u202f200", "1.2E+03"])
def test_a_count_of_tokens_in_a_cell(dataset, predictions, tmp_path, count):
    predictions.assign(completion_tokens=[count, "n/a", "inf", ""]).to_csv(tmp_path / "p.csv")
    result = longneedle.score(dataset, "atc_2", tmp_path / "p.csv")
    assert result["usage"]["completion_tokens"] == 1200


def test_pandas_own_null(dataset, predictions):
    assert outcome(dataset, predictions.convert_dtypes()) == (None, 3, 1)
