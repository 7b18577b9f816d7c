"""Greedy decoding of several questions on one context, which memory holds only once.

All the questions and replies follow the context in a single sequence. A mask lets each token see
the context and its own row, and each has the position that it would have alone.
"""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from longneedle.models.checkpoint.attention import attending_with, masked
from longneedle.models.checkpoint.decoding import Decoding
from longneedle.models.checkpoint.forward import best_tokens
from longneedle.models.checkpoint.generating import Generation
from longneedle.models.checkpoint.prefix_cache import PrefixCache
from longneedle.models.checkpoint.prompts import Prompt, common_length

_CONTEXT = -1  # The owner of a token that every row sees.
_QUESTION_TOKENS_A_PASS = 256  # The mask has a line as long as the context for each.


def takes_any_mask(model: Any) -> bool:
    return model.config.get_text_config()._attn_implementation in ("sdpa", "eager")


class OneContext:
    def __init__(
        self, model: Any, decoding: Decoding, prefix_cache: PrefixCache, prompts: Sequence[Prompt]
    ) -> None:
        import torch

        self._torch = torch
        self._model = model
        self._decoding = decoding
        self._prefix_cache = prefix_cache
        self._shared = min(common_length(prompts), min(prompt.size for prompt in prompts) - 1)
        self._rows = [Generation(prompt, cached_tokens=self._shared) for prompt in prompts]
        self._cache: Any = None
        self._owners = torch.full([self._shared], _CONTEXT)  # The row of each token in the cache.

    def generate(self) -> Iterator[Generation]:
        """Yield each row as it ends."""
        self._read_context()
        self._read_questions()
        unfinished = self._rows
        while unfinished:
            ended = [row for row in unfinished if row.is_done(self._decoding)]
            yield from ended
            unfinished = [row for row in unfinished if row not in ended]
            if unfinished:
                self._feed({row: row.tokens[-1:] for row in unfinished})
        # The first row's question comes right after the context, so the cache begins as its prompt.
        self._prefix_cache.keep(self._rows[0].prompt, self._cache)

    def _read_context(self) -> None:
        began = time.monotonic()
        first = self._rows[0]
        self._cache, first.cached_tokens = self._prefix_cache.take(first.prompt, self._shared)
        self._prefix_cache.read(first.prompt, self._cache, first.cached_tokens, self._shared)
        first.seconds += time.monotonic() - began

    def _read_questions(self) -> None:
        longest_question = max(row.prompt.size for row in self._rows) - self._shared
        rows_a_piece = max(_QUESTION_TOKENS_A_PASS // longest_question, 1)
        for first in range(0, len(self._rows), rows_a_piece):
            piece = self._rows[first : first + rows_a_piece]
            self._feed({row: row.prompt.tokens[0, self._shared :].tolist() for row in piece})

    def _feed(self, new_tokens: dict[Generation, list[int]]) -> None:
        """Read these tokens of each row, and add its next one."""
        torch = self._torch
        began = time.monotonic()
        tokens: list[int] = []
        positions: list[int] = []
        owners: list[int] = []
        ends = []
        for row, own in new_tokens.items():
            length = row.prompt.size + len(row.tokens)
            tokens += own
            positions += range(length - len(own), length)
            owners += [self._rows.index(row)] * len(own)
            ends.append(len(tokens) - 1)
        self._owners = torch.cat([self._owners, torch.tensor(owners)])
        mask = self._mask_of_last(len(tokens))
        kept = torch.tensor(ends, device=self._model.device)
        inputs = (torch.tensor([tokens]), torch.tensor([positions]), mask, self._cache)
        with attending_with(masked, self._model):
            next_tokens = best_tokens(self._model, *inputs, logits_to_keep=kept)[0].tolist()
        share = (time.monotonic() - began) / len(new_tokens)
        for row, token in zip(new_tokens, next_tokens, strict=True):
            row.tokens.append(token)
            row.seconds += share

    def _mask_of_last(self, count: int) -> Any:
        """It is added to the attention's scores, so it is 0 where a token may look."""
        torch = self._torch
        owners = self._owners.to(self._model.device)
        is_visible = (owners == _CONTEXT) | (owners == owners[-count:, None])
        is_visible = is_visible.tril(diagonal=len(owners) - count)
        dtype = self._model.dtype
        mask = torch.zeros_like(is_visible, dtype=dtype)
        return mask.masked_fill_(~is_visible, torch.finfo(dtype).min)[None, None]
