"""Single passes through a model, for reading a prompt on from a cache."""

import inspect
from typing import Any


def cache_argument(model: Any) -> str:
    """Its name differs between the versions of `transformers`."""
    if "cache" in inspect.signature(model.forward).parameters:
        return "cache"
    return "past_key_values"


def best_tokens(
    model: Any, tokens: Any, positions: Any, mask: Any, cache: Any, logits_to_keep: Any = 1
) -> Any:
    """Add `tokens` to the cache, and give the likeliest token after each kept one."""
    import torch

    device = model.device
    with torch.no_grad():
        output = model(
            input_ids=tokens.to(device),
            position_ids=positions.to(device),
            attention_mask=mask.to(device),
            use_cache=True,
            logits_to_keep=logits_to_keep,
            return_dict=True,
            **{cache_argument(model): cache},
        )
    # `generate` compares scores as float32 too.
    return output.logits.float().argmax(dim=-1)


def read(model: Any, tokens: Any, cache: Any, start: int, stop: int, piece: int) -> int | None:
    """Take a cache of one prompt from `start` tokens to `stop`, and give the next token."""
    import torch

    next_token = None
    for first in range(start, stop, piece):
        end = min(first + piece, stop)
        positions = torch.arange(first, end).unsqueeze(0)
        mask = torch.ones_like(tokens[:, :end])
        next_token = int(best_tokens(model, tokens[:, first:end], positions, mask, cache)[0, -1])
    return next_token
