"""What writes a config's shards."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from longneedle.store.shards import ShardJob, ShardRange

Progress = Callable[[int], object]


class Engine(ABC):
    @abstractmethod
    def write(self, job: ShardJob, ranges: Sequence[ShardRange], progress: Progress) -> None: ...

    def close(self) -> None:  # noqa: B027
        """Let go of whatever `write` started."""
