"""Runs a model over a dataset's rows, and asks only for what a run folder still lacks."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from longneedle.core.progress import progress_bar
from longneedle.core.rows import BriefRow, Row
from longneedle.core.spreading import spread_over_grid
from longneedle.evaluation.endpoint import Endpoint
from longneedle.evaluation.requests import Reply, RequestSettings
from longneedle.evaluation.run_folder import RunFolder, RunRecord
from longneedle.evaluation.scores import Scored, score_row, score_run
from longneedle.store.reading import StoredDataset

_MOST_IN_FLIGHT = 1000  # The client's own limit on connections.


class Job(NamedTuple):
    dataset: StoredDataset
    run: RunRecord
    rows: list[BriefRow]  # The chosen ones, without their long columns.
    folder: RunFolder

    def pending(self, replies: Mapping[str, Reply]) -> list[BriefRow]:
        answered = {key for key, reply in replies.items() if reply.is_answer}
        return [row for row in self.rows if row.id not in answered]

    def whole_rows(self, chosen: Sequence[BriefRow]) -> Iterator[Row]:
        ids = {row.id for row in chosen}
        for config in dict.fromkeys(row.config for row in chosen):
            for row in self.dataset.rows(config, self.run.request.unsent_columns):
                if row.id in ids:
                    ids.remove(row.id)
                    yield row
                    if not ids:
                        return


def prepare(
    dataset: StoredDataset,
    configs: Sequence[str],
    request: RequestSettings,
    out: str,
    limit: int | None,
) -> Job:
    run = RunRecord(request=request, configs=dataset.select(configs))
    folder = RunFolder(out)
    folder.check_fits(run)
    rows = []
    for config in run.configs:
        request.body(next(dataset.rows(config)))  # Refuses now what this mode cannot carry.
        rows += spread_over_grid(list(dataset.brief_rows(config)), limit)
    return Job(dataset, run, rows, folder)


def run_job(job: Job, endpoint: Endpoint, concurrency: int) -> Scored:
    by_id = {row.id: row for row in job.rows}
    with job.folder.recording(job.run, job.rows) as (kept, record):
        pending = job.pending(kept)
        answers = [reply for key, reply in kept.items() if key in by_id]
        total = sum(score_row(by_id[reply.id], reply.prediction) for reply in answers)
        tally = Counter(answered=len(answers))
        with progress_bar(job.run.request.model, len(job.rows), len(answers)) as bar:

            def on_reply(reply: Reply) -> None:
                nonlocal total
                record(reply)
                tally["answered" if reply.is_answer else reply.status] += 1
                total += score_row(by_id[reply.id], reply.prediction)
                score = f"{total / max(tally['answered'], 1):.1%}"
                bar.set_postfix(score=score, refresh=False, **tally)
                bar.update()

            asyncio.run(_ask_all(job.whole_rows(pending), endpoint, concurrency, on_reply))
    return score_run(job.folder)


async def _ask_all(
    rows: Iterator[Row], endpoint: Endpoint, concurrency: int, on_reply: Callable[[Reply], Any]
) -> None:
    async def work() -> None:
        for row in rows:  # One iterator for all, so only the rows in flight are in memory.
            on_reply(await endpoint.ask(row))

    async with endpoint.client:
        workers = [asyncio.create_task(work()) for _ in range(min(concurrency, _MOST_IN_FLIGHT))]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.gather(*workers, return_exceptions=True)
