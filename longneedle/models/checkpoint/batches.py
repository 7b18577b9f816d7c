"""Which prompts go into a batch together."""

import math
from typing import Any

from longneedle.models.checkpoint.prompts import Prompt, common_length

DEFAULT_ROWS = 16
# Unless the user names a size, a batch holds at most this many tokens. A CPU's limit is the lower,
# since its system may end a process that runs out of memory, with no error to catch.
_DEFAULT_TOKENS_ON_A_CPU = 2**14
_DEFAULT_TOKENS_ON_A_GPU = 2**17
_CACHE_BYTES_ALWAYS_ALLOWED = 2 << 30  # A small model's batch may hold as many tokens as fill this.
_MOST_LENGTH_RATIO = 1.5  # Between a row and the first of its batch.
_BATCHES_WAITING = 2
_ALIKE = 0.25  # Two prompts begin alike if they share this much of the shorter one.


class Batches:
    """Holds prompts until there are enough to choose a batch of like lengths from."""

    def __init__(self, batch_size: int | None, model: Any) -> None:
        self.waiting: list[Prompt] = []
        self._most_rows = batch_size or DEFAULT_ROWS
        self._model = model
        # None leaves the limit to the device that the model is on when a batch is made.
        self._most_tokens: float | None = math.inf if batch_size else None

    def is_ready(self) -> bool:
        if not self.waiting:
            return False
        rows = self.rows_that_fit(self.waiting[0])
        return rows == 1 or len(self.waiting) >= _BATCHES_WAITING * rows

    def take(self) -> list[Prompt]:
        """The prompt that has waited longest, and the next ones of a like length.

        Prompts that begin alike stay in their order, since each is read on from the one before.
        """
        batch = self.waiting[:1]
        for prompt in self.waiting[1:]:
            longest = max([*batch, prompt], key=_tokens_needed)
            if len(batch) >= self.rows_that_fit(longest):
                break
            sizes = (batch[0].size, prompt.size)
            if max(sizes) <= _MOST_LENGTH_RATIO * min(sizes):
                batch.append(prompt)
            elif common_length([batch[-1], prompt]) >= _ALIKE * min(sizes):
                break
        self.waiting = [prompt for prompt in self.waiting if prompt not in batch]
        return batch

    def halve(self, batch: list[Prompt], unfinished: list[Prompt]) -> None:
        """Memory ran out on `batch`, so later batches hold half its tokens."""
        self._most_tokens = len(batch) // 2 * max(map(_tokens_needed, batch))
        self.waiting = unfinished + self.waiting

    def rows_that_fit(self, prompt: Prompt) -> int:
        most_tokens = self._most_tokens or _default_tokens(self._model)
        rows = min(self._most_rows, most_tokens / _tokens_needed(prompt))
        return max(int(rows), 1)


def _default_tokens(model: Any) -> int:
    if model.device.type != "cpu":
        return _DEFAULT_TOKENS_ON_A_GPU
    config = model.config.get_text_config()
    if not (getattr(config, "head_dim", None) and getattr(config, "num_key_value_heads", None)):
        return _DEFAULT_TOKENS_ON_A_CPU
    keys_a_token = config.num_hidden_layers * config.num_key_value_heads * config.head_dim
    bytes_a_token = 2 * keys_a_token * model.dtype.itemsize  # There are as many values as keys.
    return max(_DEFAULT_TOKENS_ON_A_CPU, _CACHE_BYTES_ALWAYS_ALLOWED // bytes_a_token)


def _tokens_needed(prompt: Prompt) -> int:
    return prompt.size + prompt.room
