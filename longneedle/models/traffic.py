"""When the requests to one server may go: waits after failures, pauses, and how many at once."""

import asyncio
import contextlib
import logging
import random
import time
from collections.abc import AsyncIterator

from longneedle.core.errors import LongneedleError
from longneedle.models.base import Request
from longneedle.models.server_errors import Fault

log = logging.getLogger("longneedle")

# All of these are in seconds.
_FIRST_WAIT = 0.5
_LONGEST_BACKOFF = 30
_LONGEST_WAIT = 3600
_SHORTEST_ANNOUNCED_WAIT = 3
# A rate limit that names no wait ends the run once nothing has been answered for this long.
_RATE_LIMIT_PATIENCE = 300
_MOST_DOUBLINGS = 10


class Traffic:
    """What the requests of one call of `replies` share. It is used on one event loop."""

    def __init__(self, host: str, slots: int) -> None:
        self.slots = slots  # How many requests may be at the server at a time.
        self._host = host
        self._at_server = 0
        self._slot_freed = asyncio.Event()
        self._last_answer = time.monotonic()
        self._paused_until = 0.0
        self._announced_until = 0.0
        self._error: LongneedleError | None = None
        self._stopped = asyncio.Event()
        self._endings: dict[str, asyncio.Event] = {}  # Of the requests in flight, by their id.

    @contextlib.asynccontextmanager
    async def turn_of(self, request: Request) -> AsyncIterator[None]:
        """Wait for the request that this one follows, so that the server has cached its text."""
        leader_ended = self._endings.get(request.follows)
        ended = asyncio.Event()
        self._endings[request.id] = ended
        try:
            if leader_ended:
                await leader_ended.wait()
            yield
        finally:
            self._endings.pop(request.id, None)
            ended.set()

    @contextlib.asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        """Wait until a request may be sent, and count it as at the server meanwhile."""
        await self._sleep(self._paused_until - time.monotonic())
        while self._at_server >= self.slots:
            self._slot_freed.clear()
            await self._slot_freed.wait()
        if self._error:
            raise self._error
        self._at_server += 1
        try:
            yield
        finally:
            self._at_server -= 1
            self._slot_freed.set()

    def stop(self, error: LongneedleError) -> None:
        """Let the requests at the server finish, and end all that are waiting with `error`."""
        self._error = self._error or error
        self._stopped.set()

    def note_answer(self) -> None:
        self._last_answer = time.monotonic()

    def halve_slots(self, slots_when_sent: int) -> None:
        """Requests that were sent together fail together, and count as one failure."""
        if self.slots == slots_when_sent:
            self.slots //= 2
            log.warning(
                f"{self._host} has no room for {slots_when_sent} prompts at once, so requests go "
                f"{self.slots} at a time."
            )

    def pause_all(self, fault: Fault, attempt: int) -> None:
        """A rate limit is on the whole account, so every request pauses."""
        end = time.monotonic() + self._seconds_to_wait(fault, attempt)
        self._paused_until = max(self._paused_until, end)

    async def before_retry(self, fault: Fault, attempt: int) -> None:
        await self._sleep(self._seconds_to_wait(fault, attempt))

    async def _sleep(self, seconds: float) -> None:
        if seconds > 0:
            with contextlib.suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self._stopped.wait(), seconds)

    def _seconds_to_wait(self, fault: Fault, attempt: int) -> float:
        seconds = fault.seconds or _backoff(attempt)
        if seconds > _LONGEST_WAIT or self._is_out_of_patience(fault):
            raise LongneedleError(f"{self._host} keeps us waiting: {fault.detail} {_advice(fault)}")
        self._announce(fault, seconds)
        return seconds

    def _is_out_of_patience(self, fault: Fault) -> bool:
        patience = _LONGEST_WAIT if fault.seconds else _RATE_LIMIT_PATIENCE
        return fault.kind == "wait" and time.monotonic() - self._last_answer > patience

    def _announce(self, fault: Fault, seconds: float) -> None:
        """Many requests meet the same limit at once, and only the first tells the user."""
        end = time.monotonic() + seconds
        is_new = end > self._announced_until + _SHORTEST_ANNOUNCED_WAIT
        if seconds >= _SHORTEST_ANNOUNCED_WAIT and is_new:
            self._announced_until = end
            log.warning(
                f"Waiting {seconds:.0f} s, since {self._host} answered {fault.detail[:150]}"
            )


def _advice(fault: Fault) -> str:
    if fault.kind != "wait":
        return "Run the same command later."
    return (
        "One request alone may be over the deployment's rate, and waiting does not help then: "
        "raise the rate, or skip longer rows with `window=`. Otherwise, try again later."
    )


def _backoff(attempt: int) -> float:
    """Exponential backoff, with jitter so that requests do not all return at once."""
    doublings = min(attempt - 1, _MOST_DOUBLINGS)
    seconds = min(_FIRST_WAIT * 2**doublings, _LONGEST_BACKOFF)
    return seconds * random.uniform(0.75, 1)
