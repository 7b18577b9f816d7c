"""A model that goes on from a cache gives the replies of one that reads every prompt in full."""

import io

import msgspec
import pytest
from PIL import Image
from tiny_models import (
    new_model,
    new_tokenizer,
    predictions,
    questions_on,
    requests_of,
    save_text_model,
    smallest_of_family,
    torch,
    vision_model_and_processor,
)

import longneedle
from longneedle.models import Request, Transformers
from longneedle.models.checkpoint import families, prefix_cache

CONTEXT = requests_of([50])[0].text


def tokens_read(model):
    counts = []
    embeddings = model.get_input_embeddings()
    embeddings.register_forward_hook(lambda _, ids, out: counts.append(ids[0].numel()))
    return counts


def in_full(model, tokenizer, requests, **options):
    return predictions(
        Transformers(model, tokenizer, prefix_cache=False, batch_size=1, **options), requests
    )


def by_id(replies):
    return {reply.id: (reply.prediction, reply.status) for reply in replies}


@pytest.fixture(scope="module")
def rows():
    options = {"samples": 8, "max_new_tokens": 6, "tokenizer": new_tokenizer()}
    return {
        "one haystack": longneedle.generate("ruler", "niah_single_2_600", **options),
        "questions": longneedle.generate("ruler", "niah_multikey_2_600", questions=4, **options),
    }


MODELS = {
    "plain": new_model,
    "sliding": lambda: new_model("mistral", sliding_window=16),
    "hybrid": lambda: smallest_of_family("qwen3_next", num_experts=0),
    "recurrent": lambda: new_model("mamba", tie_word_embeddings=False),
}


@pytest.mark.parametrize(
    ("kind", "batch_size", "reuses", "says"),
    [
        ("plain", None, ["one haystack", "questions"], ""),
        ("plain", 1, ["one haystack", "questions"], ""),
        ("plain", 4, ["one haystack", "questions"], ""),
        ("sliding", None, ["questions"], "a copy is kept"),
        ("hybrid", None, ["questions"], "a copy is kept"),
        ("recurrent", None, [], "each read in full"),
    ],
)
def test_replies_are_those_of_a_full_reading(rows, kind, batch_size, reuses, says, caplog):
    model = MODELS[kind]().double()
    counts = tokens_read(model)
    for name, own in rows.items():
        frames = []
        for reuse in (False, True):
            counts.clear()
            size = batch_size if reuse else 1
            backend = Transformers(model, new_tokenizer(), prefix_cache=reuse, batch_size=size)
            frames.append(longneedle.run(own, model=backend).to_pandas())
        full, reused = frames
        assert list(reused.reply) == list(full.reply) and full.reply.nunique() > 1
        assert full.cached_tokens.sum() == 0
        # The count of cached tokens is true: just the others went through the model.
        uncached = reused.prompt_tokens - reused.cached_tokens + reused.completion_tokens - 1
        assert sum(counts) == uncached.sum()
        share = reused.cached_tokens.sum() / reused.prompt_tokens.sum()
        assert (share > 0.25) if name in reuses else (share == 0), (name, share)
    notes = [record.message for record in caplog.records if "context" in record.message]
    assert len(notes) == bool(says) and all(says in note for note in notes)


def first_scores(model, requests, reuse):
    """The scores of each reply's first token."""
    scores = []
    head = model.get_output_embeddings()
    hook = head.register_forward_hook(lambda _, states, out: scores.append(out[0, -1]))
    backend = Transformers(model, new_tokenizer(), batch_size=1, prefix_cache=reuse)
    one_token = [msgspec.structs.replace(request, max_new_tokens=1) for request in requests]
    found = [scores[-1] for _ in backend.replies(iter(one_token))]
    hook.remove()
    return torch.stack(found)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "settings"),
    [
        *((name, {}) for name in sorted(families.BATCHED_FAMILIES | families.RECURRENT_FAMILIES)),
        *(
            (name, {"sliding_window": None})
            for name in ("mistral", "mixtral", "phi3", "starcoder2", "ministral3")
        ),
    ],
)
def test_every_family_that_goes_on_from_a_cache(monkeypatch, family, settings):
    monkeypatch.setattr(prefix_cache, "_PIECE", 100)
    model = smallest_of_family(family, **settings)
    requests = questions_on(CONTEXT, 3, room=3)
    replies = list(Transformers(model, new_tokenizer(), batch_size=3).replies(iter(requests)))
    assert by_id(replies) == in_full(model, new_tokenizer(), requests)
    assert sum(reply.cached_tokens > 100 for reply in replies) == 2
    full = first_scores(model, requests, reuse=False)
    reused = first_scores(model, requests, reuse=True)
    assert (reused - full).abs().max() < 1e-3 * full.std()


@pytest.mark.parametrize("attention", ["sdpa", "eager"])
@pytest.mark.parametrize(
    "extra", [{}, {"temperature": 1.0}, {"repetition_penalty": 2}, {"num_beams": 2}]
)
def test_odd_neighbours_and_every_decoding(monkeypatch, attention, extra):
    monkeypatch.setattr(prefix_cache, "_PIECE", 16)
    model = new_model(attn_implementation=attention).double()
    model.generation_config.eos_token_id = list(range(0, 1900, 10))
    asked = questions_on(CONTEXT, 20)
    again = msgspec.structs.replace(asked[-1], id="the same prompt")
    requests = [*asked, again, *questions_on(CONTEXT[:200], 2, "shorter"), *requests_of([50, 90])]
    reused = predictions(Transformers(model, new_tokenizer(), extra=extra), requests)
    assert reused == in_full(model, new_tokenizer(), requests, extra=extra)


def test_a_cache_does_not_outlive_the_weights():
    model = new_model().double()
    backend = Transformers(model, new_tokenizer())
    requests = questions_on(CONTEXT, 2)
    before = predictions(backend, requests)
    with torch.no_grad():
        model.get_input_embeddings().weight.normal_()
    assert before != predictions(backend, requests) == in_full(model, new_tokenizer(), requests)


def test_a_model_that_has_moved_is_read_as_its_new_device_is_best():
    """Only a CPU gains from a short beginning."""
    model = new_model().to("meta")
    backend = Transformers(model, new_tokenizer(), batch_size=1)
    model.to_empty(device="cpu")
    texts = [f"{CONTEXT[:40]} {word} {CONTEXT}" for word in ("one", "another")]
    requests = [Request(text, [{"role": "user", "content": text}], 1) for text in texts]
    _, second = backend.replies(iter(requests))
    assert 0 < second.cached_tokens < second.prompt_tokens / 4


def test_questions_halve_when_memory_runs_out(caplog):
    model = new_model().double()
    requests = questions_on(CONTEXT, 16)
    expected = in_full(model, new_tokenizer(), requests)

    def run_out(module, arguments, keywords):
        kept = keywords.get("logits_to_keep")
        if torch.is_tensor(kept) and len(kept) > 4:
            raise torch.cuda.OutOfMemoryError()

    model.register_forward_pre_hook(run_out, with_kwargs=True)
    assert predictions(Transformers(model, new_tokenizer()), requests) == expected
    assert caplog.text.count("halved") == 2


def test_the_flag_turns_it_off(cli, tmp_path):
    model = save_text_model(tmp_path / "model")
    settings = {"samples": 4, "questions": 4, "max_new_tokens": 4, "tokenizer": model}
    longneedle.build("ruler", "niah_multikey_2_500", out=tmp_path / "data", **settings)
    command = ["run", tmp_path / "data", "*", "--model", model, "--out"]
    assert " 0 of them cached" not in cli(*command, tmp_path / "on").out
    assert " 0 of them cached" in cli(*command, tmp_path / "off", "--no-prefix-cache").out


def page(number):
    torch.manual_seed(number)
    pixels = torch.randint(256, (56, 56, 3), dtype=torch.uint8).numpy()
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "png")
    return {"type": "image", "image": file.getvalue()}


def with_pages(name, numbers, preamble="Read these."):
    texts = [{"type": "text", "text": text} for text in (preamble, f"{name}, which one is it?")]
    parts = [texts[0], *map(page, numbers), texts[1]]
    return Request(name, [{"role": "user", "content": parts}], 4)


@pytest.mark.parametrize(
    "family",
    sorted(families.FAMILIES_THAT_REUSE_SOME_PAGES | families.FAMILIES_THAT_REUSE_ALL_PAGES),
)
def test_pages_are_read_once(family):
    model, processor = vision_model_and_processor(family)
    requests = [
        with_pages("first", [1, 2, 3]),
        with_pages("same pages", [1, 2, 3]),
        with_pages("another last page", [1, 2, 4]),
        with_pages("fewer pages", [1, 2]),
        with_pages("another first page", [5, 2]),
        with_pages("another preamble", [5, 2], "Look at these."),
        *questions_on(CONTEXT, 2),
    ]
    replies = list(Transformers(model, processor, batch_size=1).replies(iter(requests)))
    expected = in_full(model, processor, requests)
    assert by_id(replies) == expected and len(set(expected.values())) > 4
    reusing = {"same pages", "context/1"}
    if family in families.FAMILIES_THAT_REUSE_SOME_PAGES:
        reusing |= {"another last page", "fewer pages"}
    assert {reply.id for reply in replies if reply.cached_tokens} == reusing
