"""Greedy decoding of several prompts in step with each other.

Reading a long prompt keeps a device busy by itself, so each is read alone, with no padding. Writing
one token does not, so the caches are then joined. A row leaves the batch as soon as it has ended.
"""

import inspect
import time
from collections.abc import Iterator, Sequence
from typing import Any

from longneedle.models.checkpoint.decoding import Decoding
from longneedle.models.checkpoint.generating import Generation
from longneedle.models.checkpoint.prompts import Prompt
from longneedle.models.checkpoint.window import rope_type, ropes_of

# A few families pass every check of their interface, and yet reply otherwise in a batch. So only
# those are batched for which a test shows the replies to be the same.
BATCHED_FAMILIES = frozenset(
    "apertus cohere cohere2 deepseek_v2 deepseek_v3 ernie4_5 exaone4 gemma gemma2 gemma3 "
    "gemma3_text glm glm4 glm4_moe gpt2 gpt_neox gpt_oss granite granitemoe idefics3 internvl "
    "llama llava minimax_m2 ministral ministral3 mistral mistral3 mixtral nemotron olmo olmo2 "
    "olmo3 olmoe opt phi phi3 qwen2 qwen2_5_vl qwen2_moe qwen3 qwen3_moe qwen3_vl seed_oss smollm3 "
    "smolvlm stablelm starcoder2".split()
)


def why_no_lockstep(model: Any, decoding: Decoding) -> str | None:
    """Why a batch might not give the replies of one row at a time, or None if it does."""
    if not decoding.is_plain_greedy:
        return "decoding is not plain greedy"
    is_built_in = type(model).__module__.startswith("transformers.")
    if not is_built_in or "logits_to_keep" not in inspect.signature(model.forward).parameters:
        return f"batches are not tested for a {type(model).__name__}"
    config = model.config.get_text_config()
    # A vision model's own text part is named after it, as qwen3_vl_text is.
    for family in (model.config.model_type, config.model_type.removesuffix("_text")):
        if family not in BATCHED_FAMILIES:
            return f"batches are not tested for {family} models"
    if any(rope_type(rope) in ("dynamic", "longrope") for rope in ropes_of(config)):
        return "the model's rope changes with the longest row of a batch"
    return None


def _cache_argument(model: Any) -> str:
    """Its name differs between the versions of `transformers`."""
    if "cache" in inspect.signature(model.forward).parameters:
        return "cache"
    return "past_key_values"


class Lockstep:
    def __init__(self, model: Any, decoding: Decoding) -> None:
        import torch

        self._torch = torch
        self._model = model
        self._decoding = decoding

    def generate(self, prompts: Sequence[Prompt]) -> Iterator[Generation]:
        """Yield each row as it ends."""
        rows = []
        caches = []
        for prompt in prompts:
            row, cache = self._read(prompt)
            if self._is_done(row):
                yield row
            else:
                rows.append(row)
                caches.append(cache)
        if not rows:
            return
        cache, mask = self._joined(caches, [row.prompt.size for row in rows])
        while rows:
            mask = self._write_a_token(rows, cache, mask)
            ended = list(filter(self._is_done, rows))
            yield from ended
            if ended:
                kept = [index for index, row in enumerate(rows) if row not in ended]
                rows = [rows[index] for index in kept]
                cache.batch_select_indices(kept)
                mask = mask[kept]

    def _is_done(self, row: Generation) -> bool:
        return len(row.tokens) >= row.prompt.room or self._decoding.has_ended(row.tokens)

    def _read(self, prompt: Prompt) -> tuple[Generation, Any]:
        from transformers import DynamicCache

        began = time.monotonic()
        cache = DynamicCache()  # With no config it keeps every position, in sliding layers too.
        tokens = prompt.inputs["input_ids"]
        positions = self._torch.arange(prompt.size).unsqueeze(0)
        first_token = self._next_tokens(tokens, positions, self._torch.ones_like(tokens), cache)
        return Generation(prompt, first_token, time.monotonic() - began), cache

    def _joined(self, caches: list[Any], sizes: list[int]) -> tuple[Any, Any]:
        """One cache and its attention mask, with each row padded on the left."""
        torch = self._torch
        longest = max(sizes)

        def stacked(states: list[Any]) -> Any:
            paddings = [(0, 0, longest - size, 0) for size in sizes]
            return torch.cat(list(map(torch.nn.functional.pad, states, paddings)))

        joined = caches[0]
        for layers in zip(*(cache.layers for cache in caches), strict=True):
            keys = stacked([layer.keys for layer in layers])
            values = stacked([layer.values for layer in layers])
            for layer in layers:  # Memory then never holds the whole cache twice.
                layer.keys = layer.values = None
            layers[0].keys = keys
            layers[0].values = values
        mask = torch.tensor([[0] * (longest - size) + [1] * size for size in sizes])
        return joined, mask

    def _write_a_token(self, rows: list[Generation], cache: Any, mask: Any) -> Any:
        """Add a token to each row, and give the longer mask."""
        began = time.monotonic()
        last_tokens = self._torch.tensor([[row.tokens[-1]] for row in rows])
        positions = mask.sum(dim=1, keepdim=True)
        mask = self._torch.nn.functional.pad(mask, (0, 1), value=1)
        next_tokens = self._next_tokens(last_tokens, positions, mask, cache)
        share = (time.monotonic() - began) / len(rows)
        for row, token in zip(rows, next_tokens, strict=True):
            row.tokens.append(token)
            row.seconds += share
        return mask

    def _next_tokens(self, tokens: Any, positions: Any, mask: Any, cache: Any) -> list[int]:
        device = self._model.device
        with self._torch.no_grad():
            output = self._model(
                input_ids=tokens.to(device),
                position_ids=positions.to(device),
                attention_mask=mask.to(device),
                use_cache=True,
                logits_to_keep=1,
                return_dict=True,
                **{_cache_argument(self._model): cache},
            )
        # `generate` compares scores as float32 too.
        return output.logits[:, -1].float().argmax(dim=-1).tolist()
