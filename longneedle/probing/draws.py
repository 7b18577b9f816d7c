"""The rows that a probe may ask, in rounds that cover the tasks and their grids evenly."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec

from longneedle.authoring.build_state import BuildCache
from longneedle.authoring.sources import MissingSource
from longneedle.authoring.suite import Suite
from longneedle.authoring.tasks import GridTask
from longneedle.building.planning import Plan, plan_config, plan_configs
from longneedle.core.errors import LongneedleError, some
from longneedle.core.hashing import sha256
from longneedle.core.lengths import length_label
from longneedle.core.limits import MAX_ROWS
from longneedle.core.names import ConfigName, expand
from longneedle.core.options import Options
from longneedle.core.rows import BriefRow, Row
from longneedle.core.sampler import Sampler
from longneedle.store.manifest import Entry

_LEAST_ROWS_A_ROUND = 12
_SAMPLES_TO_DRAW_FROM = 100_000


class Draw(NamedTuple):
    config: str
    position: int  # The row's index in its config.


class Round(NamedTuple):
    """The draws on one context from each stratum."""

    contexts: list[list[Draw]]

    @property
    def draws(self) -> list[Draw]:
        return [draw for context in self.contexts for draw in context]

    @property
    def context_sizes(self) -> list[int]:
        return [len(context) for context in self.contexts]


def draw_of(row: BriefRow) -> Draw:
    """The draw that gave a row of `Draws.row`."""
    return Draw(row.config, int(row.value("index")))


def tasks_of(suite: Suite, globs: str | Sequence[str] | None) -> list[str]:
    """The suite's tasks that come at lengths and match `globs`, or its own choice for none."""
    names = map(ConfigName.parse, suite.configs)
    # An ending with no suffix may count something else than tokens, such as needles.
    sized = [name for name in names if name.length(suite.kilo) and not name.ending.isdigit()]
    tasks = list(dict.fromkeys(name.task for name in sized))
    if not tasks:
        raise LongneedleError(f"The rows of {suite.name} have no length to probe. Use `run`.")
    if isinstance(globs, str):
        globs = [globs]
    return expand(globs or suite.probing.tasks, tasks, f"Tasks are {', '.join(tasks)}.")


class Draws:
    """A round has a row from each stratum: a task, or an equal part of one task's grid.

    Rows are drawn at random from all of a task's questions, so that no run of one needle or
    transcript can decide. Every length has the same draws. With the setting `questions`, a draw
    brings the other rows on its context along.
    """

    def __init__(self, suite: Suite, tasks: Sequence[str], options: Options, shortest: int) -> None:
        if options.samples or options.name:
            raise LongneedleError("A probe chooses its own rows. Drop `samples=` and `name=`.")
        self._suite = suite
        self._options = options
        self._cache = BuildCache()
        self._plans: dict[str, Plan] = {}
        self.tasks = self._tasks_with_sources(tasks, shortest)
        # Planning the configs together gives the checks and notes that a build gives of sources.
        plan_configs(suite, list(self._plans), self._options_at(shortest), self._cache)
        self._parts_a_task = math.ceil(_LEAST_ROWS_A_ROUND / len(self.tasks))
        self.strata = self._parts_a_task * len(self.tasks)
        self.questions = 1
        if "questions" in options.settings:
            self.questions = self._plan(self.tasks[0], shortest).rows.task.rows_a_context
        self._leaders: dict[Draw, Draw] = {}

    def label(self, length: int) -> str:
        return length_label(length, self._suite.kilo)

    def entries(self, length: int) -> dict[str, Entry]:
        """The manifest entries of the configs at a length."""
        plans = [self._plan(task, length) for task in self.tasks]
        return {plan.name: _with_recipe_as_hash(plan.entry) for plan in plans}

    def round(self, length: int, number: int) -> Round:
        contexts = []
        for part in range(self._parts_a_task):
            for task in self.tasks:
                plan = self._plan(task, length)
                sampler = Sampler(self._options.seed, "probe", task, number, part)
                # A task with no grid has each of its rows as a cell.
                cells = len(plan.rows.cells) or plan.entry.rows
                share_of_grid = (part + sampler.random()) / self._parts_a_task
                cell = int(share_of_grid * cells)
                sample = sampler.below(plan.entry.rows // cells)
                contexts.append(self._context(plan, cell, sample, cells))
        return Round(contexts)

    def leader(self, draw: Draw) -> Draw:
        """The first draw on its context."""
        return self._leaders.get(draw, draw)

    def _context(self, plan: Plan, cell: int, sample: int, cells: int) -> list[Draw]:
        task = plan.rows.task
        if self.questions == 1 or not isinstance(task, GridTask):
            return [Draw(plan.name, sample * cells + cell)]
        draws = [Draw(plan.name, index) for index in task.indices_on_context(cell, sample)]
        self._leaders |= dict.fromkeys(draws, draws[0])
        return draws

    def row(self, draw: Draw) -> Row:
        row = Row.from_record(self._plans[draw.config].record(draw.position))
        return msgspec.structs.replace(row, extra=row.extra | {"index": draw.position})

    def _tasks_with_sources(self, tasks: Sequence[str], length: int) -> list[str]:
        """Planning each task also refuses what cannot be built, before anything is sent."""
        lacking: dict[str, MissingSource] = {}
        for task in tasks:
            try:
                self._plan(task, length)
            except MissingSource as error:
                lacking[task] = error
        if not lacking:
            return list(tasks)
        first_error = next(iter(lacking.values()))
        if len(lacking) == len(tasks):
            raise first_error
        self._cache.warn_once(
            f"Left out for want of a source, which may flatter the model: {some(list(lacking))}. "
            f"{first_error}"
        )
        return [task for task in tasks if task not in lacking]

    def _options_at(self, length: int) -> Options:
        settings = {**self._suite.probing.settings(length), **self._options.settings}
        return replace(self._options, settings=settings)

    def _plan(self, task: str, length: int) -> Plan:
        config = str(ConfigName(task, self.label(length)))
        if config in self._plans:
            return self._plans[config]
        options = self._options_at(length)
        plan = plan_config(self._suite, config, options, self._cache)
        if plan.rows.cells:
            samples = min(_SAMPLES_TO_DRAW_FROM, MAX_ROWS // len(plan.rows.cells))
            plan = plan_config(self._suite, config, replace(options, samples=samples), self._cache)
        self._plans[config] = plan
        return plan


def _with_recipe_as_hash(entry: Entry) -> Entry:
    """No config is built whole, so each is known by a hash of what it is made from."""
    # How a source's files were chosen and read is left out, since its checksum covers the outcome.
    sources = {name: source.without_reading() for name, source in entry.sources.items()}
    made_from = (entry.recipe, entry.generator_version, entry.tokenizer, sources)
    return msgspec.structs.replace(entry, content_hash=sha256(msgspec.json.encode(made_from)))
