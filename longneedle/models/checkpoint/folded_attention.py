"""Attention for a few tokens on a long cache, under a mask of our own.

Given a mask, `transformers` copies the keys and values for each query head that shares them. Here
those heads' queries are stacked instead, which gives the same result and copies nothing long.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

_NAME = "longneedle_folded"


@contextlib.contextmanager
def folded_attention(model: Any) -> Iterator[None]:
    """It takes the place of sdpa only. A model that needs eager attention keeps its own."""
    from transformers import AttentionInterface

    config = model.config.get_text_config()
    if config._attn_implementation != "sdpa":
        yield
        return
    AttentionInterface.register(_NAME, _attend)
    config._attn_implementation = _NAME
    try:
        yield
    finally:
        config._attn_implementation = "sdpa"


def _attend(
    module: Any,
    query: Any,
    key: Any,
    value: Any,
    attention_mask: Any,
    scaling: float | None = None,
    **_: Any,
) -> tuple[Any, None]:
    import torch

    rows, heads, tokens, size = query.shape
    sharing = heads // key.shape[1]
    stacked = query.reshape(rows, key.shape[1], sharing * tokens, size)
    mask = attention_mask.repeat(1, 1, sharing, 1)
    output = torch.nn.functional.scaled_dot_product_attention(
        stacked, key, value, attn_mask=mask, scale=scaling
    )
    return output.reshape(rows, heads, tokens, -1).transpose(1, 2).contiguous(), None
