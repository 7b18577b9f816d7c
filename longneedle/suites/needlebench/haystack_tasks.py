"""NeedleBench's three haystack tasks, each a grid of lengths and depths."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta

from longneedle.authoring import (
    Clues,
    Draft,
    Frame,
    GridTask,
    Length,
    LongneedleError,
    Metric,
    Needle,
    Row,
    Sampler,
    Settings,
    Setup,
    count_prompt,
    fit_prompt,
    make_prompt,
    prepare_haystack,
    prose_haystack,
    template,
)
from longneedle.authoring.tools.declaring import MAX_TOKENS, Lengths, NeedleCount, Percents
from longneedle.authoring.tools.haystacks import Padding, fit_context, inline_padding, plant
from longneedle.authoring.tools.lengths import (
    BYTES_A_TOKEN,
    PROMPT_AND_REPLY,
    LengthBasis,
    Tokenizer,
    TooShort,
    room_for_gold,
)
from longneedle.authoring.tools.metrics import BOXED_MATCH
from longneedle.authoring.tools.prompts import Part, at_depths
from longneedle.suites.needlebench.facts import Facts
from longneedle.suites.needlebench.kinship import DECOY_LINES, Kinship, Line
from longneedle.suites.needlebench.sources import (
    HAYSTACKS,
    UPSTREAM_REPLY_ROOM,
    NeedleColumns,
    follows_upstream,
    load_table,
)
from longneedle.suites.needlebench.versions import NeedlebenchChoices

SIZES = {
    4_000: range(1_000, 4_001, 1_000),
    8_000: range(1_000, 8_001, 1_000),
    32_000: [1_000, *range(4_000, 32_001, 4_000)],
    128_000: [1_000 * 2**power for power in range(8)],
    200_000: [1_000, *range(25_000, 200_001, 25_000)],
    256_000: [32_000, 128_000, 256_000],
    1_000_000: [1_000, *range(125_000, 1_000_001, 125_000)],
}
_ON_ITS_OWN_LINE = Padding("\n", "\n")
PERCENTS = range(0, 101, 10)
_ROOMY_LENGTH = 4_000  # From this length on, a reply gets its task's whole room.
_LEAST_REPLY_ROOM = 16
# The depths between one fact of a chain and the next: the usual, and the least.
_CHAIN_SPACING = 0.1
_CLOSEST_SPACING = 0.01
_CHAIN_SIZES = (2, 3, 4, 5)


class HaystackSettings(Settings, frozen=True, kw_only=True):
    language: Literal["en", "zh"]
    size: Length
    lengths: Lengths | None = None
    depths: Percents | None = None
    question_position: Literal["end", "start"] = "end"
    length_buffer: Annotated[int, Meta(ge=0, le=MAX_TOKENS)] | None = None


class ReasoningSettings(HaystackSettings, frozen=True, kw_only=True):
    n_needles: Annotated[list[NeedleCount], Meta(min_length=1, max_length=100)] | None = None


class HaystackCell(NamedTuple):
    length: int
    percent: float | None = None
    n_needles: int | None = None

    @property
    def label(self) -> str:
        named = zip(("len", "depth", "needles"), self, strict=True)
        return "-".join(f"{name}{value:.10g}" for name, value in named if value is not None)


class Puzzle(NamedTuple):
    needles: list[Needle]
    values: dict[str, str]
    answers: list[str]


def _lengths(setup: Setup, settings: HaystackSettings) -> list[int]:
    size = settings.size
    if not settings.lengths:
        doubling = [1_000 * 2**power for power in range(14) if 1_000 * 2**power < size]
        return list(SIZES.get(size, [*doubling, size]))
    if max(settings.lengths) > size and not setup.named_by_user:
        raise LongneedleError(
            f"lengths go up to {max(settings.lengths):,}, past the size that "
            f"{setup.recipe.config} spells. Use a larger size, or add `name=`."
        )
    return sorted(set(settings.lengths))


def _upstreams_buffer(settings: HaystackSettings) -> int:
    """The tokens that upstream holds back of each length, for the prompt and the reply."""
    if settings.language == "zh":
        return 200
    return 500 if settings.size <= 8_000 else 3_000


def _with_upstreams_defaults(settings: HaystackSettings) -> HaystackSettings:
    buffer = settings.length_buffer
    if buffer is None:
        buffer = _upstreams_buffer(settings)
    room = settings.max_new_tokens or UPSTREAM_REPLY_ROOM
    return msgspec.structs.replace(settings, length_buffer=buffer, max_new_tokens=room)


class HaystackTask(GridTask[HaystackCell]):
    columns = (NeedleColumns,)
    name: str
    samples = 10
    reply_room = 512
    padding = _ON_ITS_OWN_LINE  # Upstream's. Built-in needles stand inside their paragraph.
    options: Mapping[str, bool] = {"ignore_case": False}

    def __init__(self, setup: Setup, settings: HaystackSettings) -> None:
        self.settings = settings
        self.choices = setup.choices(NeedlebenchChoices)
        lengths = _lengths(setup, settings)
        self.percents = sorted(set(settings.depths or PERCENTS))
        super().__init__(setup, settings, self.name, self.grid(lengths), self.samples)
        self.haystack = prose_haystack(
            setup, settings.language, settings.split, HAYSTACKS[settings.language]
        )
        prepare_haystack(setup, self.haystack, lengths[-1], self.haystack.start_range)
        self.wording = load_table(setup, settings.language)
        if follows_upstream(setup, self.wording):
            self.settings = _with_upstreams_defaults(settings)
        buffer = self.settings.length_buffer
        if buffer != _upstreams_buffer(settings):
            setup.notes.depart("settings", "the lengths do not hold back upstream's length_buffer")
        self.prompt = self.wording[f"{self.name}_{settings.question_position}"]
        self.row_bytes = BYTES_A_TOKEN * sum(lengths) // len(lengths)
        self.length_basis = PROMPT_AND_REPLY if buffer is None else CONTEXT_AND_BUFFER
        self.clues = {"prompts": {self.name: self.prompt}, "buffer": buffer, **self.load(setup)}

    @property
    def metric(self) -> Metric:
        return self.choices.retrieval_metric

    @abstractmethod
    def grid(self, lengths: Sequence[int]) -> list[HaystackCell]: ...

    @abstractmethod
    def load(self, setup: Setup) -> Clues:
        """Load what the needles are drawn from, and give the solver's clues about it."""

    @abstractmethod
    def puzzle(self, cell: HaystackCell, sample: int) -> Puzzle: ...

    def row(self, cell: HaystackCell, sample: int) -> Draft:
        settings = self.settings
        puzzle = self.puzzle(cell, sample)
        length = cell.length - self.headroom
        frame = Frame(*template(self.prompt).around("context", puzzle.values))
        start = self.haystack.draw_start(self.stream("filler", sample))
        room = settings.max_new_tokens or self._room(length, frame, puzzle)
        if settings.length_buffer is None:
            context, n_tokens = fit_prompt(
                self.haystack, start, puzzle.needles, self.padding, frame, length - room
            )
        else:
            context = self._buffered(start, puzzle.needles, length - settings.length_buffer)
            n_tokens = count_prompt(self.haystack.tokenizer, frame, context)
        return Draft(
            prompt=make_prompt(frame, context, n_tokens),
            language=settings.language,
            answers=puzzle.answers,
            metric=self.metric,
            options=self.options,
            target_tokens=cell.length,
            max_new_tokens=room,
            depth=None if cell.percent is None else cell.percent / 100,
            columns=[NeedleColumns(sum(needle.role == "target" for needle in puzzle.needles))],
        )

    def _room(self, length: int, frame: Frame, puzzle: Puzzle) -> int:
        room = self._reply_room(length, frame, puzzle.needles)
        if not self.choices.room_for_gold:
            return room
        return room_for_gold(room, self.haystack.tokenizer, self.metric, puzzle.answers)

    def _set_inline(self) -> Clues:
        """Put needles inside paragraphs, where the version does, and give the solver's clue."""
        if not self.choices.inline_needles:
            return {}
        self.padding = inline_padding(self.settings.language)
        return {"padding": list(self.padding)}

    def _reply_room(self, length: int, frame: Frame, needles: Sequence[Needle]) -> int:
        """In a short cell, the reply gets at most half of what the prompt and needles leave."""
        if length >= _ROOMY_LENGTH or self.settings.length_buffer is not None:
            return self.reply_room
        left = length - count_prompt(self.haystack.tokenizer, frame, needles)
        return max(min(self.reply_room, left // 2), _LEAST_REPLY_ROOM)

    def _buffered(self, start: int, needles: Sequence[Needle], budget: int) -> list[Part]:
        try:
            return fit_context(self.haystack, start, needles, self.padding, budget).context
        except TooShort:  # Upstream's rule leaves such a cell with its needles alone.
            return plant(self.haystack, start, start, needles, self.padding)


def _context_and_buffer(row: Row, tokenizer: Tokenizer, clues: Clues) -> int | None:
    _, context, _ = row.split_context()
    gap, _ = clues.get("padding", _ON_ITS_OWN_LINE)
    if context == "".join(needle.text + gap for needle in row.needles):
        return None  # The buffer left no room for any haystack.
    return tokenizer.count(context) + clues["buffer"]


CONTEXT_AND_BUFFER = LengthBasis("context_and_buffer", _context_and_buffer)


class Single(HaystackTask):
    name = "single"
    reply_room = 128

    def grid(self, lengths: Sequence[int]) -> list[HaystackCell]:
        return [HaystackCell(length, percent) for length in lengths for percent in self.percents]

    def load(self, setup: Setup) -> Clues:
        self.facts = Facts(setup, self.settings.language, self.settings.split)
        clues: dict[str, object] = {"forms": self.facts.forms()}
        if setup.sources.record("needles").place == "built-in":
            clues.update(self._set_inline())
        return clues

    def puzzle(self, cell: HaystackCell, sample: int) -> Puzzle:
        [fact] = self.facts.draw(self.stream("needles", sample), 1)
        needle = Needle(fact.needle, depth=(cell.percent or 0) / 100)
        return Puzzle([needle], {"question": fact.full_question}, [fact.keyword])


class MultiRetrieval(Single):
    name = "multi_retrieval"
    reply_room = 512
    samples = 25

    def grid(self, lengths: Sequence[int]) -> list[HaystackCell]:
        return [HaystackCell(length) for length in lengths]

    def puzzle(self, cell: HaystackCell, sample: int) -> Puzzle:
        facts = self.facts.draw(self.stream("needles", sample), len(self.percents))
        depths = [percent / 100 for percent in self.percents]
        needles = at_depths([Needle(fact.needle) for fact in facts], depths)
        separator = self.wording["question_separator"]
        values = {
            "questions": separator.join(fact.question for fact in facts),
            "formats": separator.join(fact.format for fact in facts),
        }
        return Puzzle(needles, values, [fact.keyword for fact in facts])


class MultiReasoning(HaystackTask):
    name = "multi_reasoning"
    metric = BOXED_MATCH
    options: Mapping[str, bool] = {}
    settings: ReasoningSettings

    def grid(self, lengths: Sequence[int]) -> list[HaystackCell]:
        counts = sorted(set(self.settings.n_needles or _CHAIN_SIZES))
        return [
            HaystackCell(length, percent, count)
            for length in lengths
            for percent in self.percents
            for count in counts
        ]

    def load(self, setup: Setup) -> Clues:
        self.kinship = Kinship(setup, self.settings.language, self.wording)
        clues = self.kinship.clues()
        if self.kinship.has_decoys:
            clues.update(self._set_inline())
        return clues

    def puzzle(self, cell: HaystackCell, sample: int) -> Puzzle:
        count = cell.n_needles or 1
        sampler = self.stream("needles", count, sample)
        decoys = DECOY_LINES if self.kinship.has_decoys else 0
        line, *others = self.kinship.draw(sampler, [count] * (1 + decoys))
        if self.choices.equal_lines and others:
            needles = _side_by_side(line, others, cell.percent or 0, sampler)
        else:
            needles = _each_at_its_depth(line, others, cell.percent or 0, sampler)
        if others:
            needles = sampler.shuffled(needles)  # Of needles at one depth, any may come first.
        return Puzzle(needles, {"person": line.names[-1]}, [line.names[0]])


def _side_by_side(line: Line, others: list[Line], percent: float, sampler: Sampler) -> list[Needle]:
    """Facts of one generation share a depth, so nearness says nothing of who is related."""
    order = sampler.shuffled(range(len(line.facts)))
    needles = _spaced([line.facts[index] for index in order], "target", percent)
    for other in others:
        needles += _spaced([other.facts[index] for index in order], "distractor", percent)
    return needles


def _each_at_its_depth(
    line: Line, others: list[Line], percent: float, sampler: Sampler
) -> list[Needle]:
    needles = _spaced(sampler.shuffled(line.facts), "target", percent)
    for other in others:
        facts = sampler.shuffled(other.facts)
        needles += _spaced(facts, "distractor", sampler.choice(PERCENTS))
    return needles


def _spaced(
    facts: list[str], role: Literal["target", "distractor"], percent: float
) -> list[Needle]:
    # Near the end the spacing shrinks; at the very end the chain also starts a little early.
    first = max(min(percent / 100, 1 - _CLOSEST_SPACING * (len(facts) - 1)), 0)
    spacing = min(_CHAIN_SPACING, (1 - first) / max(len(facts) - 1, 1))
    return [Needle(fact, role, first + spacing * position) for position, fact in enumerate(facts)]
