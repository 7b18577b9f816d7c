"""What a model is given, what it may declare, and what happens when it breaks the contract."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import prompt, stored_rows

import longneedle
from longneedle.models import Backend, Capabilities, Reply
from longneedle.results.run_folder import RunFolder

CONFIG = "niah_multivalue_1k"
PROBE = {"tasks": "niah_single_2", "min_length": 512, "max_length": "1k"}


class Echo:
    """All that release 0.2 asked of a model."""

    @property
    def identity(self):
        return {"model": "echo"}

    def replies(self, requests):
        for request in requests:
            yield Reply(request.id, request.messages[-1]["content"])


def test_an_object_with_generate_is_not_taken_for_a_transformers_model(dataset):
    class Client:
        def generate(self, text):
            return text

    class CallableClient(Client):
        def __call__(self, messages):
            return self.generate(messages[-1]["content"])

    assert longneedle.run(dataset, CONFIG, model=CallableClient()).summary["score"] == 1
    with pytest.raises(longneedle.LongneedleError, match="Wrap it in a function"):
        longneedle.run(dataset, CONFIG, model=Client())


def test_a_function_is_given_the_id_context_and_question_that_it_names(dataset):
    given = {}

    def model(messages, id, context, question):
        given[id] = (context, question)
        return ""

    longneedle.run(dataset, CONFIG, model=model)
    for row in stored_rows(dataset, CONFIG):
        end = row["context_span"]["end"]
        assert given[row["id"]] == (prompt(row)[:end], prompt(row)[end:])


def test_questions_on_one_conversation_share_a_context_id(dataset, conversations):
    requests = []

    class Listening(Echo):
        def replies(self, incoming):
            for request in incoming:
                requests.append(request)
                yield Reply(request.id, "")

    talk = longneedle.generate("locomo", "all", sources={"conversations": conversations})
    longneedle.run(talk, model=Listening())
    assert len({request.question for request in requests}) == 2
    assert len({request.context_id for request in requests}) == 1
    longneedle.run(dataset, CONFIG, model=Listening())
    assert len({request.context_id for request in requests}) == 1 + 6


@pytest.mark.parametrize("dropped_every", [1, 30])
def test_a_probe_ends_though_the_model_drops_replies(dropped_every):
    class Forgetful(Echo):
        asked = 0

        def replies(self, requests):
            for reply in super().replies(requests):
                self.asked += 1
                assert self.asked < 5000, "the probe goes on for ever"
                if self.asked % dropped_every:
                    yield reply

    summary = longneedle.probe(Forgetful(), **PROBE).summary
    assert summary["statuses"]["missing"] > 0
    assert summary["probe"]["stopped"] == ("unanswered" if dropped_every == 1 else "max_length")


def test_a_dropped_reply_is_not_measured_and_is_asked_for_again(dataset, tmp_path):
    class Forgetful(Echo):
        def replies(self, requests):
            return iter(list(super().replies(requests))[1:])

    first = longneedle.run(dataset, CONFIG, model=Forgetful(), out=tmp_path).summary
    assert (first["statuses"], first["answered"]) == ({"ok": 5, "missing": 1}, 5)
    assert longneedle.run(dataset, CONFIG, model=Echo(), out=tmp_path).summary["answered"] == 6


def test_a_model_of_release_0_2_keeps_its_window_tokenizer_check_and_notes(tmp_path, dataset):
    class Older(Echo):
        window = 4096
        tokenizer = "cl100k_base"
        notes = ("It had to adapt.",)

        def check(self, request):
            if request.has_images:
                raise longneedle.LongneedleError("No pictures.")

    results = longneedle.eval("niah", model=Older(), out=tmp_path, samples=1, depths=50)
    frame = results.to_pandas()
    assert set(frame.target_tokens) == {1000, 2000, 4000}
    assert "cl100k_base" in results.summary["signature"]
    assert "It had to adapt." in results.summary["notes"]
    with pytest.raises(longneedle.LongneedleError, match="No pictures"):
        longneedle.run(dataset, "retrieval_1k", model=Older())


def test_a_backend_declares_what_it_can_do(tmp_path, dataset):
    class TextOnly(Echo, Backend):
        capabilities = Capabilities(window=2048, takes_images=False)

    results = longneedle.eval("niah", model=TextOnly(), out=tmp_path, samples=1, depths=50)
    assert set(results.to_pandas().target_tokens) == {1000, 2000}
    with pytest.raises(longneedle.LongneedleError, match="text_only=True"):
        longneedle.run(dataset, "retrieval_1k", model=TextOnly())


def test_eval_builds_runs_reports_and_resumes(tmp_path):
    asked = []

    def model(messages):
        asked.append(messages)
        return messages[-1]["content"]

    named = longneedle.models.Function(model, "echo")
    for _ in range(2):
        results = longneedle.eval("ruler", "vt_1k", model=named, out=tmp_path, samples=4, limit=3)
    assert len(asked) == results.summary["rows"] == 3 and results.summary["score"] == 1
    assert longneedle.verify(tmp_path / "dataset")["ok"]
    assert "RULER" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_probe_goes_by_the_window_that_a_reply_states_and_not_by_its_words():
    class Narrow(Echo):
        def replies(self, requests):
            for request in requests:
                text = request.messages[-1]["content"]
                if len(text) < 2500:
                    yield Reply(request.id, text)
                else:
                    yield Reply(request.id, "", "too_long", "not sent: window of 9", window=777)

    found = longneedle.probe(Narrow(), **PROBE).summary["probe"]
    assert (found["stopped"], found["window"]["tokens"]) == ("window", 777)


def test_an_older_run_folder_gives_as_data_what_it_kept_in_words(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "released/fa125c1/run", tmp_path / "run")
    record = json.loads((folder / "run.json").read_bytes())
    record["notes"] = ["The server refuses temperature, so none is sent."]
    (folder / "run.json").write_text(json.dumps(record))
    lines = [json.loads(line) for line in (folder / "replies.jsonl").read_bytes().splitlines()]
    lines[0] |= {"status": "too_long", "detail": "not sent: it needs 9,000 tokens"}
    lines[1] |= {"status": "too_long", "detail": "9 for the reply are over the window of 8,192"}
    lines[2] |= {"status": "failed", "detail": "no answer in 600 s"}
    (folder / "replies.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    stored = RunFolder(folder)
    replies = stored.replies()
    unsent, refused, late = (replies[line["id"]] for line in lines[:3])
    assert (unsent.sent, refused.sent, refused.window, late.timed_out) == (False, True, 8192, True)
    assert stored.record().refused_fields == ["temperature"]
