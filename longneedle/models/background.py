"""Runs coroutines on a loop in another thread, which also works under Jupyter's own loop."""

import asyncio
import contextlib
import os
import threading
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import cache
from itertools import islice
from typing import Any, TypeVar

from longneedle.models.base import Reply, Request

T = TypeVar("T")
_MOST_IN_FLIGHT = 1000  # This is the OpenAI client's own limit on connections.


@cache
def _loop_of(process_id: int) -> asyncio.AbstractEventLoop:
    """Each process has its own loop, since a fork has no thread to run its parent's."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True, name="longneedle").start()
    return loop


def start(work: Coroutine[Any, Any, T]) -> "Future[T]":
    return asyncio.run_coroutine_threadsafe(work, _loop_of(os.getpid()))


def concurrently(
    ask: Callable[[list[Request]], Coroutine[Any, Any, list[Reply]]],
    requests: Iterator[Request],
    concurrency: int,
    batch_size: int = 1,
) -> Iterator[Reply]:
    """Ask several batches at a time. Only the requests in flight are held in memory.

    After an error no more are asked, but those in flight are paid for, and so are waited for.
    """
    in_flight: set[Future[list[Reply]]] = set()
    first_error: BaseException | None = None
    try:
        while True:
            while first_error is None and len(in_flight) < min(concurrency, _MOST_IN_FLIGHT):
                batch = list(islice(requests, batch_size))
                if not batch:
                    break
                in_flight.add(start(ask(batch)))
            if not in_flight:
                break
            done, in_flight = wait(in_flight, return_when=FIRST_COMPLETED)
            for future in done:
                if future.exception() is None:
                    yield from future.result()
                elif first_error is None:
                    first_error = future.exception()
        if first_error is not None:
            raise first_error
    finally:
        for future in in_flight:
            with contextlib.suppress(RuntimeError):  # The interpreter may be shutting down.
                future.cancel()
