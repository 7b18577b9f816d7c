"""Which prompts go into a batch together."""

from longneedle.models.checkpoint.prompts import Prompt, common_length

DEFAULT_ROWS = 16
# Unless the user names a size, a batch holds at most this many tokens. A CPU's limit is the lower,
# since its system may end a process that runs out of memory, with no error to catch.
_DEFAULT_TOKENS_ON_A_CPU = 2**14
_DEFAULT_TOKENS_ON_A_GPU = 2**17
_MOST_LENGTH_RATIO = 1.5  # Between a row and the first of its batch.
_BATCHES_WAITING = 2
_ALIKE = 0.25  # Two prompts begin alike if they share this much of the shorter one.


class Batches:
    """Holds prompts until there are enough to choose a batch of like lengths from."""

    def __init__(self, batch_size: int | None, on_cpu: bool) -> None:
        self.waiting: list[Prompt] = []
        self._most_rows = batch_size or DEFAULT_ROWS
        self._most_tokens = float("inf")
        if batch_size is None:
            self._most_tokens = _DEFAULT_TOKENS_ON_A_CPU if on_cpu else _DEFAULT_TOKENS_ON_A_GPU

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
            if len(batch) >= min(map(self.rows_that_fit, [*batch, prompt])):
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
        rows = min(self._most_rows, self._most_tokens / _tokens_needed(prompt))
        return max(int(rows), 1)


def _tokens_needed(prompt: Prompt) -> int:
    return prompt.size + prompt.room
