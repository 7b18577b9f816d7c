"""New tokens for one prompt, through the model's own `generate`."""

import contextlib
import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from longneedle.models.checkpoint.decoding import Decoding
from longneedle.models.checkpoint.forward import cache_argument
from longneedle.models.checkpoint.prefix_cache import PrefixCache
from longneedle.models.checkpoint.prompts import Prompt


@dataclass(eq=False)
class Generation:
    prompt: Prompt
    tokens: list[int] = field(default_factory=list)
    seconds: float = 0.0  # In a batch, this is the row's share of the time.
    cached_tokens: int = 0

    def is_done(self, decoding: Decoding) -> bool:
        return len(self.tokens) >= self.prompt.room or decoding.has_ended(self.tokens)


def generate_alone(
    model: Any, decoding: Decoding, prompt: Prompt, prefix_cache: PrefixCache
) -> Generation:
    import torch
    from transformers import BatchFeature, StoppingCriteriaList

    began = time.monotonic()
    # The output begins with the prompt or, from an encoder-decoder model, with a start token.
    first_new = 1 if model.config.is_encoder_decoder else prompt.size

    def have_ended(sequences: Any, scores: Any, **_: Any) -> Any:
        ended = [decoding.has_ended(tokens) for tokens in sequences[:, first_new:].tolist()]
        return torch.tensor(ended, device=sequences.device)

    criteria = StoppingCriteriaList([have_ended] if decoding.choices.stop else [])
    start = prefix_cache.start(prompt)
    # Only floating-point inputs, such as pixels, are cast.
    inputs = dict(BatchFeature(dict(start.inputs)).to(device=model.device, dtype=model.dtype))
    if start.cache is not None:
        inputs[cache_argument(model)] = start.cache
    with torch.no_grad(), _seeded(decoding, prompt.request.id):
        output = model.generate(**inputs, max_new_tokens=prompt.room, stopping_criteria=criteria)
    if start.cache is not None:
        prefix_cache.keep(prompt, start.cache)
    tokens = output[0, first_new:].tolist()
    return Generation(prompt, tokens, time.monotonic() - began, start.cached_tokens)


@contextlib.contextmanager
def _seeded(decoding: Decoding, row_id: str) -> Iterator[None]:
    """A sampled reply depends on the seed and its row, and not on the rows before it."""
    import torch

    if not decoding.is_sampling:
        yield
        return
    with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        torch.manual_seed(zlib.crc32(f"{decoding.choices.seed}/{row_id}".encode()))
        yield
