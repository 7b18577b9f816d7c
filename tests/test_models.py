"""`longneedle.run` from Python."""

import asyncio
import re
import tracemalloc

import datasets
import pytest
from helpers import prompt, stored_rows
from model_server import completion

import longneedle
from longneedle.models import OpenAI, Reply

CONFIG = "niah_multivalue_1k"


def numbers(messages):
    return " ".join(re.findall(r"as (\d{7})\.", messages[-1]["content"]))


async def numbers_later(messages):
    await asyncio.sleep(0.001)
    return numbers(messages)


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (numbers, {}),
        (numbers_later, {}),
        (lambda messages: numbers_later(messages), {}),
        (
            lambda chats, max_new_tokens: [
                numbers(c) for c, _ in zip(chats, max_new_tokens, strict=True)
            ],
            {"batch_size": 4},
        ),
    ],
)
def test_a_function_under_a_running_loop(dataset, function, options):
    async def cell():
        return longneedle.run(dataset, CONFIG, model=function, **options)

    results = asyncio.run(cell())
    frame = results.to_pandas()
    assert results.summary["score"] == 1 and list(frame["status"]) == ["ok"] * 6
    assert frame["answers"][0][0] in frame["reply"][0] and frame["seconds"].notna().all()
    assert "effective length at least 1k" in repr(results) and "100.0" in results._repr_html_()


def test_an_endpoint_under_a_running_loop(dataset, model):
    async def cell():
        return longneedle.run(dataset, CONFIG, model=OpenAI("m", api_url=model.url))

    assert asyncio.run(cell()).summary["statuses"] == {"ok": 6}


def test_a_function_is_given_what_it_names(dataset):
    seen = []

    def look(messages, max_new_tokens, answer_prefix, other=1):
        seen.append((messages, max_new_tokens, answer_prefix))
        return "half an emoji \ud83d"

    row = stored_rows(dataset, CONFIG)[0]
    longneedle.run(dataset, [CONFIG, "retrieval_1k"], model=look, limit=1)
    assert (row["messages"], 128, row["answer_prefix"]) in seen
    assert [c[0]["image"].size for m, *_ in seen if isinstance(c := m[0]["content"], list)] == [
        (896, 896)
    ]
    with pytest.raises(longneedle.LongneedleError, match="gave a NoneType"):
        longneedle.run(dataset, CONFIG, model=lambda messages: None)


def test_a_dataset_in_memory(dataset, tmp_path):
    rows = longneedle.generate("ruler", CONFIG, samples=6)
    loaded = datasets.load_dataset(str(dataset), CONFIG, split="test")
    stored = longneedle.run(dataset, CONFIG, model=numbers, out=tmp_path / "run").summary
    assert longneedle.run(rows, model=numbers).summary == stored
    assert longneedle.score(loaded, "*", tmp_path / "run")["score"] == 1
    some = longneedle.run(loaded.select([4, 1]), model=numbers)
    assert some.summary["rows"] == 2 and some.summary["signature"] != stored["signature"]
    assert longneedle.score(loaded, CONFIG, some.to_pandas())["answered"] == 2
    longneedle.export(rows, format="kvpress", out=tmp_path / "kv.jsonl")
    [record, *_] = datasets.Dataset.from_json(str(tmp_path / "kv.jsonl"))
    assert (
        record["context"] + record["question"] == prompt(rows[0]) and "List" in record["question"]
    )
    assert record["answer"] == rows[0]["answers"] and record["max_new_tokens"] == 128
    assert longneedle.report({"a": some, "b": tmp_path / "run"}, tmp_path / "r.html").exists()
    with pytest.raises(longneedle.LongneedleError, match="lacks the columns needles"):
        longneedle.run(rows.remove_columns("needles"), model=numbers)


@pytest.mark.parametrize("is_async", [False, True])
def test_an_exception_keeps_the_replies_so_far(dataset, caplog, is_async):
    calls = []

    def flaky(messages):
        calls.append(messages)
        if len(calls) == 6:
            raise KeyError("mine")
        return numbers(messages)

    async def flaky_later(messages):
        await asyncio.sleep(0.05 * len(order := waiting.append(1) or waiting) * (len(order) < 7))
        return flaky(messages)

    waiting, function = [], flaky_later if is_async else flaky
    with pytest.raises(KeyError, match="mine"):
        longneedle.run(dataset, CONFIG, model=function)
    folder = re.search("out='(.*)'", caplog.text)[1]
    resumed = longneedle.run(dataset, CONFIG, model=function, out=folder, same_model=True)
    assert resumed.summary["score"] == 1
    assert len(calls) == 7


def test_a_model_of_ones_own(dataset):
    class Backwards:
        @property
        def identity(self):
            return {"model": "mine"}

        def replies(self, requests):
            return (Reply(r.id, numbers(r.messages)) for r in reversed(list(requests)))

    results = longneedle.run(dataset, CONFIG, model=Backwards())
    assert (results.model, results.summary["score"]) == ("mine", 1)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["function", "async", "endpoint"])
def test_memory_does_not_grow_with_the_prompts(tmp_path, model, kind):
    model.respond = lambda request: model.requests.clear() or completion("x")
    asked = {"function": numbers, "async": numbers_later, "endpoint": OpenAI("m", model.url)}[kind]
    peaks = []
    for samples in (80, 320):  # 45 and 180 MB of prompts
        longneedle.build("ruler", "niah_single_1_128k", out=tmp_path, samples=samples)
        tracemalloc.start()
        longneedle.run(tmp_path, model=asked)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 20e6
