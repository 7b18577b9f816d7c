"""Runs coroutines on a loop in another thread, which also works under Jupyter's own loop."""

import asyncio
import contextlib
import threading
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import cache
from itertools import islice
from os import getpid
from typing import Any, TypeVar

from longneedle.core.errors import LongneedleError
from longneedle.models.base import Reply, Request

T = TypeVar("T")
MOST_IN_FLIGHT = 1000  # The OpenAI client's own limit on connections.


@cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    """One for each process, since a fork has no thread to run its parent's."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True, name="longneedle").start()
    return loop


def start(work: Coroutine[Any, Any, T]) -> "Future[T]":
    return asyncio.run_coroutine_threadsafe(work, _loop(getpid()))


def positive(name: str, value: Any) -> int:
    if type(value) is not int or value < 1:
        raise LongneedleError(f"{name} must be a whole number, at least 1, not {value!r}.")
    return value


def concurrently(
    ask: Callable[[list[Request]], Coroutine[Any, Any, list[Reply]]],
    requests: Iterator[Request],
    concurrency: int,
    batch_size: int = 1,
) -> Iterator[Reply]:
    """Only the requests in flight are in memory. Finished replies come before any error."""
    flying: set[Future[list[Reply]]] = set()
    try:
        while True:
            while len(flying) < min(concurrency, MOST_IN_FLIGHT) and (
                batch := list(islice(requests, batch_size))
            ):
                flying.add(start(ask(batch)))
            if not flying:
                return
            done, flying = wait(flying, return_when=FIRST_COMPLETED)
            for future in sorted(done, key=lambda future: future.exception() is not None):
                yield from future.result()
    finally:
        for future in flying:
            with contextlib.suppress(RuntimeError):  # The interpreter is shutting down.
                future.cancel()
