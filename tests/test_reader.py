"""`models.Reader`, and the recipes of docs/how-to/readers.md."""

import os
import re
import subprocess
from functools import partial
from pathlib import Path

import pytest
from helpers import HUNG_SECONDS, SMOLLM

import longneedle
from longneedle.models import Reader

TESTS = Path(__file__).parent
RETRIEVAL, KVPRESS = re.findall(
    r"```python\n(.*?)```", (TESTS.parent / "docs/how-to/readers.md").read_text(), re.DOTALL
)


def run_and_record(dataset, **options):
    contexts = []
    questions = []

    def read(context):
        contexts.append(context)
        return context

    async def answer(state, question, id):
        assert state is contexts[-1]
        questions.append((id, question))
        return f"{state}{question}"

    results = longneedle.run(dataset, model=Reader(read, answer), **options)
    return results, contexts, dict(questions)


def test_each_context_is_read_once_however_the_rows_are_mixed():
    rows = longneedle.generate("ruler", "niah_multikey_1_1k", samples=40, questions=4).shuffle(0)
    results, contexts, questions = run_and_record(rows)
    assert len(contexts) == len(set(contexts)) == 10 and results.summary["score"] == 1
    replies = results.to_pandas().set_index("id").reply
    assert all(replies[row["id"]] == row["messages"][0]["content"] for row in rows)
    assert not any(text.strip() in context for text in questions.values() for context in contexts)


def test_a_conversation_comes_as_its_turns_and_once_for_all_its_configs(conversations):
    configs = ["temporal", "multi_hop", "adversarial"]
    rows = longneedle.generate("locomo", configs, sources={"conversations": conversations})
    _, [turns], questions = run_and_record(rows)
    assert len(questions) == 3
    assert turns[:2] == [
        {"role": "Ada", "content": "I moved in 2020.", "date": "1 May"},
        {"role": "Bo", "content": "[a cat] <b>Nice</b> & tidy", "date": "1 May"},
    ]
    chats = longneedle.generate("mrcr", "2needle_4k", samples=2, questions=2)
    _, [turns], questions = run_and_record(chats)
    assert turns == chats[0]["messages"][:-1]
    assert list(questions.values()) == [row["messages"][-1]["content"] for row in chats]


def test_a_probe_reads_each_context_once_too():
    contexts = []
    reader = Reader(lambda context: contexts.append(context), lambda state, question: "")
    options = {"tasks": "niah_multikey_2", "max_length": "1k", "questions": 4}
    results = longneedle.probe(reader, **options)
    assert 4 * len(contexts) == 4 * len(set(contexts)) == results.summary["rows"]


def test_mistakes_are_named(tmp_path):
    rows = longneedle.generate("ruler", "niah_single_1_500", samples=1)
    with pytest.raises(longneedle.LongneedleError, match="gave a list"):
        longneedle.run(rows, model=Reader(str, lambda state, question: []))

    def first(context, characters):
        return context[:characters]

    longneedle.run(rows, model=Reader(partial(first, characters=9), max), out=tmp_path)
    with pytest.raises(longneedle.LongneedleError, match="new folder"):
        longneedle.run(rows, model=Reader(partial(first, characters=99), max), out=tmp_path)


def test_the_retrieval_recipe(conversations):
    prompts = []

    def echo(messages):
        prompts.append(messages[0]["content"])
        return prompts[-1]

    names = {"my_function": echo}
    exec(RETRIEVAL, names)
    assert names["results"].summary["score"] == 1 and max(map(len, prompts)) < 700
    talk = longneedle.generate("locomo", "temporal", sources={"conversations": conversations})
    longneedle.run(talk, model=Reader(names["read"], names["answer"]))
    assert "1 May Ada: I moved in 2020." in prompts[-1]


@pytest.mark.slow
def test_the_kvpress_recipe_replies_as_kvpress_itself(tmp_path):
    interpreter = os.environ.get("KVPRESS_PYTHON")
    if not interpreter:
        pytest.skip("needs KVPRESS_PYTHON, an interpreter that has kvpress")
    before = "import tiny_models; tiny_models.save_text_model('tiny')\n"
    recipe = KVPRESS.replace(SMOLLM, "tiny").replace("samples=8", "samples=8, max_new_tokens=6")
    after = """
replies = list(results.to_pandas().reply)
for row, reply in zip(rows, replies):
    text, end = row["messages"][0]["content"], row["context_span"]["end"]
    asked = {"question": text[end:], "answer_prefix": row["answer_prefix"], "max_new_tokens": 6}
    assert reply == pipe(text[:end], press=press, **asked)["answer"]
cache, length = read(text[:end])
print(len(set(replies)) > 2, round(cache.get_seq_length() / length, 1))
"""
    done = subprocess.run(
        [interpreter, "-c", before + recipe + after],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(TESTS)},
        capture_output=True,
        text=True,
        timeout=HUNG_SECONDS,
    )
    assert done.stdout.split() == ["True", "0.5"], done.stderr[-3000:]


@pytest.mark.parametrize("config", ["single_en_1k", "single_zh_1k"])
def test_a_question_before_the_context_is_not_handed_to_read(config, tmp_path):
    rows = longneedle.generate("needlebench_v2", config, samples=1, question_position="start")
    with pytest.raises(longneedle.LongneedleError, match="no question follows"):
        longneedle.run(rows, model=Reader(pytest.fail, pytest.fail))
    with pytest.raises(longneedle.LongneedleError, match="no question follows"):
        longneedle.export(rows, format="kvpress", out=tmp_path / "rows.jsonl")
