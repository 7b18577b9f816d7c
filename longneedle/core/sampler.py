"""Random draws that are the same on every machine and Python version."""

import hashlib
import random
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
Indices = NDArray[np.int64]


class Sampler:
    """A stream named by its key. Built on `Random.random`, the one method Python keeps stable."""

    def __init__(self, *key: str | int) -> None:
        digest = hashlib.sha256("\x1f".join(map(str, key)).encode()).digest()
        self.random = random.Random(int.from_bytes(digest[:16], "big")).random

    def below(self, stop: int) -> int:
        return int(self.random() * stop)

    def choice(self, items: Sequence[T]) -> T:
        return items[int(self.random() * len(items))]

    def string(self, alphabet: str, length: int) -> str:
        draw, size = self.random, len(alphabet)
        return "".join([alphabet[int(draw() * size)] for _ in range(length)])

    def distinct(self, stop: int) -> Iterator[int]:
        """Every number below `stop` once, in random order, at a cost only for those taken."""
        moved: dict[int, int] = {}
        for taken in range(stop):
            pick = taken + self.below(stop - taken)
            yield moved.get(pick, pick)
            moved[pick] = moved.pop(taken, taken)

    def sample(self, items: Sequence[T], count: int) -> list[T]:
        return [items[index] for index in islice(self.distinct(len(items)), count)]

    def shuffled(self, items: Sequence[T]) -> list[T]:
        return self.sample(items, len(items))

    def _bits(self, size: int) -> NDArray[np.uint64]:
        """Draws in bulk: one draw keys SplitMix64, since NumPy's generators may change."""
        start = self.below(2**53)
        bits = np.arange(start, start + size, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            bits ^= bits >> np.uint64(shift)
            bits *= np.uint64(multiplier)
        return bits

    def integers(self, stop: int, count: int) -> Indices:
        return ((self._bits(count) >> np.uint64(1)) % np.uint64(stop)).view(np.int64)

    def lowercase_words(self, count: int, letters: int) -> list[str]:
        codes = (self._bits(count * letters) >> np.uint64(32)) % np.uint64(26) + np.uint64(ord("a"))
        return codes.astype(np.uint32).view(f"U{letters}").tolist()

    def permutation(self, size: int) -> Indices:
        keys = self._bits(size)
        # Each key ends in its own index, so no two tie and the sorted keys give the order.
        low_bits = np.uint64((1 << size.bit_length()) - 1)
        keys &= ~low_bits
        keys |= np.arange(size, dtype=np.uint64)
        keys.sort()
        keys &= low_bits
        return keys.view(np.int64)
