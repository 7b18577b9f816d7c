"""Attention for tokens that follow a long cache.

There `transformers` builds a mask, and copies the keys and values for each query head that shares
them. These functions give the same result with no such copy, by stacking those heads' queries.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

Attention = Callable[..., tuple[Any, None]]


def has_sdpa(model: Any) -> bool:
    return model.config.get_text_config()._attn_implementation == "sdpa"


@contextlib.contextmanager
def attending_with(attention: Attention, model: Any) -> Iterator[None]:
    """It takes the place of sdpa only. A model that needs eager attention keeps its own."""
    from transformers import AttentionInterface

    if not has_sdpa(model):
        yield
        return
    name = f"longneedle_{attention.__name__}"
    AttentionInterface.register(name, attention)
    config = model.config.get_text_config()
    config._attn_implementation = name
    try:
        yield
    finally:
        config._attn_implementation = "sdpa"


def masked(
    module: Any,
    query: Any,
    key: Any,
    value: Any,
    attention_mask: Any,
    scaling: float | None = None,
    **_: Any,
) -> tuple[Any, None]:
    """Attention under a mask of the caller's, with a line for each token."""
    import torch

    sharing = query.shape[1] // key.shape[1]
    mask = attention_mask.repeat(1, 1, sharing, 1)
    output = torch.nn.functional.scaled_dot_product_attention(
        _stacked(query, key), key, value, attn_mask=mask, scale=scaling
    )
    return _as_output(output.reshape(*query.shape[:3], -1))


def causal_on_a_cpu(
    module: Any,
    query: Any,
    key: Any,
    value: Any,
    attention_mask: Any,
    scaling: float | None = None,
    **_: Any,
) -> tuple[Any, None]:
    """Causal attention with no mask. The cache and the new tokens are attended to apart."""
    import torch

    tokens = query.shape[2]
    cached = key.shape[2] - tokens
    if key.shape[-1] != value.shape[-1]:  # The kernel below takes heads of one size only.
        mask = torch.ones(1, 1, tokens, cached + tokens, dtype=torch.bool).tril(cached)
        return masked(module, query, key, value, mask, scaling)
    # This is the kernel behind sdpa. It also gives the logarithm of each softmax's denominator.
    kernel = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
    sharing = query.shape[1] // key.shape[1]
    new_keys = key[:, :, cached:].repeat_interleave(sharing, dim=1)
    new_values = value[:, :, cached:].repeat_interleave(sharing, dim=1)
    of_new, log_weight_of_new = kernel(query, new_keys, new_values, is_causal=True, scale=scaling)
    if not cached:
        return _as_output(of_new)
    of_cache, log_weight_of_cache = kernel(
        _stacked(query, key), key[:, :, :cached], value[:, :, :cached], scale=scaling
    )
    log_ratio = log_weight_of_cache.reshape(log_weight_of_new.shape) - log_weight_of_new
    share_of_cache = torch.sigmoid(log_ratio).unsqueeze(-1).to(query.dtype)
    return _as_output(torch.lerp(of_new, of_cache.reshape(query.shape), share_of_cache))


def _stacked(query: Any, key: Any) -> Any:
    rows, _, _, size = query.shape
    return query.reshape(rows, key.shape[1], -1, size)


def _as_output(by_head: Any) -> tuple[Any, None]:
    """`transformers` takes the tokens before the heads, and no attention weights."""
    return by_head.transpose(1, 2).contiguous(), None
