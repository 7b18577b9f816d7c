"""Facts with distractors, where several of a context's facts are asked about."""

from collections.abc import Iterator
from itertools import islice, product
from typing import NamedTuple

from longneedle.authoring import (
    Draft,
    LongneedleError,
    Needle,
    Setup,
    count_prompt,
    fit_prompt,
    make_prompt,
)
from longneedle.authoring.tools.haystacks import inline_padding
from longneedle.authoring.tools.lengths import SLACK, room_for_gold
from longneedle.authoring.tools.prompts import Part
from longneedle.suites.niah.facts import Fact
from longneedle.suites.niah.tasks import OPTIONS, FactCell, FactColumns, Facts, FactSettings, holds

_REPLY_ROOM = 128
# Built-in questions differ by at most so many tokens, with the names that are drawn for them.
_BUILT_IN_SPREAD = 16
# Without anchors, two questions can differ by a little more than their own counts do.
_JOIN_MARGIN = 4


class _Context(NamedTuple):
    group: int
    sample: int
    parts: list[Part]
    reply_room: int


class SharedFacts(Facts):
    """It has every cell of `Facts`, in groups. Each group has one context for each sample."""

    def __init__(self, setup: Setup, settings: FactSettings) -> None:
        super().__init__(setup, settings)
        self._check_enough_facts(settings)
        self.share_contexts(settings.questions)
        self._tokenizer = self.grid.haystack.tokenizer
        self._groups = self._grouped_cells()
        self._group_of = {cell: number for number, own in enumerate(self._groups) for cell in own}
        self.cells = list(self._group_of)
        self._cell_numbers = {cell: number for number, cell in enumerate(self.cells)}
        self._last: _Context | None = None
        self.slack = SLACK + self._spread_of_questions() + 2 * _JOIN_MARGIN
        for group in self._groups:  # A length that is too short is refused before any is written.
            self.row(group[0], 0)

    def _check_enough_facts(self, settings: FactSettings) -> None:
        wanted = settings.questions
        if wanted > self.count:
            raise LongneedleError(
                f"questions={wanted} needs as many facts, and there are {self.count}. Lower it."
            )
        if wanted > settings.distractors + 1:
            raise LongneedleError(
                f"questions={wanted} asks about a row's distractors too, and it has "
                f"{settings.distractors}. Set distractors={wanted - 1} or more."
            )

    def _spread_of_questions(self) -> int:
        if not self.facts:
            return _BUILT_IN_SPREAD
        sizes = [self._tokenizer.count(self.frame(fact).after) for fact in self.facts]
        return max(sizes) - min(sizes)

    def _grouped_cells(self) -> list[list[FactCell]]:
        """A cell joins the first group that has room, and no fact that clashes with its own."""
        sampler = self.stream("groups")
        places = [sampler.shuffled(self.grid.cells) for _ in range(self.count)]
        facts = sampler.shuffled(range(self.count))
        groups: list[list[FactCell]] = []
        with_room: list[list[FactCell]] = []
        for step, fact in product(range(len(self.grid.cells)), facts):
            group = next((own for own in with_room if self._can_join(fact, own)), None)
            if group is None:
                group = []
                groups.append(group)
                with_room.append(group)
            group.append(FactCell(places[fact][step], fact))
            if len(group) == self.rows_a_context:
                with_room.remove(group)
        return groups

    def _can_join(self, number: int, group: list[FactCell]) -> bool:
        if not self.facts:  # Built-in facts have values that are drawn anew for each sample.
            return all(number != cell.fact for cell in group)
        fact = self.facts[number]
        others = [self.facts[cell.fact] for cell in group]
        return not any(_answers(fact, other) or _answers(other, fact) for other in others)

    def cell_and_sample_at(self, index: int) -> tuple[int, int]:
        sample, cell_number = divmod(index, len(self.cells))
        return cell_number, sample

    def indices_on_context(self, cell_number: int, sample: int) -> list[int]:
        group = self._groups[self._group_of[self.cells[cell_number]]]
        return [sample * len(self.cells) + self._cell_numbers[cell] for cell in group]

    def _unasked(self, asked: list[Fact], group: int, sample: int) -> Iterator[Needle]:
        sampler = self.stream("unasked", group, sample)
        for number in sampler.distinct(self.count):
            other = self.fact(number, sample)
            if not any(_answers(other, fact) for fact in asked):
                yield Needle(other.text, "distractor", sampler.random())

    def _context(self, group: int, sample: int) -> _Context:
        cells = self._groups[group]
        asked = [self.fact(cell.fact, sample) for cell in cells]
        needles = [
            Needle(fact.text, "distractor", cell.place.depth)
            for fact, cell in zip(asked, cells, strict=True)
        ]
        needles += islice(self._unasked(asked, group, sample), self.distractors + 1 - len(asked))
        settings = self.grid.settings
        room = settings.max_new_tokens or max(
            room_for_gold(_REPLY_ROOM, self._tokenizer, self.metric, fact.answers) for fact in asked
        )
        frames = map(self.frame, asked)
        longest = max(frames, key=lambda frame: count_prompt(self._tokenizer, frame, []))
        haystack = self.grid.haystack
        start = haystack.draw_start(self.stream("filler", sample))
        padding = inline_padding(settings.language)
        budget = settings.length - self.headroom - room - _JOIN_MARGIN
        parts, _ = fit_prompt(haystack, start, needles, padding, longest, budget)
        return _Context(group, sample, parts, room)

    def row(self, cell: FactCell, sample: int) -> Draft:
        group = self._group_of[cell]
        if not self._last or (self._last.group, self._last.sample) != (group, sample):
            self._last = self._context(group, sample)
        fact = self.fact(cell.fact, sample)
        parts = [_as_asked(part, fact) for part in self._last.parts]
        frame = self.frame(fact)
        return Draft(
            prompt=make_prompt(frame, parts, count_prompt(self._tokenizer, frame, parts)),
            answers=fact.answers,
            metric=self.metric,
            options=OPTIONS,
            max_new_tokens=self._last.reply_room,
            target_tokens=cell.place.length,
            depth=cell.place.depth,
            language=self.grid.settings.language,
            columns=[FactColumns(fact.question), *self.context_columns(f"{group}-{sample}")],
        )


def _answers(fact: Fact, asked: Fact) -> bool:
    """Whether `fact` would answer the question of `asked`."""
    return fact.text == asked.text or holds(fact.text, asked.answers)


def _as_asked(part: Part, fact: Fact) -> Part:
    if isinstance(part, Needle) and part.text == fact.text:
        return part._replace(role="target")
    return part
