"""How many visual tokens a model makes of a page: by its family's rule, or by its processor."""

import json
import math
import os
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

from longneedle.core.errors import LongneedleError, brief, require, unknown
from longneedle.core.names import HUB_ID


class PageCounting(NamedTuple):
    """A way to count: a rule's name or a model's, and the options of that model's processor."""

    name: str
    processor_options: Mapping[str, Any]

    @property
    def is_rule(self) -> bool:
        return self.name in _RULES

    def tokens(self, width: int, height: int) -> int:
        if self.is_rule:
            return _RULES[self.name](width, height)
        return _by_processor(self.name, json.dumps(self.processor_options), width, height)


def check_processor_options(processor: Any, options: Mapping[str, Any]) -> None:
    """A processor ignores an option that it does not know, so a slip would go unseen."""
    image_processor = getattr(processor, "image_processor", processor)
    declared = getattr(getattr(image_processor, "valid_kwargs", None), "__annotations__", {})
    known = sorted(name for name in {*vars(image_processor), *declared} if name[0] != "_")
    for name in options:
        if name not in known:
            raise unknown("processor option", name, known)


@cache
def _processor(name: str) -> Any:
    """A dataset's manifest may give the name, so a model's own code is never run."""
    model = name
    revision = None
    if not os.path.isdir(name):
        model, _, revision = name.partition("@")
        if not HUB_ID.fullmatch(model):
            hint = "It also takes a number, or a model's Hub id or folder."
            raise unknown("rule for visual_tokens", name, _RULES, hint)
    library = require("transformers", "transformers")
    try:
        processor = library.AutoProcessor.from_pretrained(
            model, revision=revision or None, trust_remote_code=False
        )
    except Exception as error:  # The errors of `transformers` and the Hub share no base class.
        raise LongneedleError(
            f"Cannot load the processor of {name} for visual_tokens: {brief(error)}. Check the "
            "name, or give a page's tokens as a number."
        ) from None
    if not hasattr(processor, "image_processor"):
        raise LongneedleError(
            f"{name} has no image processor. Set visual_tokens to a vision-language model."
        )
    return processor


@cache
def _by_processor(name: str, options_json: str, width: int, height: int) -> int:
    """All that a page adds to a prompt, with the marks around its tiles."""
    processor = _processor(name)
    options = json.loads(options_json)
    check_processor_options(processor, options)
    page = require("PIL.Image", "render").new("RGB", (width, height), "white")

    def prompt(*parts: dict[str, str]) -> list[str]:
        chat = [{"role": "user", "content": [*parts, {"type": "text", "text": "?"}]}]
        return [processor.apply_chat_template(chat, tokenize=False)]

    try:
        with_page = processor(text=prompt({"type": "image"}), images=[[page]], **options)
        without_page = processor(text=prompt())
    except Exception as error:  # Each processor has errors of its own.
        raise LongneedleError(
            f"The processor of {name} refuses a page of {width} by {height} px: {brief(error)}. "
            "Check its options, or give a page's tokens as a number."
        ) from None
    return max(len(with_page["input_ids"][0]) - len(without_page["input_ids"][0]), 1)


def _qwen(patch: int) -> Callable[[int, int], int]:
    """One token a patch. The processor resizes tiny and huge pages first, which this ignores."""
    return lambda width, height: max(round(width / patch), 1) * max(round(height / patch), 1)


def _internvl(width: int, height: int) -> int:
    """Up to 12 tiles of 448 px in the nearest aspect ratio, and a thumbnail; 256 tokens each."""
    grids = [(across, down) for across in range(1, 13) for down in range(1, 12 // across + 1)]
    tiles = 1
    nearest = math.inf
    for across, down in sorted(grids, key=math.prod):
        distance = abs(width / height - across / down)
        # Of two grids of one shape, the larger is taken if the page fills over half of it.
        fills_half = 2 * width * height > 448**2 * across * down
        if distance < nearest or (distance == nearest and fills_half):
            tiles = across * down
            nearest = distance
    if tiles > 1:
        tiles += 1  # This is the thumbnail.
    return 256 * tiles


def _gpt5(width: int, height: int) -> int:
    """Shrunk to fit 2,048 px and to 768 px on its short side, then cut into tiles of 512 px."""
    scale = min(1.0, 2048 / max(width, height), 768 / min(width, height))
    across = math.ceil(round(width * scale) / 512)
    down = math.ceil(round(height * scale) / 512)
    base_tokens = 70
    tile_tokens = 140
    return base_tokens + tile_tokens * across * down


_RULES = {"qwen2.5-vl": _qwen(28), "qwen3-vl": _qwen(32), "internvl3.5": _internvl, "gpt-5": _gpt5}
