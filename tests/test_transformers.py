"""`models.Transformers` on a tiny random model, which needs no download."""

import pytest
from helpers import stored_rows
from tiny_models import save_text_model, transformers

import longneedle
from longneedle.models import Transformers

CONFIG = "niah_single_2_600"
ROOM = 8


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return save_text_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def loaded(checkpoint):
    model = transformers.AutoModelForCausalLM.from_pretrained(checkpoint)
    return model, transformers.AutoTokenizer.from_pretrained(checkpoint)


@pytest.fixture
def evaluated(checkpoint, tmp_path):
    options = {"samples": 3, "settings": {"max_new_tokens": ROOM}}
    return longneedle.eval("ruler", CONFIG, model=checkpoint, out=tmp_path, **options)


def plain_loop(loaded, prompt):
    model, tokenizer = loaded
    inputs = tokenizer(prompt, return_tensors="pt", return_token_type_ids=False)
    output = model.generate(**inputs, max_new_tokens=ROOM, do_sample=False)
    return tokenizer.decode(output[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)


def test_it_replies_and_counts_as_a_plain_loop_does(evaluated, loaded, tmp_path):
    rows = stored_rows(tmp_path / "dataset", CONFIG)
    prompts = [f"<user>{row['messages'][0]['content']}</s><assistant>" for row in rows]
    frame = evaluated.to_pandas()
    assert list(frame.prediction) == [plain_loop(loaded, prompt) for prompt in prompts]
    assert frame.prediction.nunique() > 1 and set(frame.status) == {"cut_off"}
    assert list(frame.prompt_tokens) == [row["n_tokens"] for row in rows]


def test_a_base_model_continues_from_the_answer_prefix(evaluated, loaded, tmp_path):
    rows = stored_rows(tmp_path / "dataset", CONFIG)
    prompts = [row["messages"][0]["content"] + row["answer_prefix"] for row in rows]
    results = longneedle.run(tmp_path / "dataset", model=Transformers(*loaded, mode="completion"))
    assert list(results.to_pandas().prediction) == [plain_loop(loaded, text) for text in prompts]


def test_a_row_over_the_window_is_refused_and_training_mode_is_kept(evaluated, loaded, tmp_path):
    model, tokenizer = loaded
    narrow = Transformers(model.train(), tokenizer, window=200)
    assert longneedle.run(tmp_path / "dataset", model=narrow).summary["statuses"] == {"too_long": 3}
    assert model.training


def test_other_weights_do_not_share_a_run_folder(evaluated, loaded, tmp_path):
    model, _ = loaded
    again = longneedle.run(tmp_path / "dataset", model=model, out=tmp_path / "run")
    assert again.summary["statuses"] == evaluated.summary["statuses"]
    next(model.parameters()).data += 1
    with pytest.raises(longneedle.LongneedleError, match="other weights"):
        longneedle.run(tmp_path / "dataset", model=model, out=tmp_path / "run")
