"""An order of asking in which rows that begin alike are neighbours. It holds no prompt's text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from longneedle.core.sampler import Indices
from longneedle.models.base import Request
from longneedle.running.beginnings import CHECKPOINTS, Beginning, beginning_of

# Stored rows come sample by sample, so any run of them is a fair sample. They are sorted within as
# many such rounds as cost at most this much more reading than one sort of all.
_MOST_EXTRA_READING = 1.02
_NUMBERS_OF_ROUNDS = (32, 16, 8, 4, 2)
# A row waits for an earlier one only if they share this much of its prompt.
_WORTH_WAITING = 0.1
# It waits for the first row that has this much of the shared text, which keeps waits few.
_MOST_OF_THE_SHARED = 0.9


class Planned(NamedTuple):
    """A row's place in the order."""

    id: str
    shared: float = 0.0  # The share of its prompt that the row before it has too.
    leader: str = ""  # The row that first brings that text to the model.


@dataclass
class _Context:
    beginning: Beginning
    question_sizes: dict[str, int] = field(default_factory=dict)  # In bytes, by the row's id.

    @property
    def first_id(self) -> str:
        return next(iter(self.question_sizes))

    def planned(self, shared_bytes: int, leader: str) -> Iterator[Planned]:
        """Its first row shares `shared_bytes` with `leader`. The others share the whole context."""
        for row_id, question_size in self.question_sizes.items():
            shared = shared_bytes / max(self.beginning.size + question_size, 1)
            yield Planned(row_id, shared, leader if shared >= _WORTH_WAITING else "")
            shared_bytes = self.beginning.size
            leader = self.first_id


def order_of_asking(requests: Iterable[Request]) -> list[Planned]:
    """Rows on one context always follow each other. Rows that share nothing keep their order."""
    contexts = _contexts(requests)
    if not contexts:
        return []
    tree = _Tree([context.beginning for context in contexts])
    order = tree.fairest_order()
    plan: list[Planned] = []
    # For each checkpoint, the context that first had the text which the last one has up to there.
    first_readers = np.zeros(tree.height, np.int64)
    for index, checkpoints in zip(order, tree.shared_checkpoints(order), strict=True):
        shared_bytes = int(tree.bytes_up_to(checkpoints, index))
        most = np.searchsorted(CHECKPOINTS, _MOST_OF_THE_SHARED * shared_bytes)
        leader = contexts[first_readers[most]]
        plan += contexts[index].planned(shared_bytes, leader.first_id)
        first_readers[checkpoints:] = index
    return plan


def _contexts(requests: Iterable[Request]) -> list[_Context]:
    contexts: dict[str, _Context] = {}
    for request in requests:
        if request.context_id not in contexts:
            contexts[request.context_id] = _Context(beginning_of(request))
        contexts[request.context_id].question_sizes[request.id] = len(request.question.encode())
    return list(contexts.values())


class _Tree:
    """The prefix tree of the contexts. Walking it depth first reads each of its texts once.

    Each branch is numbered by the first context in it, and branches are walked in that order. A
    grid is stored from its shortest length up, so the walk still meets the window from below.
    """

    def __init__(self, beginnings: Sequence[Beginning]) -> None:
        self.height = max(len(beginning.checksums) for beginning in beginnings)
        self._sizes = np.array([beginning.size for beginning in beginnings])
        self._branches = np.empty((len(beginnings), self.height), np.uint32)
        for path, (checksums, _) in zip(self._branches, beginnings, strict=True):
            path[: len(checksums)] = checksums
            path[len(checksums) :] = checksums[-1]
        for level in self._branches.T:
            _, firsts, branch_of_each = np.unique(level, return_index=True, return_inverse=True)
            level[:] = firsts[branch_of_each]

    def fairest_order(self) -> Indices:
        best = self._walk(rounds=1)
        most_reading = _MOST_EXTRA_READING * self._bytes_to_read(best)
        for rounds in _NUMBERS_OF_ROUNDS:
            order = self._walk(rounds)
            if self._bytes_to_read(order) <= most_reading:
                return order
        return best

    def shared_checkpoints(self, order: Indices) -> Indices:
        """For each context in `order`, how many checkpoints it shares with the one before."""
        paths = self._branches[order]
        shared = np.logical_and.accumulate(paths[1:] == paths[:-1], axis=1).sum(axis=1)
        return np.concatenate([[0], shared])

    def bytes_up_to(self, checkpoints: Indices, contexts: Indices) -> NDArray[np.int64]:
        positions = np.where(checkpoints > 0, CHECKPOINTS[checkpoints - 1], 0)
        return np.minimum(positions, self._sizes[contexts])

    def _walk(self, rounds: int) -> Indices:
        count = len(self._sizes)
        round_of_each = np.arange(count) * rounds // count
        return np.lexsort([*self._branches.T[::-1], round_of_each])

    def _bytes_to_read(self, order: Indices) -> int:
        shared = self.bytes_up_to(self.shared_checkpoints(order), order)
        return int(self._sizes.sum() - shared.sum())
