"""A run's rows as they are asked: the shortest first, and those that begin alike together."""

import tempfile
from collections.abc import Iterator, Sequence
from itertools import pairwise

from longneedle.core.rows import BriefRow, Row
from longneedle.models.asking import Asking
from longneedle.models.backend import PrefixCaching
from longneedle.running.asker import NextRow
from longneedle.running.order import Planned, order_of_asking
from longneedle.running.queue import Queue
from longneedle.running.spool import Spool
from longneedle.scoring.aggregate import grouped
from longneedle.store.reading import StoredDataset

# The ids of rows that are sorted together, by their config.
_Stage = dict[str, list[str]]


class Schedule:
    def __init__(self, dataset: StoredDataset, asking: Asking, caching: PrefixCaching) -> None:
        self._dataset = dataset
        self._asking = asking
        self._caching = caching
        self._queue = Queue([])

    def plan(self, rows: Sequence[BriefRow]) -> Iterator[Planned]:
        for stage in _stages(rows):
            yield from self._plan_of(stage)

    def rows(self, rows: Sequence[BriefRow]) -> Iterator[NextRow]:
        for stage in _stages(rows):
            with tempfile.TemporaryFile(prefix="longneedle-") as file:
                spool = Spool(self._stored_rows(stage), file)
                for planned in self._as_sent(self._plan_of(stage)):
                    yield NextRow(spool.take(planned.id), planned.leader)

    def note_reply(self, row_id: str) -> None:
        self._queue.note_reply(row_id)

    def _as_sent(self, plan: list[Planned]) -> Iterator[Planned]:
        if self._caching in ("none", "last prompt"):
            return iter(plan)
        if self._caching == "a prompt a slot":
            plan = _each_after_the_last(plan)
        self._queue = Queue(plan)
        return iter(self._queue)

    def _plan_of(self, stage: _Stage) -> list[Planned]:
        if self._caching == "none":
            return [Planned(row_id) for ids in stage.values() for row_id in ids]
        return order_of_asking(map(self._asking.request, self._stored_rows(stage)))

    def _stored_rows(self, stage: _Stage) -> Iterator[Row]:
        for config, ids in stage.items():
            remaining_ids = set(ids)
            for row in self._dataset.rows(config, self._asking.unsent_columns):
                if row.id in remaining_ids:
                    remaining_ids.remove(row.id)
                    yield row
                if not remaining_ids:
                    break


def _each_after_the_last(plan: list[Planned]) -> list[Planned]:
    """A row then finds the slot that holds its beginning free."""
    chained = plan[:1]
    for before, planned in pairwise(plan):
        chained.append(planned._replace(leader=before.id) if planned.leader else planned)
    return chained


def _stages(rows: Sequence[BriefRow]) -> list[_Stage]:
    """The shortest configs come first, so that a refusal spares the longer ones.

    A suite's configs of one length are one stage, since they may ask about the same contexts.
    """
    by_config = grouped(rows, lambda row: row.config)
    longest = {name: max(row.n_tokens or 0 for row in own) for name, own in by_config.items()}
    stages: dict[tuple[str, int], _Stage] = {}
    for config in sorted(by_config, key=lambda name: longest[name]):
        own = by_config[config]
        length = max(row.target_tokens or 0 for row in own)
        stage = stages.setdefault((own[0].suite, length), {})
        stage[config] = [row.id for row in own]
    return list(stages.values())
