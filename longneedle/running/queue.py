"""Which row to send next to a server that works on several at once."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence

from longneedle.running.order import Planned


class Queue:
    """Gives the first row whose leader has been answered, so other groups fill the free slots.

    If every row must wait, it gives the next one anyway, and the model holds that back.
    """

    def __init__(self, plan: Sequence[Planned]) -> None:
        self._plan = plan
        self._ready: list[int] = []  # A heap of places in the plan.
        self._followers: defaultdict[str, list[int]] = defaultdict(list)
        for place, planned in enumerate(plan):
            if planned.leader:
                self._followers[planned.leader].append(place)
            else:
                self._ready.append(place)

    def note_reply(self, row_id: str) -> None:
        for place in self._followers.pop(row_id, ()):
            heapq.heappush(self._ready, place)

    def __iter__(self) -> Iterator[Planned]:
        taken: set[int] = set()
        first_left = 0
        while len(taken) < len(self._plan):
            while first_left in taken:
                first_left += 1
            place = heapq.heappop(self._ready) if self._ready else first_left
            if place not in taken:
                taken.add(place)
                yield self._plan[place]
