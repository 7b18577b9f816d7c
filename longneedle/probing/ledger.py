"""What one model was asked in a probe, what it scored, and what that cost."""

import contextlib
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence

import msgspec

from longneedle.core.errors import LongneedleError
from longneedle.core.rows import BriefRow
from longneedle.models.base import Reply
from longneedle.probing.budget import Budget
from longneedle.probing.draws import Draw, Draws, Round, draw_of
from longneedle.results.findings import ProbeState, SeenWindow
from longneedle.results.recording import recording
from longneedle.results.run_folder import NEW_FOLDER, rebuilt_configs
from longneedle.results.usage import Price
from longneedle.running.asker import Asker, NextRow
from longneedle.running.setup import RunSetup
from longneedle.running.window import Window


class Ledger:
    def __init__(self, draws: Draws, asker: Asker, budget: Budget) -> None:
        self.draws = draws
        self.budget = budget
        self.replies: dict[Draw, Reply] = {}
        self.tokens_by_config: Counter[str] = Counter()
        self.beyond_window: set[Draw] = set()  # These were refused as too long, or cut short.
        self._asker = asker
        self._caching = asker.model.served_caching()
        self._recorder = asker.recorder
        self._rows: dict[Draw, BriefRow] = {}
        self._scores: dict[Draw, float | None] = {}
        self._in_flight: set[Draw] = set()
        self._paid: dict[Draw, int] = {}
        self._tokens_asked_again: Counter[str] = Counter()

    @property
    def model_name(self) -> str:
        return self._recorder.record.model_name

    def resume(self) -> None:
        """Take in what the folder holds already."""
        record = self._recorder.record
        if record.probe:
            self._tokens_asked_again.update(record.probe.tokens_asked_again)
        self.tokens_by_config.update(self._tokens_asked_again)
        self.budget.spent += self._tokens_asked_again.total()
        # A refusal for length stands only if the probe was interrupted. After one that ended, the
        # server may have been given a larger window.
        refusals_stand = record.findings is not None and record.findings.stopped == "interrupted"
        for row in self._recorder.folder.rows():
            draw = draw_of(row)
            reply = self._recorder.earlier_replies.get(row.id)
            self._rows[draw] = row
            self._pay(draw, reply, reserved=0)
            if reply and (reply.is_final or (refusals_stand and reply.is_over_window)):
                self._asker.window.learn(row, self._asker.asking.needed_tokens(row), reply)
                self._keep(draw, reply)

    def open_length(self, length: int) -> None:
        """Record the configs of a length, which must be those that the folder began with."""
        entries = self.draws.entries(length)
        recorded = self._recorder.record.configs
        if rebuilt_configs(recorded, entries):
            raise LongneedleError(
                f"{self._recorder.folder.path} was probed with another seed, tokenizer, setting or "
                f"version. {NEW_FOLDER}"
            )
        if entries.keys() - recorded.keys():
            self._recorder.update(configs=recorded | entries)

    def has_asked(self, draw: Draw) -> bool:
        return draw in self.replies or draw in self._in_flight

    def in_order(self, round_: Round) -> list[Draw]:
        """A server gets each context's first row before the others, which then hit its cache."""
        if self._caching in ("none", "last prompt"):
            return round_.draws
        return sorted(round_.draws, key=lambda draw: draw != self.draws.leader(draw))

    def cached_tokens(self, configs: Container[str]) -> int:
        """How many of these configs' prompt tokens the model reports that it did not read again."""
        own = (reply for draw, reply in self.replies.items() if draw.config in configs)
        return sum(reply.cached_tokens or 0 for reply in own)

    def ask(self, draws: Iterable[Draw]) -> None:
        """Take each draw only when the model is ready for it, and stop at the budget."""
        self._asker.ask(self._rows_within_budget(draws), self._on_reply)

    def scores(self, draws: Sequence[Draw]) -> list[float | None] | None:
        """None until every reply is in. A row that was not answered has the score None."""
        if not all(draw in self.replies for draw in draws):
            return None
        return [self._scores[draw] for draw in draws]

    def seen_window(self) -> SeenWindow:
        answered = 0
        refused_sizes = []
        for draw, reply in self.replies.items():
            size = self._asker.asking.needed_tokens(self._rows[draw]) or 0
            if draw in self.beyond_window:
                refused_sizes.append(size)
            elif reply.is_final:
                answered = max(answered, size)
        stated = self._asker.window.given or self._stated_window()
        return SeenWindow(stated, answered, min(refused_sizes, default=None))

    def save(self, state: ProbeState) -> None:
        state = msgspec.structs.replace(state, tokens_asked_again=dict(self._tokens_asked_again))
        self._recorder.update(probe=state)

    def _rows_within_budget(self, draws: Iterable[Draw]) -> Iterator[NextRow]:
        for draw in draws:
            if self.has_asked(draw):
                continue
            row = self.draws.row(draw)
            if not self.budget.reserve(self._prompt_tokens(row)):
                return
            if self._paid.get(draw):
                self._tokens_asked_again[draw.config] += self._paid[draw]
                self.save(self._recorder.record.probe or ProbeState())
            self._rows[draw] = row.without_long_columns()
            self._recorder.add_row(self._rows[draw])
            self._in_flight.add(draw)
            yield NextRow(row, self._leader_id(draw))

    def _leader_id(self, draw: Draw) -> str:
        leader = self.draws.leader(draw)
        if self._caching == "a prompt a slot" and leader != draw:
            leader = draw._replace(position=draw.position - 1)
        if self._caching == "none" or leader not in self._rows:
            return ""
        return self._rows[leader].id

    def _on_reply(self, row: BriefRow, reply: Reply) -> None:
        draw = draw_of(row)
        self._in_flight.remove(draw)
        self._pay(draw, reply, reserved=self._prompt_tokens(row))
        self._keep(draw, reply)

    def _prompt_tokens(self, row: BriefRow) -> int:
        return self._asker.asking.prompt_tokens(row) or 0

    def _pay(self, draw: Draw, reply: Reply | None, reserved: int) -> None:
        """A row with no reply was in flight when a probe was killed, and is paid for too."""
        cost = self._prompt_tokens(self._rows[draw])
        if reply and not reply.sent:
            cost = 0
        elif reply and reply.prompt_tokens:
            cost = max(cost, reply.prompt_tokens)
        self._paid[draw] = cost
        self.tokens_by_config[draw.config] += cost
        self.budget.settle(reserved, cost)

    def _keep(self, draw: Draw, reply: Reply) -> None:
        self.replies[draw] = reply
        scored = self._recorder.score(self._rows[draw], reply)
        self._scores[draw] = scored.score if scored.answered else None
        if reply.is_over_window:
            self.beyond_window.add(draw)

    def _stated_window(self) -> int | None:
        """The limit that the server names, or the count at which the server cut a prompt."""
        limits = []
        for draw in self.beyond_window:
            reply = self.replies[draw]
            if reply.window:
                limits.append(reply.window)
            elif reply.prompt_cut and reply.prompt_tokens:
                limits.append(reply.prompt_tokens)
        return min(limits, default=None)


@contextlib.contextmanager
def open_ledger(
    setup: RunSetup, window: int | None, draws: Draws, budget: Budget, price: Price | None
) -> Iterator[Ledger]:
    record = setup.record.updated(probe=ProbeState(), price=price)
    with recording(setup.folder, record, same_model=setup.same_model) as recorder:
        asker = Asker(setup, Window(window or setup.model.capabilities.window), recorder)
        ledger = Ledger(draws, asker, budget)
        ledger.resume()
        yield ledger
