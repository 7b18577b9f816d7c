"""New tokens for one prompt, through the model's own `generate`."""

import contextlib
import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from longneedle.models.checkpoint.decoding import Decoding
from longneedle.models.checkpoint.prompts import Prompt


@dataclass(eq=False)
class Generation:
    prompt: Prompt
    tokens: list[int] = field(default_factory=list)
    seconds: float = 0.0  # In a batch, this is the row's share of the time.


def generate_alone(model: Any, decoding: Decoding, prompt: Prompt) -> Generation:
    import torch
    from transformers import BatchFeature, StoppingCriteriaList

    began = time.monotonic()
    # The output begins with the prompt or, from an encoder-decoder model, with a start token.
    first_new = 1 if model.config.is_encoder_decoder else prompt.size

    def have_ended(sequences: Any, scores: Any, **_: Any) -> Any:
        ended = [decoding.has_ended(tokens) for tokens in sequences[:, first_new:].tolist()]
        return torch.tensor(ended, device=sequences.device)

    criteria = StoppingCriteriaList([have_ended] if decoding.choices.stop else [])
    # Only floating-point inputs, such as pixels, are cast.
    inputs = BatchFeature(dict(prompt.inputs)).to(device=model.device, dtype=model.dtype)
    with torch.no_grad(), _seeded(decoding, prompt.request.id):
        output = model.generate(**inputs, max_new_tokens=prompt.room, stopping_criteria=criteria)
    return Generation(prompt, output[0, first_new:].tolist(), time.monotonic() - began)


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
