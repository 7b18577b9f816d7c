"""Tokenizers that come as a table of byte ranks: `tekken.json` and `tiktoken.model`."""

import base64
import json
from collections.abc import Sequence
from typing import Any

from longneedle.text.anchors import KIMI_SPLIT, LLAMA_3_SPLIT, O200K_SPLIT

RANK_FILES = ("tekken.json", "tiktoken.model")
# A `tiktoken.model` does not hold its split pattern, so its family is known by its size.
_SPLITS = {163_584: KIMI_SPLIT, 128_000: LLAMA_3_SPLIT, 200_000: O200K_SPLIT}


def is_rank_file(text: str) -> bool:
    return text.startswith(("IQ== ", "AA== ", "wA== ")) or '"token_bytes"' in text[:5000]


def rank_encoding(text: str, special_tokens: Sequence[str]) -> tuple[Any, str]:
    """A tiktoken encoding, and its split pattern."""
    import tiktoken

    if text.lstrip().startswith("{"):
        tekken = json.loads(text)
        config = tekken["config"]
        size = config["default_vocab_size"] - config["default_num_special_tokens"]
        tokens, split = (
            [entry["token_bytes"] for entry in tekken["vocab"][:size]],
            config["pattern"],
        )
        own = [entry["token_str"] for entry in tekken.get("special_tokens") or []]
        special_tokens = [*special_tokens, *own]
    else:
        tokens = text.split()[::2]
        if not (split := _SPLITS.get(len(tokens))):
            raise ValueError("it is not Kimi's, Llama 3's or Llama 4's, so its pattern is unknown")
    ranks = {base64.b64decode(token): rank for rank, token in enumerate(tokens)}
    specials = {name: n for n, name in enumerate(dict.fromkeys(special_tokens), len(ranks))}
    return tiktoken.Encoding(
        "ranks", pat_str=split, mergeable_ranks=ranks, special_tokens=specials
    ), split
