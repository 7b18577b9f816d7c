"""A key goes only where it is meant to, and no secret comes back into a file or a message."""

import base64
import json
import logging
import shutil
from pathlib import Path
from urllib.parse import quote

import pytest
from helpers import snapshot
from model_server import asked_text, completion

import longneedle
from longneedle.models import OpenAI
from longneedle.models.endpoint import Endpoint

CONFIG = "niah_multivalue_1k"
MARK = "s3cr3t"  # Every planted secret has this at both ends, so half of one is found too.


def secret(place):
    return f'{MARK}/{place}+"{MARK}'


@pytest.fixture(autouse=True)
def no_keys_in_the_environment(monkeypatch):
    for name in ("OPENAI_API_KEY", "LONGNEEDLE_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("url", "base_url", "sent"),
    [
        ("https://api.openai.com/v1", "", True),
        ("https://eu.api.openai.com/v1", "", True),
        ("http://localhost:8000/v1", "", True),
        ("http://[::1]:8000/v1", "", True),
        ("https://gateway.example/v1", "https://gateway.example/openai", True),
        ("http://gateway.example/v1", "http://gateway.example/v1", True),
        ("http://gateway.example/v1", "https://gateway.example/v1", False),
        ("https://other.example/v1", "https://gateway.example/v1", False),
        ("http://api.openai.com/v1", "", False),
        ("https://api.openai.com.example/v1", "", False),
        ("https://other.example/api.openai.com/v1", "", False),
        ("http://localhost.example/v1", "", False),
    ],
)
def test_where_openais_key_goes(monkeypatch, url, base_url, sent):
    """Making an `Endpoint` connects to nothing."""
    monkeypatch.setenv("OPENAI_API_KEY", "of-openai")
    monkeypatch.setenv("OPENAI_BASE_URL", base_url)
    assert Endpoint(url).authorization() == ("Bearer of-openai" if sent else "Bearer none")
    assert Endpoint(url, "given").authorization() == "Bearer given"


def test_another_host_gets_none_of_openais_variables(cli, dataset, model, tmp_path, monkeypatch):
    monkeypatch.setattr("longneedle.models.endpoint._is_loopback", lambda hostname: False)
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, MARK)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Key: {MARK}\nauthorization: {MARK}")
    model.respond = lambda request: (
        completion("x") if request["authorization"] == "Bearer own" else (401, {}, {})
    )
    command = ["run", dataset, CONFIG, "--model", "m", "--api-url", model.url, "--out", tmp_path]
    refused = cli(*command)
    assert refused.code == 2 and MARK not in str(model.headers_sent)
    assert "--api-key or LONGNEEDLE_API_KEY. OPENAI_API_KEY is not sent" in refused.err
    monkeypatch.setenv("LONGNEEDLE_API_KEY", "own")
    assert cli(*command).code == 0


def test_a_second_models_host_does_not_get_the_first_ones_key(cli, model, tmp_path, monkeypatch):
    monkeypatch.setattr("longneedle.models.endpoint._is_loopback", lambda hostname: False)
    first = ["--model", "a", "--api-url", model.url, "--api-key", "of-a"]
    second = ["--against", "b", "--against-api-url", model.url.replace("127.0.0.1", "localhost")]
    search = ["--tasks", "niah_single_1", "--length", "512", "--budget", "60k", "--out", tmp_path]
    cli("probe", *first, *second, *search)
    sent = {(request["model"], request["authorization"]) for request in model.requests}
    assert sent == {("a", "Bearer of-a"), ("b", "Bearer none")}


def test_a_urls_query_stays_at_its_end(dataset, model):
    url = model.url.replace("/v1", "/openai/deployments/d/?api-version=2024-10-21")
    model.pages["/openai/deployments/d/models?api-version=2024-10-21"] = {
        "data": [{"id": "m", "max_model_len": 4096}]
    }
    longneedle.run(dataset, CONFIG, model=OpenAI("m", url), limit=1)
    assert model.requests[0]["path"].endswith("/d/chat/completions?api-version=2024-10-21")
    assert OpenAI("m", url).served_window() == 4096


def in_a_reply(echo):
    status, body, headers = completion(f"<think>{echo}</think>{echo}")
    body["choices"][0]["message"]["reasoning_content"] = echo
    return status, body | {"model": echo}, headers


ECHOES = {
    "an error": lambda echo: (500, {"error": echo}, {}),
    "a long error": lambda echo: (500, {"error": "x" * 350 + echo}, {}),
    "a refusal": lambda echo: (400, {"error": f"over the context length: {echo}"}, {}),
    "a fatal error": lambda echo: (401, {"error": echo}, {}),
    "an error in a 200": lambda echo: (200, {"error": {"message": echo}}, {}),
    "a page": lambda echo: (200, f"<html>{echo}</html>".encode(), {}),
    "a finish reason": lambda echo: completion("", finish_reason=f"content_filter {echo}"),
    "a reply": in_a_reply,
}


@pytest.mark.parametrize(
    ("place", "key_from"),
    [
        *((place, "--api-key") for place in ECHOES),
        *(("an error", source) for source in ("OPENAI_API_KEY", "LONGNEEDLE_API_KEY", "login")),
    ],
)
def test_no_planted_secret_comes_out(cli, model, tmp_path, monkeypatch, caplog, place, key_from):
    echo = ECHOES[place]
    caplog.set_level(logging.INFO)
    path, query, user, password = (
        quote(secret(part), safe="") for part in ("path", "query", "user", "password")
    )
    url = f"{model.url}/{path}?key={query}&other={query}2"
    extra = {"api_key": secret("field"), "user": secret("unknown field")}
    extra |= {"headers": [{"Authorization": f"Bearer {secret('header')}"}]}
    extra |= {"chat_template_kwargs": {"access_token": secret("template")}}
    flags = ["--model", "m", "--extra", json.dumps(extra), "--retries", 0]
    if key_from == "--api-key":
        flags += [key_from, secret("key")]
    elif key_from == "login":
        url = url.replace("//", f"//{user}:{password}@")
    else:
        monkeypatch.setenv(key_from, secret("key"))
    flags += ["--api-url", url]
    echoed = []

    def respond(request):
        echoed.append(json.dumps(request | {"messages": None}))
        return echo(echoed[-1]) if len(echoed) > 1 else completion(asked_text(request))

    model.respond = respond
    out = tmp_path / "out"
    command = ["eval", "ruler", "vt_1k", "--samples", 3, "--concurrency", 1, "--same-model"]
    printed = [cli(*command, *flags, "--out", out)]
    printed += [cli(*command, *flags, "--out", out, "--extra", json.dumps(extra | {"user": "u"}))]
    printed += [cli("score", out / "dataset", "*", out, "--json")]
    printed += [cli("report", out, "--out", out / "page.html", "--tables", out / "tables")]
    assert echoed[-1].count(MARK) >= 14 and printed[1].code == 2 and printed[2].code == 0
    outputs = [*snapshot(out).values(), str(printed).encode(), caplog.text.encode()]
    login = base64.b64encode(f"{secret('user')}:{secret('password')}".encode())
    for output in outputs:
        assert MARK.encode() not in output.lower() and login[:20].lower() not in output.lower()


def test_a_new_key_in_extra_is_the_same_run(dataset, model, tmp_path):
    for key in ("first key", "second key"):
        client = OpenAI("m", model.url, extra={"api_key": key, "stop": ["END"]})
        longneedle.run(dataset, CONFIG, model=client, out=tmp_path)
    assert len(model.requests) == 6 and "END" in (tmp_path / "run.json").read_text()


def test_a_key_that_is_also_an_answer_is_left_in_the_reply(dataset, model):
    model.respond = lambda request: completion(asked_text(request))
    client = OpenAI("m", model.url, api_key="secret numbers")
    results = longneedle.run(dataset, CONFIG, model=client, limit=1)
    assert "secret numbers" in results.rows[0].prediction


def test_a_key_that_an_older_folder_stored_is_not_shown(cli, model, tmp_path):
    release = Path(__file__).parent / "released/05ec85d"
    folder = shutil.copytree(release / "run", tmp_path / "run")
    record = json.loads((folder / "run.json").read_text())
    record["request"]["extra"] = {"api_key": MARK}
    (folder / "run.json").write_text(json.dumps(record))
    command = ["run", release / "dataset", "atc_4", "--model", "m", "--api-url", model.url]
    refused = cli(*command, "--out", folder)
    assert refused.code == 2 and MARK not in refused.err
    assert cli(*command, "--out", folder, "--extra", json.dumps({"api_key": MARK})).code == 0


def test_a_batch_is_not_exported_with_a_key_in_it(cli, dataset, tmp_path):
    options = ["--format", "openai-batch", "--model", "m", "--out", tmp_path / "batch"]
    refused = cli("export", dataset, "atc_2", *options, "--extra", json.dumps({"apiKey": MARK}))
    assert refused.code == 2 and MARK not in refused.err and not snapshot(tmp_path)


@pytest.mark.parametrize(
    "flags",
    [
        ["--extra", f'{{"api_key": "{MARK}"'],
        ["--extra", f'["{MARK}"]'],
        ["--api-url", f"localhost/v1?key={MARK}"],
        ["--api-key", f"{MARK}\N{HORIZONTAL ELLIPSIS}"],
    ],
)
def test_a_malformed_secret_is_not_repeated(cli, dataset, model, tmp_path, flags):
    command = ["run", dataset, CONFIG, "--model", "m", "--api-url", model.url, "--out", tmp_path]
    refused = cli(*command, *flags)
    assert refused.code == 2 and MARK not in refused.err


def test_a_datasets_address_is_quoted_without_its_credentials(cli):
    refused = cli("verify", f"memory://user:{MARK}@bucket/data?token={MARK}")
    assert refused.code == 2 and "memory://bucket/data" in refused.err and MARK not in refused.err
