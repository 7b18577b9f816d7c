"""Batches give the replies of one row at a time."""

import pytest
from tiny_models import (
    new_model,
    new_tokenizer,
    predictions,
    requests_of,
    smallest_of_family,
    torch,
)

import longneedle
from longneedle.models import Transformers
from longneedle.models.checkpoint.families import BATCHED_FAMILIES

LENGTHS = [40, 44, 52, 47, 90, 41, 100, 55]
DYNAMIC = {"rope_type": "dynamic", "factor": 8.0}


def rows_in_each_pass(model):
    rows = []
    model.get_input_embeddings().register_forward_hook(lambda _, ids, out: rows.append(len(out)))
    return rows


def ending_unevenly(model):
    """With a tenth of the vocabulary as end tokens, rows leave a batch at different steps."""
    model.generation_config.eos_token_id = list(range(0, 1900, 10))
    return model.double()


@pytest.mark.parametrize(
    ("model_type", "settings", "is_batched"),
    [
        ("llama", {"num_key_value_heads": 1}, True),
        ("mistral", {"sliding_window": 16}, True),
        ("llama", {"max_position_embeddings": 64, "rope_scaling": DYNAMIC}, False),
        ("mamba", {"tie_word_embeddings": False}, False),
    ],
)
def test_a_batch_replies_as_one_row_at_a_time(model_type, settings, is_batched):
    def replies(batch_size):
        model = ending_unevenly(new_model(model_type, **settings))
        rows = rows_in_each_pass(model)
        backend = Transformers(model, new_tokenizer(), batch_size=batch_size)
        return predictions(backend, requests_of(LENGTHS)), max(rows)

    alone, _ = replies(1)
    together, most_rows = replies(4)
    assert together == alone and len(set(alone.values())) > 1
    assert (most_rows > 1) == is_batched


@pytest.mark.slow
@pytest.mark.parametrize("family", sorted(BATCHED_FAMILIES))
def test_every_family_that_is_batched(family):
    model = smallest_of_family(family)
    requests = requests_of([30, 38, 33], room=4)
    alone = predictions(Transformers(model, new_tokenizer(), batch_size=1), requests)
    rows = rows_in_each_pass(model)
    assert predictions(Transformers(model, new_tokenizer()), requests) == alone
    assert max(rows) == 3


@pytest.mark.parametrize(
    "error",
    [torch.cuda.OutOfMemoryError(), RuntimeError("DefaultCPUAllocator: can't allocate memory")],
)
def test_batches_halve_when_memory_runs_out(error, caplog):
    model = new_model().double()
    requests = requests_of([40] * 16)
    alone = predictions(Transformers(model, new_tokenizer(), batch_size=1), requests)

    def run_out(module, ids):
        if len(ids[0]) > 2:
            raise error

    model.get_input_embeddings().register_forward_pre_hook(run_out)
    rows = rows_in_each_pass(model)
    assert predictions(Transformers(model, new_tokenizer(), batch_size=8), requests) == alone
    assert max(rows) == 2 and caplog.text.count("batches are halved") == 2


def test_a_row_that_ended_is_on_disk_before_its_batch_ends(tmp_path):
    rows = longneedle.generate("ruler", "niah_single_2_400", samples=8, max_new_tokens=30)
    model = ending_unevenly(new_model())
    batch_sizes = rows_in_each_pass(model)
    unsaved = []

    def count_unsaved(module, ids, output):
        if max(batch_sizes) > 1:
            saved = len((tmp_path / "replies.jsonl").read_bytes().splitlines())
            unsaved.append(8 - saved - len(output))

    model.get_input_embeddings().register_forward_hook(count_unsaved)
    longneedle.run(rows, model=Transformers(model, new_tokenizer()), out=tmp_path, batch_size=8)
    assert set(unsaved) == {0} and len(set(batch_sizes)) > 3
