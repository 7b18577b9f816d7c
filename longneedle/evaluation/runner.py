"""Runs a model over a dataset's rows, and asks only for what a run folder still lacks."""

import contextlib
import logging
import os
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from longneedle.core.errors import LongneedleError
from longneedle.core.progress import progress_bar
from longneedle.core.rows import BriefRow, Row
from longneedle.core.spreading import spread_over_grid
from longneedle.evaluation.asking import Asking
from longneedle.evaluation.datasets import open_dataset
from longneedle.evaluation.excerpts import excerpt_of
from longneedle.evaluation.judging import is_answer, score_row
from longneedle.evaluation.results import Results
from longneedle.evaluation.run_folder import EXCERPTS, REPLIES, Recorder, RunFolder, RunRecord
from longneedle.evaluation.scores import held_in_memory, results_of_run
from longneedle.evaluation.window import Window
from longneedle.models.background import positive
from longneedle.models.base import Model, ModelDown, Reply, Request
from longneedle.models.function import Function
from longneedle.models.transformers import Transformers
from longneedle.scoring.aggregate import grouped
from longneedle.scoring.inputs import as_prediction
from longneedle.scoring.metric import METRICS
from longneedle.store.reading import StoredDataset

log = logging.getLogger("longneedle")

# A run stops after this many failures in a row, or after a few that took this long.
_MOST_FAILURES, _FEW_FAILURES, _FAILING_SECONDS = 24, 3, 20
ModelLike = Model | Callable[..., Any]


def as_model(model: Any, batch_size: int | None = None) -> Model:
    if isinstance(model, Model):
        if batch_size:
            raise LongneedleError("batch_size is for a plain function.")
        return model
    if isinstance(model, str) or hasattr(model, "generate"):
        return Transformers(model)
    if not callable(model):
        raise LongneedleError(
            f"The model must be a function or a Model, not {type(model).__name__}."
        )
    return Function(model, batch_size=batch_size)


def request_record(model: Model, asking: Asking) -> dict[str, Any]:
    return msgspec.json.decode(
        msgspec.json.encode({**model.identity, **msgspec.structs.asdict(asking)})
    )


class Session:
    """Asks a model, and records each reply as it comes."""

    def __init__(self, model: Model, asking: Asking, window: Window, recorder: Recorder) -> None:
        self.model, self.asking, self.window, self.recorder = model, asking, window, recorder
        self._failures, self._failing_since = 0, 0.0

    def needed(self, row: BriefRow) -> int | None:
        tokens = self.asking.prompt_tokens(row)
        return tokens and tokens + self.asking.reply_room(row)

    def ask(self, rows: Iterator[Row], on_reply: Callable[[BriefRow, Reply], object]) -> None:
        flying: dict[str, BriefRow] = {}

        def done(row: BriefRow, reply: Reply) -> None:
            self.recorder.add(REPLIES, reply)
            on_reply(row, reply)

        def requests() -> Iterator[Request]:
            for row in rows:
                self.recorder.add(EXCERPTS, excerpt_of(row))
                if reason := self.window.why_not(row, self.needed(row)):
                    done(row.without_long_columns(), Reply(row.id, "", "too_long", reason))
                else:
                    flying[row.id] = row.without_long_columns()
                    yield self.asking.request(row)

        replies = self.model.replies(requests())
        try:
            for reply in replies:
                if not isinstance(reply, Reply) or reply.id not in flying:
                    raise LongneedleError(
                        "A Model must give one Reply for each request, with its id."
                    )
                row = flying.pop(reply.id)
                self.window.learn(row, self.needed(row), reply.status)
                texts = {
                    name: as_prediction(getattr(reply, name))
                    for name in ("prediction", "reasoning", "detail")
                }
                done(row, msgspec.structs.replace(reply, **texts))
                self._record_notes()
                self._stop_if_down(reply)
        finally:
            getattr(replies, "close", lambda: None)()

    def _record_notes(self) -> None:
        known = self.recorder.run.notes
        if new := [note for note in getattr(self.model, "notes", ()) if note not in known]:
            self.recorder.update(notes=known + new)

    def _stop_if_down(self, reply: Reply) -> None:
        self._failures = self._failures + 1 if reply.status == "failed" else 0
        if self._failures == 1:
            self._failing_since = time.monotonic()
        lasting = (
            self._failures >= _FEW_FAILURES
            and time.monotonic() - self._failing_since > _FAILING_SECONDS
        )
        if lasting or self._failures >= _MOST_FAILURES:
            raise ModelDown(
                f"{self._failures} rows failed one after another, so the run stopped. The last: "
                f"{reply.detail} Run the same command again once that is mended."
            )


class Job(NamedTuple):
    dataset: StoredDataset
    run: RunRecord
    rows: list[BriefRow]  # The chosen ones.
    folder: RunFolder
    model: Model
    asking: Asking
    replies: Mapping[str, Reply]  # Those that the folder has already.

    def pending(self) -> list[BriefRow]:
        final = {key for key, reply in self.replies.items() if reply.is_final}
        return [row for row in self.rows if row.id not in final]

    def in_order(self, rows: Sequence[BriefRow]) -> Iterator[Row]:
        """Shortest configs first, so that a refusal spares the longer ones.

        Rows that failed before come last, so that they cannot stop the run ahead of the others.
        """
        failed = {key for key, reply in self.replies.items() if reply.status == "failed"}
        groups = grouped(rows, lambda row: (row.id in failed, row.config))
        sizes = {key: max(row.n_tokens or 0 for row in own) for key, own in groups.items()}
        for key in sorted(groups, key=lambda key: (key[0], sizes[key])):
            ids = {row.id for row in groups[key]}
            for row in self.dataset.rows(key[1], self.asking.unsent_columns):
                if row.id in ids:
                    ids.remove(row.id)
                    yield row
                    if not ids:
                        break


def prepare(
    dataset: Any,
    configs: str | Sequence[str],
    model: Model,
    asking: Asking,
    out: str | os.PathLike[str],
    limit: int | None,
) -> Job:
    """Everything that can be refused is refused here, before anything is written or sent."""
    stored, folder = open_dataset(dataset), RunFolder(out)
    record = RunRecord(request=request_record(model, asking), configs=stored.select(configs))
    if folder.exists() and folder.run().probe is not None:
        raise LongneedleError(f"{folder.path} is a probe. Give --out a new folder.")
    if replies := folder.kept_replies(record.request):
        folder.check_same_rows(
            stored, record.configs, (k for k, r in replies.items() if r.is_final)
        )
    rows = []
    for config in record.configs:
        if check := getattr(model, "check", None):
            check(asking.request(next(stored.rows(config))))
        rows += spread_over_grid(list(stored.brief_rows(config)), limit)
    for metric in {row.metric for row in rows}:
        METRICS.get(metric)
    return Job(stored, record, rows, folder, model, asking, replies)


def run_job(job: Job, window: int | None) -> None:
    pending, scores, tally = job.pending(), [], Counter[str]()
    with (
        job.folder.recording(job.run, job.rows) as (kept, recorder),
        progress_bar(job.run.request["model"], len(job.rows), len(job.rows) - len(pending)) as bar,
    ):

        def on_reply(row: BriefRow, reply: Reply) -> None:
            if answered := is_answer(reply):
                scores.append(score_row(row, reply.prediction))
            tally["answered" if answered else reply.status] += 1
            bar.set_postfix(
                score=f"{sum(scores) / max(len(scores), 1):.1%}", refresh=False, **tally
            )
            bar.update()

        # Read again under the lock, in case another run has just finished.
        pending = [row for row in pending if row.id not in kept]
        Session(job.model, job.asking, Window(window), recorder).ask(
            job.in_order(pending), on_reply
        )


@contextlib.contextmanager
def folder_or_temporary(out: str | os.PathLike[str] | None) -> Iterator[str | os.PathLike[str]]:
    """A temporary folder is kept only if the run fails, so that no reply is lost."""
    if out is not None:
        yield out
        return
    folder = tempfile.mkdtemp(prefix="longneedle-run-")
    try:
        yield folder
    except BaseException:
        if any(RunFolder(folder).each_reply()):
            log.warning(f"The replies so far are kept. To go on from them, pass out={folder!r}.")
        else:
            shutil.rmtree(folder)
        raise
    shutil.rmtree(folder)


def run(
    dataset: Any,
    configs: str | Sequence[str] = "*",
    *,
    model: ModelLike,
    out: str | os.PathLike[str] | None = None,
    limit: int | None = None,
    window: int | None = None,
    max_new_tokens: int | None = None,
    prefill: bool = False,
    text_only: bool = False,
    join_user_turns: bool = False,
    batch_size: int | None = None,
) -> Results:
    """Ask a model for the rows of a folder, a URL, a Hub id or a `datasets.Dataset`, and score it.

    `model` is a `Model`, or a function from `messages` to the reply's text. With `out`, replies are
    kept in that folder, and only the rows that it lacks are asked.
    """
    for name, value in (("limit", limit), ("window", window), ("max_new_tokens", max_new_tokens)):
        if value is not None:
            positive(name, value)
    asking = Asking(text_only, max_new_tokens, prefill, join_user_turns)
    with folder_or_temporary(out) as folder:
        job = prepare(dataset, configs, as_model(model, batch_size), asking, folder, limit)
        run_job(job, window)
        return held_in_memory(results_of_run(job.folder, list(job.run.configs)))
