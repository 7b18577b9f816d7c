"""A run that is checked and ready: the rows to ask, their order, and the folder to fill."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from longneedle.core.arguments import check_optional_count
from longneedle.core.progress import progress_bar
from longneedle.core.rows import BriefRow, ScoredRow
from longneedle.core.spreading import spread_over_grid
from longneedle.models.base import Reply, final_ids
from longneedle.render.drawn_rows import is_drawn
from longneedle.results.datasets import open_dataset
from longneedle.results.joined_folders import JoinedFolders
from longneedle.results.loading import results_of_run
from longneedle.results.needle_pages import ids_to_keep, pages_from
from longneedle.results.recording import Recorder, recording
from longneedle.results.results import Results
from longneedle.results.usage import Price, Prices, price_of
from longneedle.running.asker import Asker, NextRow
from longneedle.running.schedule import Schedule
from longneedle.running.setup import RunSetup
from longneedle.running.window import Window
from longneedle.scoring.metric import METRICS
from longneedle.store.manifest import Entry
from longneedle.store.reading import StoredDataset


@dataclass
class Job:
    setup: RunSetup
    dataset: StoredDataset
    entries: dict[str, Entry]
    rows: list[BriefRow]  # The rows that were chosen.
    window: int | None  # The user's limit.
    price: Price | None
    earlier_replies: Mapping[str, Reply]

    def pending(self) -> list[BriefRow]:
        """The chosen rows that have no final reply yet."""
        answered = final_ids(self.earlier_replies)
        return [row for row in self.rows if row.id not in answered]

    def run(self) -> None:
        setup = self.setup
        schedule = Schedule(self.dataset, setup.asking, setup.model.served_caching())
        record = setup.record.updated(configs=self.entries, price=self.price)
        settled_ids = self._still_cut_ids()
        with recording(setup.folder, record, self.rows, settled_ids, setup.same_model) as recorder:
            # The folder was read again under its lock, in case another run has just finished.
            pending = {row.id: row for row in self.rows if row.id not in recorder.earlier_replies}
            done = len(self.rows) - len(pending)
            with progress_bar(record.model_name, len(self.rows), done) as bar:
                tally = _Tally(bar)

                def on_reply(row: BriefRow, reply: Reply) -> None:
                    tally.add(recorder.score(pending[row.id], reply))
                    schedule.note_reply(row.id)

                asker = Asker(setup, Window(self.window), recorder)
                asker.ask(self._in_order(schedule, list(pending.values())), on_reply)
            self._keep_pages_of_wrong_rows(recorder)

    def results(self) -> Results:
        return results_of_run(JoinedFolders(self.setup.folder), list(self.entries))

    def _still_cut_ids(self) -> set[str]:
        """The rows whose reply the context window ended, if the server's is no larger now."""
        cut = [reply for reply in self.earlier_replies.values() if reply.reply_cut]
        window = self.setup.model.served_window() if cut else None
        if window is None:
            return set()
        return {reply.id for reply in cut if window <= (reply.window or 0)}

    def _keep_pages_of_wrong_rows(self, recorder: Recorder) -> None:
        """A report shows them, and may be made where the dataset is not at hand."""
        drawn_rows = list(filter(is_drawn, self.rows))
        folder = self.setup.folder
        if not drawn_rows or self.setup.asking.text_only or folder.has_older_format():
            return
        replies = folder.replies()
        scored = [recorder.score(row, replies[row.id]) for row in drawn_rows if row.id in replies]
        wrong_rows = [row for row in scored if row.answered and row.score < 1]
        wanted_ids = ids_to_keep(wrong_rows)
        kept_ids = {page.id for page in folder.needle_pages(wanted_ids)}
        for page in pages_from(self.dataset, wanted_ids - kept_ids):
            recorder.add_page(page)

    def _in_order(self, schedule: Schedule, rows: Sequence[BriefRow]) -> Iterator[NextRow]:
        """Rows that failed before come last, so that they cannot stop the run ahead of the rest."""
        failed = {reply.id for reply in self.earlier_replies.values() if reply.status == "failed"}
        yield from schedule.rows([row for row in rows if row.id not in failed])
        yield from schedule.rows([row for row in rows if row.id in failed])


class _Tally:
    """Shows the running score and the count of each outcome on a progress bar."""

    def __init__(self, bar: Any) -> None:
        self._bar = bar
        self._outcomes: Counter[str] = Counter()
        self._total_score = 0.0

    def add(self, row: ScoredRow) -> None:
        self._outcomes["answered" if row.answered else row.status] += 1
        self._total_score += row.score
        score = self._total_score / self._outcomes.total()
        self._bar.set_postfix(score=f"{score:.1%}", refresh=False, **self._outcomes)
        self._bar.update()


def prepare_job(
    setup: RunSetup,
    dataset: Any,
    configs: str | Sequence[str],
    *,
    limit: int | None,
    window: int | None,
    price: Prices | None = None,
) -> Job:
    """Everything that can be refused is refused here, before anything is written or a row sent."""
    check_optional_count("limit", limit)
    check_optional_count("window", window)
    checked_price = price_of(price)
    stored = open_dataset(dataset)
    entries = stored.select(configs)
    replies = setup.earlier_replies()
    if replies:
        setup.folder.check_same_rows(stored.text_rows, entries, final_ids(replies))
    rows = []
    for config in entries:
        setup.check(next(stored.rows(config)))
        rows += spread_over_grid(list(stored.brief_rows(config)), limit)
    for metric in {row.metric for row in rows}:
        METRICS.get(metric)  # This refuses a metric that is not installed.
    return Job(setup, stored, entries, rows, window, checked_price, replies)
