"""A run folder goes on only for a model that is shown to be the one that filled it."""

import json
import os
import shutil
from functools import partial
from pathlib import Path

import pytest
import torch
from helpers import python, snapshot
from model_server import ModelServer, asked_text, completion
from tiny_models import TEMPLATE, new_model, new_tokenizer, save_text_model

import longneedle
from longneedle import LongneedleError
from longneedle.models import (
    Backend,
    Function,
    GenerationSettings,
    OpenAI,
    Reader,
    Reply,
    Transformers,
)

SHORT = "niah_multivalue_1k"
LONG = "niah_multivalue_2k"
TWO_WAYS_ON = r"`out=` a new folder or.*`same_model=True`"


def serve(server, reported):
    def respond(request):
        status, body, headers = completion(asked_text(request))
        return status, body | {"model": reported}, headers

    server.respond = respond
    server.requests.clear()


@pytest.fixture
def run(cli, dataset, tmp_path):
    def run(url, *flags, config=SHORT, out="run"):
        model = ["--model", "default", "--api-url", url]
        return cli("run", dataset, config, *model, "--out", tmp_path / out, *flags)

    return run


@pytest.fixture
def other_server():
    server = ModelServer()
    yield server
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("config", [SHORT, LONG])
def test_another_host_is_another_model(run, model, other_server, tmp_path, config):
    assert run(model.url).code == 0
    before = snapshot(tmp_path)
    refused = run(other_server.url, config=config)
    assert refused.code == 2 and "host=" in refused.err and "--same-model" in refused.err
    assert snapshot(tmp_path) == before and other_server.requests == []
    assert run(other_server.url, "--same-model", config=config).code == 0
    assert len(other_server.requests) == (6 if config == LONG else 0)


def test_the_same_server_is_asked_nothing_again(run, model):
    model.pages["/v1/models"] = {"data": [{"id": "birch.gguf", "meta": {"size": 9, "n_ctx": 4096}}]}
    serve(model, "birch.gguf")
    run(model.url)
    model.pages["/v1/models"]["data"][0]["meta"]["n_ctx"] = 8192
    serve(model, "birch.gguf")
    assert run(model.url.replace("127.0.0.1", "localhost") + "/").code == 0
    assert model.requests == []
    model.pages.clear()
    assert "is down or lists it no more" in run(model.url).err


def test_another_path_is_another_model(run, model):
    run(model.url)
    assert "another path" in run(model.url.replace("/v1", "/other/v1")).err


@pytest.mark.parametrize(
    "listing",
    [
        lambda name: {"/v1/models": {"data": [{"id": "default", "root": name}]}},
        lambda name: {"/v1/models": {"data": [{"id": name}]}},
        lambda name: {"/v1/models": {"data": [{"id": "default", "meta": {"size": len(name)}}]}},
        lambda name: {
            "/v1/models": {"data": [{"id": "default:latest"}, {"id": "other:latest"}]},
            "/api/tags": {"models": [{"name": "default:latest", "digest": name}]},
        },
    ],
    ids=["vLLM", "one model", "llama.cpp", "Ollama"],
)
def test_a_server_that_was_restarted_with_another_model(dataset, model, tmp_path, listing):
    client = OpenAI("default", model.url)
    serve(model, "default")
    model.pages = listing("birch")
    longneedle.run(dataset, SHORT, model=client, out=tmp_path)
    model.pages = listing("oak")
    with pytest.raises(LongneedleError, match=f"served.*{TWO_WAYS_ON}"):
        longneedle.run(dataset, SHORT, model=client, out=tmp_path)


def test_a_server_that_names_its_model_only_in_replies(run, model):
    serve(model, "birch")
    run(model.url)
    serve(model, "birch")
    assert run(model.url).code == 0 and len(model.requests) == 1
    serve(model, "oak")
    assert run(model.url, "--dry-run").code == 0 and model.requests == []
    assert "reported the model birch, not oak" in run(model.url).err
    assert run(model.url, config=LONG, out="long").code == 0


def test_a_model_that_is_swapped_during_a_run_stops_it(run, model, tmp_path):
    def respond(request):
        status, body, headers = completion(asked_text(request))
        return status, body | {"model": "birch" if len(model.requests) < 3 else "oak"}, headers

    model.respond = respond
    done = run(model.url, "--concurrency", 1)
    assert done.code == 1 and "birch, not oak" in done.err and len(model.requests) == 3
    lines = (tmp_path / "run/replies.jsonl").read_text().splitlines()
    assert [json.loads(line).get("status", "ok") for line in lines] == ["ok", "ok", "failed"]


def test_score_does_not_join_two_servers_replies(run, cli, dataset, model, tmp_path):
    for config, name in ((SHORT, "birch"), (LONG, "oak")):
        serve(model, name)
        run(model.url, config=config, out=name)
    command = ["score", dataset, "niah_multi*", tmp_path / "birch", tmp_path / "oak"]
    assert "birch, not oak" in cli(*command).err
    assert cli(*command, "--same-model").code == 0


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--extra", '{"temperature": 0.7}'], "temperature=0.0, not 0.7"),
        (["--extra", '{"system": "Be brief."}'], "system="),
        (["--extra", '{"think": false}'], "think=None, not False"),
        (["--mode", "completion"], "mode="),
        (["--prefill"], "prefill="),
    ],
)
def test_no_one_can_vouch_for_other_settings(run, model, flags, said):
    run(model.url)
    refused = run(model.url, "--same-model", *flags)
    assert refused.code == 2 and said in refused.err and "--same-model" not in refused.err


def test_a_dry_run_into_a_new_folder_does_not_ask_the_server(run, model, monkeypatch):
    monkeypatch.setattr(OpenAI, "_ask_the_server", lambda *_: pytest.fail("it was asked"))
    assert run(model.url, "--dry-run").code == 0


def test_a_probe_checks_both_folders_before_it_writes(model, other_server, tmp_path):
    options = {"tasks": "niah_single_1", "length": 512, "budget": 60_000, "out": tmp_path}
    first = OpenAI("m", model.url)
    longneedle.probe(first, against=OpenAI("m", model.url), **options)
    before = snapshot(tmp_path)
    second = OpenAI("m", other_server.url)
    with pytest.raises(LongneedleError, match=f"against is a run with host=.*{TWO_WAYS_ON}"):
        longneedle.probe(first, against=second, **options | {"budget": 120_000})
    assert snapshot(tmp_path) == before
    longneedle.probe(first, against=second, same_model=True, **options | {"budget": 120_000})
    assert other_server.requests


def edit_json(path, **fields):
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def turn_on_yarn(folder):
    rope = {"rope_type": "yarn", "factor": 4.0, "rope_theta": 10000.0}
    edit_json(folder / "config.json", rope_parameters=rope, rope_scaling=rope)


def change_the_template(folder):
    new_tokenizer(chat_template=f"Be brief. {TEMPLATE}").save_pretrained(folder)


def add_a_token(folder):
    tokenizer = new_tokenizer()
    tokenizer.add_tokens(["magic number"])
    tokenizer.save_pretrained(folder)


def zero_a_head(folder):
    model = new_model()
    attention = model.model.layers[0].self_attn
    attention.o_proj.weight.data[:, attention.head_dim : 2 * attention.head_dim] = 0
    model.save_pretrained(folder)


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (turn_on_yarn, "another config.json"),
        (change_the_template, "another chat template"),
        (add_a_token, "another tokenizer"),
        (zero_a_head, "other weights"),
    ],
)
def test_an_edited_checkpoint_is_another_model(tmp_path, edit, said):
    rows = longneedle.generate("ruler", "niah_single_2_400", samples=1, max_new_tokens=2)
    folder = save_text_model(tmp_path / "model")
    run = partial(longneedle.run, rows, model=folder, out=tmp_path / "run")
    run()
    before = snapshot(tmp_path / "run")
    run()
    edit(Path(folder))
    with pytest.raises(LongneedleError, match=f"{said}.*{TWO_WAYS_ON}"):
        run()
    run(same_model=True)
    assert snapshot(tmp_path / "run") == before


def test_use_does_not_change_a_checkpoints_identity():
    rope = {"rope_type": "dynamic", "factor": 8.0, "rope_theta": 10000.0}
    tokenizer = new_tokenizer(pad_token="</s>")
    backend = Transformers(new_model(rope_parameters=rope, max_position_embeddings=256), tokenizer)
    before = backend.identity
    rows = longneedle.generate("ruler", "niah_single_2_400", samples=1, max_new_tokens=2)
    assert longneedle.run(rows, model=backend).summary["statuses"] != {"too_long": 1}
    tokenizer(["a", "b c"], padding=True, truncation=True, max_length=9)
    assert backend.identity == before


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_any_one_weight_changes_the_checksum(dtype):
    model = new_model().to(dtype)
    backend = Transformers(model, new_tokenizer())
    checksums = [backend.identity["weights"]]
    torch.manual_seed(0)
    for parameter in model.parameters():
        parameter.data.view(-1)[torch.randint(parameter.numel(), ())] += 1
        checksums.append(backend.identity["weights"])
    assert len(set(checksums)) == len(checksums) > 10


def test_offloaded_weights_are_read_too(tmp_path):
    folder = save_text_model(tmp_path / "model")
    places = {"model.embed_tokens": "cpu", "lm_head": "cpu", "model.norm": "cpu"}
    places |= {"model.rotary_emb": "cpu", "model.layers": "disk"}
    options = {"device_map": places, "offload_folder": tmp_path / "offloaded"}
    offloaded = Transformers(folder, model_options=options)
    assert any(parameter.is_meta for parameter in offloaded.model.parameters())
    assert offloaded.identity == Transformers(folder).identity


def test_quantised_weights_have_a_checksum():
    if "TORCHAO_PATH" not in os.environ:
        pytest.skip("needs TORCHAO_PATH, a folder that torchao is installed in")
    script = """
import os, sys; sys.path.append(os.environ["TORCHAO_PATH"])
from torchao.quantization import Int8WeightOnlyConfig, quantize_
from tiny_models import new_model, new_tokenizer
from longneedle.models import Transformers
for change in (0, 0, 1):
    model = new_model()
    model.model.layers[0].mlp.up_proj.weight.data[3, 5] += change
    quantize_(model, Int8WeightOnlyConfig())
    print(Transformers(model, new_tokenizer()).identity["weights"])"""
    first, again, edited = python("-c", script, cwd=Path(__file__).parent).split()
    assert first == again != edited


class Tail:
    def __init__(self, characters):
        self.characters = characters

    def __call__(self, messages):
        return messages[-1]["content"][-self.characters :]

    def reply(self, messages):
        return self(messages)


def closure(characters):
    def model(messages):
        return Tail(characters)(messages)

    return model


UNNAMED = {
    "lambda": lambda characters: lambda messages: Tail(characters)(messages),
    "closure": closure,
    "object": Tail,
    "method": lambda characters: Tail(characters).reply,
    "partial": lambda characters: partial(Tail.reply, Tail(characters)),
    "reader": lambda characters: Reader(str, lambda text, question: text[-characters:]),
}


@pytest.mark.parametrize("make", UNNAMED.values(), ids=UNNAMED)
def test_nothing_shows_which_model_an_unnamed_function_is(dataset, tmp_path, make):
    short, long = tmp_path / "short", tmp_path / "long"
    assert longneedle.run(dataset, SHORT, model=make(9999), out=short).summary["score"] == 1
    with pytest.raises(LongneedleError, match=f"no name given.*{TWO_WAYS_ON}"):
        longneedle.run(dataset, SHORT, model=make(1), out=short)
    assert longneedle.run(dataset, SHORT, model=make(1), out=short, same_model=True).summary[
        "score"
    ]
    longneedle.run(dataset, LONG, model=make(1), out=long)
    with pytest.raises(LongneedleError, match="no name given"):
        longneedle.score(dataset, "niah_multi*", [short, long])
    assert longneedle.score(dataset, "niah_multi*", [short, long], same_model=True)["score"] == 0.5


def test_a_name_that_the_user_gave_is_an_identity(dataset, tmp_path):
    for _ in range(2):
        results = longneedle.run(dataset, SHORT, model=Function(Tail(9999), "tail"), out=tmp_path)
    assert results.summary["score"] == 1
    with pytest.raises(LongneedleError, match="model='tail', not 'other'"):
        longneedle.run(dataset, SHORT, model=Function(Tail(1), "other"), out=tmp_path)


def test_an_older_folder_of_a_lambda_is_of_no_known_model(dataset, tmp_path):
    for config in (SHORT, LONG):
        longneedle.run(dataset, config, model=lambda messages: "x", out=tmp_path / config)
        request = {"model": "<lambda>", "backend": "function"}
        edit_json(tmp_path / config / "run.json", format_version=3, request=request)
    with pytest.raises(LongneedleError, match="no name given"):
        longneedle.score(dataset, "niah_multi*", [tmp_path / SHORT, tmp_path / LONG])


class Echo:
    def __init__(self, **identity):
        self.identity = {"model": "m", **identity}

    def replies(self, requests):
        return (Reply(request.id, request.text) for request in requests)


def reasons(results):
    return str(results.summary["suites"]["ruler"]["headline"]["reasons"])


def test_a_stated_temperature_counts_whatever_else_an_identity_holds(dataset, tmp_path):
    model = Echo(temperature=0.7, mode="chat", extra={})
    assert "temperature is 0.7" in reasons(
        longneedle.run(dataset, SHORT, model=model, out=tmp_path)
    )
    edit_json(tmp_path / "run.json", format_version=3, generation=None)
    assert "temperature is 0.7" in str(longneedle.score(dataset, SHORT, tmp_path))
    unstated = Echo(mode="chat", extra={})
    assert "temperature is not known" in reasons(longneedle.run(dataset, SHORT, model=unstated))


def test_a_backend_declares_its_generation_settings(dataset, tmp_path):
    class Declaring(Echo, Backend):
        identity = None
        generation = GenerationSettings(temperature=0, options={"repetition_penalty": 1.1})

    results = longneedle.run(dataset, SHORT, model=Declaring(), out=tmp_path)
    assert "repetition_penalty" in reasons(results) and "temperature" not in reasons(results)
    Declaring.generation = GenerationSettings(temperature=1)
    with pytest.raises(LongneedleError, match="is a run with"):
        longneedle.run(dataset, SHORT, model=Declaring(), out=tmp_path)


def test_an_older_folder_is_compared_on_what_it_recorded(tmp_path):
    release = Path(__file__).parent / "released/05ec85d"
    folder = shutil.copytree(release / "run", tmp_path / "run")
    run = partial(longneedle.run, release / "dataset", "atc_4", out=folder, limit=4)
    with pytest.raises(LongneedleError, match="is a run with"):
        run(model=Echo(mode="completion", extra={}))
    assert run(model=Echo(mode="chat", extra={})).summary["answered"] == 4
