"""Writes shards as Ray tasks. A shard whose worker dies is written again."""

import contextlib
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from longneedle.building.engines.base import ITEMS_AHEAD_A_WORKER, Engine, Progress, T, in_order
from longneedle.core.errors import LongneedleError, brief
from longneedle.core.ray_connection import RayConnection
from longneedle.store.shards import ShardJob, ShardRange

_RETRIES = 5
_ITEMS_AHEAD_ON_A_CLUSTER = 64
_held: dict[str, Any] = {}  # A worker keeps its last job here.


def _job(key: str, shared: list[Any]) -> Any:
    """`shared` wraps the job's reference in a list, or Ray would fetch it for every task."""
    import ray

    # The job holds the indexed haystack, so each worker unpacks it once, not once a shard.
    if key not in _held:
        _held.clear()
        _held[key] = ray.get(shared[0])
    return _held[key]


def _call(key: str, shared: list[Any], item: Any) -> Any:
    return _job(key, shared)(item)


def _write(key: str, shared: list[Any], part: ShardRange) -> int:
    _job(key, shared).write(part)
    return part.rows


def _failure(error: Exception) -> BaseException:
    cause = getattr(error, "cause", error)
    if isinstance(cause, LongneedleError | OSError):
        return cause
    return LongneedleError(
        f"A Ray task failed: {brief(cause)}. Every node needs this version of longneedle "
        "and its tokenizer. Run the same command again; the finished shards are kept."
    )


class RayEngine(Engine):
    def __init__(self, workers: int | None, address: str | None) -> None:
        self._connection = RayConnection(address, local_cpus=workers)
        self._workers = workers

    def close(self) -> None:
        self._connection.close()

    def map(self, function: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
        ray = self._connection.open()
        call = ray.remote(max_retries=_RETRIES, scheduling_strategy="SPREAD")(_call)
        key = uuid.uuid4().hex
        shared = [ray.put(function)]
        ahead = _ITEMS_AHEAD_ON_A_CLUSTER
        if self._workers:
            ahead = ITEMS_AHEAD_A_WORKER * self._workers
        started = (call.remote(key, shared, item) for item in items)
        try:
            yield from in_order(started, ray.get, ahead)
        except ray.exceptions.RayError as error:
            raise _failure(error) from None

    def write(self, job: ShardJob, ranges: Sequence[ShardRange], progress: Progress) -> None:
        ray = self._connection.open()
        write = ray.remote(max_retries=_RETRIES, scheduling_strategy="SPREAD")(_write)
        key = uuid.uuid4().hex
        shared = [ray.put(job)]
        waiting = list(reversed(ranges))
        running: list[Any] = []
        try:
            while waiting or running:
                while waiting and len(running) < (self._workers or len(ranges)):
                    running.append(write.remote(key, shared, waiting.pop()))
                [done], running = ray.wait(running)
                progress(ray.get(done))
        except ray.exceptions.RayError as error:
            raise _failure(error) from None
        finally:
            for task in running:
                with contextlib.suppress(Exception):  # The cluster may be gone.
                    ray.cancel(task, force=True)
