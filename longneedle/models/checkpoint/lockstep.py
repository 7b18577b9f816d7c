"""Greedy decoding of several prompts in step with each other.

Reading a long prompt keeps a device busy by itself, so each is read alone, with no padding. Writing
one token does not, so the caches are then joined. A row leaves the batch as soon as it has ended.
"""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from longneedle.models.checkpoint.decoding import Decoding
from longneedle.models.checkpoint.forward import best_tokens
from longneedle.models.checkpoint.generating import Generation
from longneedle.models.checkpoint.prefix_cache import PrefixCache
from longneedle.models.checkpoint.prompts import Prompt


class Lockstep:
    def __init__(self, model: Any, decoding: Decoding, prefix_cache: PrefixCache) -> None:
        import torch

        self._torch = torch
        self._model = model
        self._decoding = decoding
        self._prefix_cache = prefix_cache

    def generate(self, prompts: Sequence[Prompt]) -> Iterator[Generation]:
        """Yield each row as it ends."""
        rows = []
        caches = []
        for prompt in prompts:
            row, cache = self._read(prompt)
            if row.is_done(self._decoding):
                yield row
            else:
                rows.append(row)
                caches.append(cache)
        if not rows:
            return
        cache, mask = self._joined(caches, [row.prompt.size for row in rows])
        while rows:
            mask = self._write_a_token(rows, cache, mask)
            ended = [row for row in rows if row.is_done(self._decoding)]
            yield from ended
            if ended:
                kept = [index for index, row in enumerate(rows) if row not in ended]
                rows = [rows[index] for index in kept]
                cache.batch_select_indices(kept)
                mask = mask[kept]

    def _read(self, prompt: Prompt) -> tuple[Generation, Any]:
        began = time.monotonic()
        cache, cached_tokens = self._prefix_cache.take(prompt, prompt.size - 1)
        first_token = self._prefix_cache.read(prompt, cache, cached_tokens, prompt.size)
        assert first_token is not None, "at least the last token is read"
        self._prefix_cache.keep(prompt, cache)
        return Generation(prompt, [first_token], time.monotonic() - began, cached_tokens), cache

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
                layer.hold(None, None)
            layers[0].hold(keys, values)
        mask = torch.tensor([[0] * (longest - size) + [1] * size for size in sizes])
        return joined, mask

    def _write_a_token(self, rows: list[Generation], cache: Any, mask: Any) -> Any:
        """Add a token to each row, and give the longer mask."""
        began = time.monotonic()
        last_tokens = self._torch.tensor([[row.tokens[-1]] for row in rows])
        positions = mask.sum(dim=1, keepdim=True)
        mask = self._torch.nn.functional.pad(mask, (0, 1), value=1)
        next_tokens = best_tokens(self._model, last_tokens, positions, mask, cache)[:, -1].tolist()
        share = (time.monotonic() - began) / len(rows)
        for row, token in zip(rows, next_tokens, strict=True):
            row.tokens.append(token)
            row.seconds += share
        return mask
