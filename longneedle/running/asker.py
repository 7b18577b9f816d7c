"""Sending rows to a model, and recording each reply as it comes."""

import time
from collections.abc import Callable, Generator, Iterator
from functools import cached_property
from typing import NamedTuple

import msgspec

from longneedle.core.errors import LongneedleError
from longneedle.core.rows import BriefRow, Row
from longneedle.models.base import ModelDown, Reply, Request
from longneedle.models.endings import with_ending_checked
from longneedle.results.conditions import Conditions
from longneedle.results.excerpts import excerpt_of
from longneedle.results.recording import Recorder
from longneedle.results.run_folder import reported_names
from longneedle.results.same_model import difference_in_reported_names
from longneedle.running.refusals import RefusalCheck
from longneedle.running.setup import RunSetup
from longneedle.running.truncation import TruncationCheck
from longneedle.running.window import Window
from longneedle.scoring.inputs import as_prediction

# A run stops after many failures in a row, or after a few that took a long time.
_MANY_FAILURES = 24
_FEW_FAILURES = 3
_LONG_FAILING_SECONDS = 20

OnReply = Callable[[BriefRow, Reply], object]


class NextRow(NamedTuple):
    row: Row
    leader: str = ""  # The id of an earlier row that begins alike.


class Asker:
    """Asks one model, into one open run folder."""

    def __init__(self, setup: RunSetup, window: Window, recorder: Recorder) -> None:
        model = setup.model
        asking = setup.asking
        self.model = model
        self.asking = asking
        self.window = window
        self.recorder = recorder
        self._in_flight: dict[str, tuple[BriefRow, Request]] = {}
        self._truncation: TruncationCheck | None = None
        if model.capabilities.may_cut_prompts:
            self._truncation = TruncationCheck(model)
        self._refusals = RefusalCheck(model)
        for row_id, reply in recorder.earlier_replies.items():
            if row_id in recorder.rows:
                ours = asking.prompt_tokens(recorder.rows[row_id])
                self._refusals.learn(ours or reply.prompt_tokens or 0, reply)
        self._same_model = setup.same_model
        self._reported_names = reported_names(recorder.earlier_replies.values())
        self._rows_taken = 0
        self._failures_in_a_row = 0
        self._failing_since = 0.0
        self._down: ModelDown | None = None

    def ask(self, rows: Iterator[NextRow], on_reply: OnReply) -> None:
        """Ask for `rows`, taking each only when the model is ready for it.

        Every row that is taken gets a reply, and `on_reply` is called with it.

        Raises:
            ModelDown: If requests keep failing, once those in flight have come back.
        """
        taken_before = self._rows_taken
        requests = self._requests(rows, on_reply)
        replies = self.model.replies(requests)
        try:
            for reply in replies:
                self._receive(reply, on_reply)
        finally:
            if isinstance(replies, Generator):
                replies.close()
        for failure in self._refusals.disproved():
            self.recorder.add_reply(failure)
        if self._down:
            raise self._down
        if self._rows_taken == taken_before and next(requests, None):
            raise LongneedleError("The model took no request. Its `replies` must go through them.")
        for row_id in list(self._in_flight):
            self._receive(Reply(row_id, "", "missing", "the model gave no reply"), on_reply)

    def _requests(self, rows: Iterator[NextRow], on_reply: OnReply) -> Iterator[Request]:
        while not self._down:
            taken = next(rows, None)
            if taken is None:
                return
            row = taken.row
            self._rows_taken += 1
            self.recorder.add_excerpt(excerpt_of(row))
            reason = self.window.why_not_to_send(row, self.asking.needed_tokens(row))
            if reason:
                reply = Reply(row.id, "", "too_long", reason, sent=False)
                self.recorder.add_reply(reply)
                on_reply(row.without_long_columns(), reply)
            else:
                request = self.asking.request(row)
                if taken.leader in self._in_flight:
                    request = msgspec.structs.replace(request, follows=taken.leader)
                self._in_flight[row.id] = (row.without_long_columns(), request)
                yield request

    def _receive(self, reply: Reply, on_reply: OnReply) -> None:
        if not isinstance(reply, Reply) or reply.id not in self._in_flight:
            raise LongneedleError("A Model must give one Reply for each request, with its id.")
        row, request = self._in_flight.pop(reply.id)
        reply = self._if_of_this_model(_with_storable_texts(reply))
        reply = self._checked(row, request, reply)
        self.window.learn(row, self.asking.needed_tokens(row), reply)
        self.recorder.add_reply(reply)
        self.recorder.add_adaptations(self.model.adaptations())
        on_reply(row, reply)
        self._count_failure(reply)

    def _if_of_this_model(self, reply: Reply) -> Reply:
        """A server may be given another model while a run goes on."""
        names = reported_names([reply])
        difference = difference_in_reported_names(self._reported_names, names)
        if self._same_model or difference is None:
            self._reported_names |= names
            return reply
        self._down = ModelDown(f"The run stopped. {self.recorder.folder.refusal(difference)}")
        return Reply(reply.id, "", "failed", f"another model, {reply.model}, gave the reply")

    def _checked(self, row: BriefRow, request: Request, reply: Reply) -> Reply:
        """The reply, with what the evidence shows where a server's own account is wrong."""
        ours = self.asking.prompt_tokens(row)
        if self._truncation:
            reply = self._truncation.checked(row, request, ours, reply)
        if reply.status == "cut_off" and self.model.capabilities.may_cut_replies:
            conditions = Conditions.of_run(self.recorder.record)
            max_tokens = conditions.reply_room or request.max_new_tokens
            reply = with_ending_checked(reply, max_tokens, self._served_window, ours)
        return self._refusals.checked(row, request, ours or request.rough_tokens, reply)

    @cached_property
    def _served_window(self) -> int | None:
        return self.model.served_window()

    def _count_failure(self, reply: Reply) -> None:
        if self._down or reply.advice:  # A row that is over a known limit shows no outage.
            return
        if reply.status != "failed":
            self._failures_in_a_row = 0
            return
        if self._failures_in_a_row == 0:
            self._failing_since = time.monotonic()
        self._failures_in_a_row += 1
        failures = self._failures_in_a_row
        has_lasted = time.monotonic() - self._failing_since > _LONG_FAILING_SECONDS
        if failures >= _MANY_FAILURES or (failures >= _FEW_FAILURES and has_lasted):
            self._down = ModelDown(
                f"{failures} rows failed one after another, so the run stopped. The last: "
                f"{reply.detail} Run the same command again once that is mended."
            )


def _with_storable_texts(reply: Reply) -> Reply:
    """A reply that was cut off can end in half an emoji, which UTF-8 cannot hold."""
    return msgspec.structs.replace(
        reply,
        prediction=as_prediction(reply.prediction),
        reasoning=as_prediction(reply.reasoning),
        detail=as_prediction(reply.detail),
        model=as_prediction(reply.model),
    )
