"""The recipes of docs/how-to/training.md, with TRL's own trainers and a tiny random model."""

import functools
import math
import re
from pathlib import Path

import pytest
import tiny_models

import longneedle
from longneedle.models import Transformers
from longneedle.scoring import reward

trl = pytest.importorskip("trl", reason="needs trl, from the dev extra")
pytestmark = pytest.mark.slow
ROWS, CHAT_SFT, BASE_SFT, GRPO, CALLBACK = re.findall(
    r"```python\n(.*?)```",
    (Path(__file__).parents[1] / "docs/how-to/training.md").read_text(),
    re.DOTALL,
)


@pytest.fixture
def follow(monkeypatch, tmp_path):
    """Runs recipes as they stand, with settings for two small steps on a CPU."""
    monkeypatch.chdir(tmp_path)
    small = {"max_steps": 2, "use_cpu": True, "bf16": False, "report_to": [], "logging_steps": 1}
    small |= {"per_device_train_batch_size": 2, "save_strategy": "no", "learning_rate": 0.01}
    monkeypatch.setattr(trl, "SFTConfig", functools.partial(trl.SFTConfig, **small))
    grpo_config = trl.GRPOConfig

    def short_grpo(folder, max_completion_length):
        return grpo_config(folder, max_completion_length=4, num_generations=2, **small)

    monkeypatch.setattr(trl, "GRPOConfig", short_grpo)
    generate = longneedle.generate

    def few_rows(*names, **options):
        return generate(*names, **options | {"samples": 4, "max_new_tokens": 4})

    monkeypatch.setattr(longneedle, "generate", few_rows)

    def follow(*recipes, **names):
        names.setdefault("tokenizer", tiny_models.new_tokenizer())
        names["model"] = tiny_models.new_model(max_position_embeddings=4096)
        for recipe in recipes:
            exec(recipe, names)
        names["trainer"].train()
        return names["trainer"]

    return follow


def logged(trainer, key):
    return {entry["step"]: entry[key] for entry in trainer.state.log_history if key in entry}


def trained_on(trainer):
    """The text of the first row that the loss leaves out, and the text that it is taken on."""
    batch = trainer.data_collator([trainer.train_dataset[0]])
    [tokens], [labels] = batch["input_ids"], batch["labels"]
    decode = trainer.processing_class.decode
    return decode(tokens[labels == -100]), decode(tokens[labels != -100])


def test_sft_learns_the_reply_alone_and_logs_scores_by_step(follow):
    trainer = follow(ROWS, CHAT_SFT, CALLBACK)
    prompt, reply = trained_on(trainer)
    assert prompt.endswith("?</s><assistant>") and re.fullmatch(r"\d{7}</s>", reply)
    assert list(logged(trainer, "loss")) == [1, 2]
    assert all(map(math.isfinite, logged(trainer, "loss").values()))
    assert logged(trainer, "ruler") == logged(trainer, "ruler_strict") == {0: 0, 2: 0}


@pytest.mark.parametrize(("suite", "config"), [("ruler", "vt_1k"), ("babilong", "qa1_1k")])
def test_a_base_model_is_trained_on_the_text_that_it_is_asked_with(follow, suite, config):
    tokenizer = tiny_models.new_tokenizer(chat_template=None)
    rows = longneedle.generate(suite, config, split="train", tokenizer=tokenizer)
    trainer = follow(BASE_SFT, rows=rows, tokenizer=tokenizer)
    prompt, reply = trained_on(trainer)
    assert reply == f" {', '.join(rows[0]['answers'])}</s>" and trainer.state.global_step == 2
    read = []
    embed = trainer.model.get_input_embeddings()
    embed.register_forward_pre_hook(lambda _, inputs: read.extend(inputs[0][0].tolist()))
    longneedle.run(rows.select([0]), model=Transformers(trainer.model, tokenizer))
    assert prompt in tokenizer.decode(read)


def test_grpo_takes_the_reward_as_it_is_on_rows_of_two_suites(follow):
    import datasets

    parts = [("niah", "passkey_500"), ("needlebench_v2", "atc_2")]
    rows = datasets.concatenate_datasets(
        [longneedle.generate(*part, split="train").select([0]) for part in parts]
    )
    trainer = follow(GRPO, rows=rows)
    assert trainer.reward_funcs == [reward]
    assert logged(trainer, "rewards/reward/mean") == {1: 0, 2: 0}
    # A random model earns nothing, so the gold replies go through the trainer's own call too.
    examples = list(trainer.train_dataset)
    prompts = [example["prompt"] for example in examples]
    earned = trainer._calculate_rewards(examples, prompts, list(rows["completion"]), [[0], [0]])
    assert earned.tolist() == [[1], [1]]
