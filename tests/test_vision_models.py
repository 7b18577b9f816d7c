"""A tiny random vision-language model, from a folder and as objects."""

import io
import json

import pytest
from helpers import stored_rows
from PIL import Image
from tiny_models import save_text_model, save_vision_model, transformers

import longneedle
from longneedle import LongneedleError
from longneedle.models import Transformers

CONFIG = "retrieval_500"
ROOM = 6
SETTINGS = {"max_new_tokens": ROOM, "page_width": 256, "page_height": 256}


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return save_vision_model(tmp_path_factory.mktemp("vision"))


@pytest.fixture(scope="module")
def loaded(checkpoint):
    model = transformers.AutoModelForImageTextToText.from_pretrained(checkpoint)
    return model, transformers.AutoProcessor.from_pretrained(checkpoint)


def plain_loop(loaded, parts, **options):
    model, processor = loaded
    chat = [{"role": "user", "content": parts}]
    text = processor.apply_chat_template(chat, add_generation_prompt=True)
    images = [part["image"] for part in parts if "image" in part]
    inputs = processor(text=text, images=images or None, return_tensors="pt", **options)
    output = model.generate(**inputs, max_new_tokens=ROOM, do_sample=False)
    size = inputs["input_ids"].shape[1]
    return processor.decode(output[0, size:], skip_special_tokens=True), size


def parts_of(row):
    pages = [Image.open(io.BytesIO(image["bytes"])) for image in row["images"]]
    return [
        {"type": "text", "text": row["preamble"]},
        *({"type": "image", "image": page} for page in pages),
        {"type": "text", "text": row["question"]},
    ]


def replies_of(folder):
    lines = (folder / "run/replies.jsonl").read_text().splitlines()
    replies = {reply["id"]: reply for reply in map(json.loads, lines)}
    rows = [row for row in stored_rows(folder / "dataset", CONFIG) if row["id"] in replies]
    return rows, [(replies[r["id"]]["prediction"], replies[r["id"]]["prompt_tokens"]) for r in rows]


@pytest.fixture
def evaluate(cli, checkpoint, tmp_path):
    def call(*flags):
        settings = [f"{name}={value}" for name, value in SETTINGS.items()]
        common = ["--samples", 1, "--limit", 3, "--model", checkpoint, "--out", tmp_path]
        return cli("eval", "vtcbench", CONFIG, *common, *flags, "--set", *settings)

    return call


@pytest.mark.parametrize("tiles", [True, False])
def test_eval_ends_in_a_report_with_the_replies_of_a_plain_loop(evaluate, loaded, tmp_path, tiles):
    done = evaluate("--processor-option", f"do_image_splitting={tiles}")
    assert done.code == 0 and (tmp_path / "report.html").exists()
    rows, replies = replies_of(tmp_path)
    assert replies == [plain_loop(loaded, parts_of(row), do_image_splitting=tiles) for row in rows]
    assert len(set(replies)) > 1
    for row, (_, size) in zip(rows, replies, strict=True):
        texts = [part for part in parts_of(row) if "text" in part]
        # The marks of two pages that follow each other can share a token.
        pages_tokens = size - plain_loop(loaded, texts)[1]
        assert row["visual_tokens"] == pytest.approx(pages_tokens, abs=row["n_pages"])


def test_text_only_sends_the_whole_text(evaluate, loaded, tmp_path):
    assert evaluate("--text-only").code == 0
    rows, replies = replies_of(tmp_path)
    texts = [[{"type": "text", "text": row["messages"][0]["content"]}] for row in rows]
    assert replies == [plain_loop(loaded, parts) for parts in texts]
    assert [size for _, size in replies] == [row["n_tokens"] for row in rows]


def test_objects_reply_as_the_folder_does(checkpoint, loaded, tmp_path):
    rows = longneedle.generate("vtcbench", CONFIG, samples=1, **SETTINGS)

    def replies(model):
        return list(longneedle.run(rows, model=model, limit=2).to_pandas().prediction)

    model, processor = loaded
    assert replies(Transformers(model, processor)) == replies(model) == replies(checkpoint)
    with pytest.raises(LongneedleError, match="unlike a processor"):
        replies(Transformers(model, processor.tokenizer))
    with pytest.raises(LongneedleError, match="text_only"):
        replies(save_text_model(tmp_path))
    with pytest.raises(LongneedleError, match="Nearest: do_image_splitting"):
        Transformers(model, processor, processor_options={"do_image_spliting": False})


def test_visual_tokens_takes_a_number_a_rule_or_a_model(checkpoint, tmp_path):
    def first_row(**settings):
        return longneedle.generate("vtcbench", CONFIG, samples=1, **settings)[0]

    assert first_row(visual_tokens="1k")["visual_tokens"] == 1000
    whole = first_row(visual_tokens=checkpoint, visual_token_options='{"do_image_splitting":false}')
    assert whole["visual_tokens"] == 4 + 3  # Three marks stand around the page's own tokens.
    fitted = first_row(visual_tokens=checkpoint, compression_ratio=4)
    assert fitted["compression_ratio"] == pytest.approx(4, rel=0.2)
    with pytest.raises(LongneedleError, match="Nearest: qwen3-vl"):
        first_row(visual_tokens="qwen3vl")
    with pytest.raises(LongneedleError, match="no image processor"):
        first_row(visual_tokens=save_text_model(tmp_path))
