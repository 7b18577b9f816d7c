"""Where a server's own account of a reply misleads, the evidence decides."""

import pytest
import tiktoken
from model_server import asked_text, completion

import longneedle
from longneedle.models import OpenAI

UNKNOWN_WORDS = {"error": {"message": "Combined length of all messages is too long."}}


def encoded(text):
    return tiktoken.get_encoding("cl100k_base").encode(text)


def size(request):
    return sum(len(encoded(turn["content"])) + 4 for turn in request["messages"])


def counted(text, finish, read, written, **message):
    status, body, headers = completion(text, finish, read)
    body["usage"] = {"prompt_tokens": read, "completion_tokens": written}
    body["choices"][0]["message"] |= message
    return status, body, headers


def list_window(server, tokens):
    server.pages = {"/v1/models": {"data": [{"id": "m", "max_model_len": tokens}]}}


def run(server, rows, out=None, **options):
    return longneedle.run(
        rows, model=OpenAI("m", server.url, retries=0, **options), out=out
    ).summary


@pytest.fixture(scope="module")
def rows():
    return longneedle.generate("ruler", ["niah_single_1_1k", "niah_single_1_2k"], samples=3)


@pytest.mark.parametrize("listed", [None, 163_840])
@pytest.mark.parametrize("held", [1200, 1700])
def test_a_prompt_that_is_truncated_below_the_listed_window(model, rows, listed, held):
    list_window(model, listed)
    model.respond = lambda request: counted("x", "stop", min(size(request), held), 1)
    summary = run(model, rows)
    assert summary["flags"]["prompt_truncated"] == 3 and summary["score"] is None


class FullSlot:
    """A faultless model, whose reply ends when it fills the window with its prompt."""

    def __init__(self, rows, window, gives_counts=True):
        self.golds = {row["messages"][-1]["content"]: row["answers"][0] for row in rows}
        self.window = window
        self.gives_counts = gives_counts

    def __call__(self, request):
        read = size(request)
        if read >= self.window:
            return 400, {"error": {"type": "exceed_context_size_error"}}, {}
        whole = encoded(self.golds.get(asked_text(request), "?"))
        given = whole[: min(self.window - read, request.get("max_tokens", self.window))]
        text = tiktoken.get_encoding("cl100k_base").decode(given)
        counts = (read, len(given)) if self.gives_counts else (None, None)
        return counted(text, "stop" if given == whole else "length", *counts)


@pytest.fixture(scope="module")
def chats():
    return longneedle.generate("mrcr", "2needle_4k", samples=10)


@pytest.mark.parametrize(
    ("is_listed", "gives_counts", "extra"),
    [(True, True, {}), (False, True, {}), (True, False, {}), (False, True, {"max_tokens": None})],
)
def test_a_reply_that_the_window_ends_is_unanswered(model, chats, is_listed, gives_counts, extra):
    list_window(model, 4096 if is_listed else None)
    model.respond = FullSlot(chats, 4096, gives_counts)
    summary = run(model, chats, extra=extra)
    assert summary["flags"]["reply_cut_by_window"] == 10 - summary["answered"] > 1
    assert summary["score"] is None and summary["high"] == 1
    assert any(
        "context window of 4,096 tokens ended the reply" in note for note in summary["notes"]
    )


def test_such_a_row_is_asked_again_once_the_window_is_larger(model, chats, tmp_path):
    list_window(model, 4096)
    model.respond = FullSlot(chats, 4096)
    first = run(model, chats, tmp_path)
    assert first["usage"]["prompt_tokens"] > 10 * 3000
    model.requests.clear()
    assert run(model, chats, tmp_path) == first and model.requests == []
    list_window(model, 8192)
    model.respond.window = 8192
    assert run(model, chats, tmp_path)["score"] == 1


@pytest.mark.parametrize("usage", [{"completion_tokens": 9}, {"total_tokens": 909}])
def test_a_reply_that_used_its_budget_is_scored(model, rows, usage):
    def respond(request):
        status, body, headers = counted("x", "length", 900, 1)
        body["usage"] |= usage
        return status, body, headers

    model.respond = respond
    summary = run(model, rows, extra={"max_tokens": 9}, trust_prompts=True)
    assert summary["statuses"] == {"cut_off": 6} and summary["answered"] == 6


def refusing(is_refused):
    def respond(request):
        if is_refused(request):
            return 400, UNKNOWN_WORDS, {}
        return counted("x", "stop", size(request), 1)

    return respond


@pytest.mark.parametrize(
    ("limit", "statuses"), [(1500, {"ok": 3, "too_long": 3}), (400, {"too_long": 6})]
)
def test_a_refusal_in_unknown_words_is_for_length_if_a_short_row_passes(
    model, rows, limit, statuses
):
    model.respond = refusing(lambda request: size(request) > limit)
    assert run(model, rows)["statuses"] == statuses


def test_a_refusal_of_every_request_is_a_failure(model, rows):
    model.respond = refusing(lambda request: True)
    assert run(model, rows)["statuses"] == {"failed": 6}


@pytest.mark.parametrize("number", [0, 3, 5])
def test_a_refusal_of_one_rows_text_is_a_failure(model, rows, tmp_path, number):
    refused = rows[number]["messages"][-1]["content"]
    model.respond = refusing(lambda request: asked_text(request) == refused)
    for _ in range(2):
        assert run(model, rows, tmp_path, concurrency=1)["statuses"] == {"ok": 5, "failed": 1}


@pytest.mark.parametrize("text", ["", " \n", None])
def test_empty_replies_fail_and_are_asked_again(model, cli, dataset, tmp_path, text):
    arguments = ["run", dataset, "atc_2", "--model", "m", "--api-url", model.url, "--retries", 0]
    model.respond = lambda request: completion(text)
    done = cli(*arguments, "--out", tmp_path)
    assert done.code == 1 and "reply is empty" in done.out
    model.respond = lambda request: completion("x")
    assert cli(*arguments, "--out", tmp_path).code == 0
    assert longneedle.score(dataset, "atc_2", tmp_path)["statuses"] == {"ok": 4}


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
def test_an_answer_filed_as_reasoning_points_to_the_parser(model, rows, tmp_path, field):
    model.respond = lambda request: counted(None, "stop", size(request), 5, **{field: "It is 7."})
    summary = run(model, rows, tmp_path)
    notes = " ".join(summary["notes"])
    assert summary["answered"] == 0 and "reasoning parser" in notes and "Raise" not in notes
    model.respond = lambda request: counted("x", "stop", size(request), 1)
    assert run(model, rows, tmp_path)["answered"] == 6
