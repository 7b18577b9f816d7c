"""Checkpoints as people really save them, each of which once gave a wrong figure."""

import json
import shutil
from pathlib import Path

import pytest
from tiny_models import (
    TEMPLATE,
    new_model,
    new_tokenizer,
    predictions,
    requests_of,
    save_text_model,
    script,
    torch,
    transformers,
)

import longneedle
from longneedle import LongneedleError
from longneedle.models import Transformers
from longneedle.models.checkpoint.window import window_of


@pytest.fixture(scope="module")
def row():
    return longneedle.generate("ruler", "niah_single_2_400", samples=1, max_new_tokens=30)


def writing(text, lead=100.0, **tokenizer_options):
    tokenizer = new_tokenizer(**tokenizer_options)
    return script(new_model(), tokenizer, text, lead), tokenizer


@pytest.mark.parametrize(
    "setting",
    [
        {"repetition_penalty": 1.05},
        {"no_repeat_ngram_size": 2},
        {"do_sample": True, "temperature": 9.0},
        {"min_new_tokens": 20},
    ],
)
def test_the_checkpoints_own_decoding_is_set_aside(row, setting):
    [answer] = row[0]["answers"]
    model, tokenizer = writing(f"{answer}</s>", lead=0.1)
    model.generation_config.update(**setting)
    results = longneedle.run(row, model=Transformers(model, tokenizer))
    assert list(results.to_pandas().prediction) == [answer]
    assert setting.items() <= model.generation_config.to_dict().items()


def test_a_penalty_that_the_user_asks_for_is_applied_and_recorded(row, tmp_path):
    model, tokenizer = writing(row[0]["answers"][0] + "</s>", lead=0.1)
    penalised = Transformers(model, tokenizer, extra={"repetition_penalty": 1.05})
    summary = longneedle.run(row, model=penalised, out=tmp_path).summary
    assert summary["score"] == 0
    assert "repetition_penalty" in str(summary["suites"]["ruler"]["headline"]["reasons"])
    with pytest.raises(LongneedleError, match="repetition_penalty="):
        longneedle.run(row, model=Transformers(model, tokenizer), out=tmp_path)


def test_a_sampled_reply_depends_on_its_seed_and_row_alone():
    def sampled(requests, seed):
        extra = {"temperature": 5, "seed": seed}
        return predictions(Transformers(new_model(), new_tokenizer(), extra=extra), requests)

    requests = requests_of([20, 20])
    assert sampled(requests, 1) == sampled(requests[::-1], 1) != sampled(requests, 2)


@pytest.mark.parametrize("rows", [1, 3])
def test_the_cache_is_on_whatever_the_config_says(rows):
    model = new_model(use_cache=False)
    read = []
    model.get_input_embeddings().register_forward_hook(lambda _, ids, out: read.append(ids[0]))
    replies = list(Transformers(model, new_tokenizer()).replies(iter(requests_of([50] * rows))))
    least = sum(reply.prompt_tokens + reply.completion_tokens - 1 for reply in replies)
    assert sum(ids.numel() for ids in read) == least - sum(reply.cached_tokens for reply in replies)


@pytest.mark.parametrize("end", ["</s>", "<end>"])
def test_a_reply_ends_at_the_tokenizers_end_token_or_the_configs(end):
    model = Transformers(*writing(f"right{end} and another turn", eos_token="<end>"))
    assert set(predictions(model, requests_of([9, 9])).values()) == {("right", "ok")}
    assert model.identity["decoding"]["end_tokens"] == [0, 1]


def test_reasoning_that_the_template_opens_is_closed_before_a_prefix(row):
    model, tokenizer = writing("x</s>", chat_template=TEMPLATE + "<think>\n{{ '' }}")
    read = []
    model.get_input_embeddings().register_forward_hook(lambda _, ids, out: read.append(ids[0]))
    longneedle.run(row, model=Transformers(model, tokenizer), prefill=True)
    assert tokenizer.decode(read[0][0]).endswith("</think>\n\n" + row[0]["answer_prefix"])
    tokenizer.chat_template = TEMPLATE + "<|START_THINKING|>"
    with pytest.raises(LongneedleError, match="inside it"):
        longneedle.run(row, model=Transformers(model, tokenizer), prefill=True)


SHOWS_REASONING = (
    "{% for turn in messages %}<{{ turn.role }}>{% if turn.reasoning_content %}"
    "{{ opening }}{{ turn.reasoning_content }}@{% elif turn.role == 'assistant' %}@{% endif %}"
    "{{ turn.content }}</s>{% endfor %}{% if add_generation_prompt %}<assistant>{% endif %}"
)


@pytest.mark.parametrize(
    ("opening", "written", "prediction", "reasoning"),
    [("%", "%7@8", "8", "7"), ("%", "%7", "", "7"), ("%", "8", "8", ""), ("", "7@8", "8", "7")],
)
def test_the_chat_template_tells_the_marks_of_reasoning(
    row, opening, written, prediction, reasoning
):
    template = SHOWS_REASONING.replace("{{ opening }}", opening)
    model, tokenizer = writing(written + "</s>", chat_template=template)
    [found] = longneedle.run(row, model=Transformers(model, tokenizer)).to_pandas().itertuples()
    assert (found.prediction, found.reasoning, found.answered) == (
        prediction,
        reasoning,
        bool(prediction),
    )


LLAMA3 = {"low_freq_factor": 1.0, "high_freq_factor": 4.0}
LONGROPE = {"short_factor": [1.0] * 64, "long_factor": [2.0] * 64}


@pytest.mark.parametrize(
    ("stated", "kind", "factor", "trained", "more", "window"),
    [
        (131_072, "llama3", 32.0, 8192, LLAMA3, 131_072),
        (131_072, "longrope", 64.0, 4096, LONGROPE, 131_072),
        (32_768, "yarn", 4.0, 32_768, {}, 131_072),
        (131_072, "yarn", 4.0, 32_768, {}, 131_072),
        (4096, "linear", 8.0, None, {}, 32_768),
        (4096, "dynamic", 2.0, None, {}, 8192),
    ],
)
def test_the_window_of_each_rope_type(stated, kind, factor, trained, more, window):
    rope = {"rope_type": kind, "factor": factor} | more
    if trained:
        rope["original_max_position_embeddings"] = trained
    config = transformers.LlamaConfig(max_position_embeddings=stated, rope_scaling=rope)
    assert window_of(config) == window


def test_the_window_of_other_families():
    rope = {"rope_type": "linear", "factor": 8.0}
    gemma = transformers.Gemma3Config(text_config={"rope_scaling": rope})
    assert window_of(gemma) == gemma.text_config.max_position_embeddings
    assert window_of(transformers.MptConfig(max_seq_len=2048)) == 2048
    assert window_of(transformers.MambaConfig()) is None


OWN_CODE = """
import pathlib
from transformers import LlamaConfig, LlamaForCausalLM
pathlib.Path({mark!r}).touch()
class OwnConfig(LlamaConfig):
    model_type = "own"
class OwnModel(LlamaForCausalLM):
    config_class = OwnConfig
"""


def test_a_models_own_code_runs_only_when_asked(cli, tmp_path):
    folder = Path(save_text_model(tmp_path / "own"))
    mark = tmp_path / "ran"
    (folder / "own.py").write_text(OWN_CODE.format(mark=str(mark)))
    config = json.loads((folder / "config.json").read_text())
    classes = {"AutoConfig": "own.OwnConfig", "AutoModelForCausalLM": "own.OwnModel"}
    config |= {"model_type": "own", "auto_map": classes}
    (folder / "config.json").write_text(json.dumps(config))
    command = ["eval", "ruler", "vt_2k", "--samples", 1, "--model", folder, "--dry-run"]
    refused = cli(*command, "--out", tmp_path / "x")
    assert refused.code == 2 and "--model-option trust_remote_code=true" in refused.err
    assert not mark.exists()
    trusted = cli(*command, "--out", tmp_path / "x", "--model-option", "trust_remote_code=true")
    assert trusted.code == 0 and mark.exists()


def test_a_model_in_data_parallel_is_unwrapped(row, tmp_path):
    model = transformers.AutoModelForCausalLM.from_pretrained(save_text_model(tmp_path))
    plain = longneedle.run(row, model=model).to_pandas()
    wrapped = longneedle.run(row, model=torch.nn.DataParallel(model)).to_pandas()
    assert list(wrapped.prediction) == list(plain.prediction) != [""]


def test_an_encoder_decoder_model_is_run(tmp_path):
    sizes = {"d_model": 8, "d_kv": 4, "d_ff": 8, "num_layers": 1, "num_heads": 1}
    config = transformers.T5Config(vocab_size=1900, decoder_start_token_id=0, **sizes)
    transformers.T5ForConditionalGeneration(config).save_pretrained(tmp_path)
    new_tokenizer().save_pretrained(tmp_path)
    replies = Transformers(tmp_path).replies(iter(requests_of([30, 30], room=3)))
    assert [1 <= reply.completion_tokens <= 3 for reply in replies] == [True, True]


def test_an_invented_question_is_flagged_and_can_be_stopped_at(conversations):
    rows = longneedle.generate("locomo", "temporal", sources={"conversations": conversations})
    model, tokenizer = writing("2020\nQuestion: Where did Ada move to?</s>")
    summary = longneedle.run(rows, model=Transformers(model, tokenizer)).summary
    assert summary["score"] < 0.5 and "invents_a_question" in str(summary)
    stopped = Transformers(model, tokenizer, stop="\nQuestion:")
    assert longneedle.run(rows, model=stopped).summary["score"] == 1
    assert set(predictions(stopped, requests_of([9, 9])).values()) == {("2020", "ok")}


def test_the_type_suits_the_device_unless_it_is_given(tmp_path):
    new_model().to(torch.bfloat16).save_pretrained(tmp_path)
    new_tokenizer().save_pretrained(tmp_path)
    default = Transformers(tmp_path, model_options={"device_map": "cpu", "token": "hf_secret"})
    own = Transformers(tmp_path, model_options={"dtype": "bfloat16"})
    assert (default.identity["dtype"], own.identity["dtype"]) == ("float32", "bfloat16")
    assert "hf_secret" not in str(default.identity)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--model-option", "dtype=float31"], "one of auto, float32"),
        (["--model-option", "dtyep=float32"], "dtyep"),
        (["--extra", '{"temprature": 1}'], "takes temperature"),
        (["--processor-option", "size=1"], "no processor"),
        (["--stop", ""], "not empty"),
        (["--replicas", 2, "--api-url", "http://127.0.0.1:9/v1"], "--replicas is for a local"),
    ],
)
def test_a_wrong_option_is_named(cli, tmp_path, flags, said):
    folder = save_text_model(tmp_path / "model")
    done = cli("eval", "ruler", "vt_1k", "--model", folder, "--out", tmp_path / "x", *flags)
    assert done.code == 2 and said in done.err


@pytest.mark.parametrize("penalty", [1.0, 1.05])
def test_an_older_folder_resumes_and_tells_of_a_penalty(tmp_path, penalty):
    model = new_model()
    model.generation_config.repetition_penalty = penalty
    backend = Transformers(model, new_tokenizer())
    rows = longneedle.generate("ruler", "niah_single_2_400", samples=2, max_new_tokens=4)
    longneedle.run(rows, model=backend, out=tmp_path / "new", limit=1)
    older = shutil.copytree(tmp_path / "new", tmp_path / "older")
    record = json.loads((older / "run.json").read_text())
    recorded = ("model", "backend", "mode", "weights", "template_options")
    record["request"] = {key: record["request"][key] for key in recorded}
    record = {"format_version": 2, "request": record["request"], "configs": record["configs"]}
    (older / "run.json").write_text(json.dumps(record))
    with pytest.raises(LongneedleError, match=r"a sample of its weights.*same_model=True"):
        longneedle.run(rows, model=backend, out=older)
    for same_model in (True, False):
        summary = longneedle.run(rows, model=backend, out=older, same_model=same_model).summary
        assert ("repetition_penalty=1.05" in str(summary)) == (penalty > 1)
    assert len((older / "replies.jsonl").read_text().splitlines()) == 2
    assert "penalty" not in str(longneedle.run(rows, model=backend, out=tmp_path / "new").summary)
