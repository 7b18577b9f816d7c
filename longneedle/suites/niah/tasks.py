"""Facts, or a pass key, at each depth of a haystack."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated, NamedTuple

from msgspec import Meta

from longneedle.authoring import (
    CONTAINS_ANY,
    Columns,
    Draft,
    Frame,
    GridCell,
    GridSettings,
    GridTask,
    LongneedleError,
    Needle,
    NeedleGrid,
    Setup,
    fill,
    template,
)
from longneedle.authoring.tools.declaring import QuestionCount
from longneedle.authoring.tools.haystacks import Haystack
from longneedle.authoring.tools.lengths import PROMPT_AND_REPLY
from longneedle.authoring.tools.metrics import plain_text
from longneedle.authoring.tools.wording import load_wording
from longneedle.suites.niah.fact_files import looks_respelled, read_facts
from longneedle.suites.niah.facts import BUILT_IN, Fact, built_in_fact
from longneedle.suites.niah.versions import NiahChoices

WORDING_FILE = Path(__file__).parent / "data" / "wording.toml"
OPTIONS = {"whole_word": True, "normalize": True}
_PLACEHOLDERS = {"prompt": "context! question", "passkey_prompt": "context!", "passkey": "key"}
_SAMPLES_SEARCHED = 5  # The filler of so many samples is searched for the answers.
_FILLER_LINES = 200  # The haystack repeats them as often as a row needs.


class FactSettings(GridSettings, frozen=True, kw_only=True):
    distractors: Annotated[int, Meta(ge=0, le=1000)] = 0  # How many of the other facts to add.
    questions: QuestionCount = 1


class FactColumns(Columns, frozen=True):
    question: str


class FactCell(NamedTuple):
    place: GridCell
    fact: int

    @property
    def label(self) -> str:
        return f"{self.place.label}-fact{self.fact}"


def holds(text: str, answers: list[str]) -> bool:
    return bool(CONTAINS_ANY.function(text, answers, strip_reasoning=False, **OPTIONS))


def _check_spelling(facts: list[Fact]) -> None:
    for fact in facts:
        if not holds(fact.text, fact.answers) and looks_respelled(fact.answers[0], fact.text):
            raise LongneedleError(
                f"The answer {fact.answers[0]!r} is not spelled as in its fact, {fact.text!r}. A "
                "spreadsheet may have changed it. Format that column as text, and type it again."
            )


class Facts(GridTask[FactCell]):
    length_basis = PROMPT_AND_REPLY
    columns: Sequence[type[Columns]] = (FactColumns,)

    def __init__(self, setup: Setup, settings: FactSettings) -> None:
        self.grid = NeedleGrid(setup, settings, "facts")
        self.wording = load_wording(setup, WORDING_FILE, "niah", _PLACEHOLDERS)
        choices = setup.choices(NiahChoices)
        self.metric = choices.metric
        read = partial(read_facts, as_table=choices.facts_as_table)
        self.facts = setup.sources.load("facts", read, variant=choices.facts_as_table)
        self.count = len(self.facts or BUILT_IN)
        cells = [FactCell(place, fact) for fact in range(self.count) for place in self.grid.cells]
        super().__init__(setup, settings, "facts", cells, 1)
        self.distractors = settings.distractors
        self.names_split = settings.split if choices.names_by_split else None
        self.row_bytes = self.grid.row_bytes
        self.clues = {"built_in": not self.facts}
        if self.facts:
            setup.check_train_split("facts")
            if choices.refuses_respelled:
                _check_spelling(self.facts)
            self._note_doubtful(setup, self.facts)
        longest = max(cells, key=lambda cell: len(repr(self.fact(cell.fact, 0))))
        # A length that is too short is refused before any row is written.
        self._lone_row(longest, 0)

    def _note_doubtful(self, setup: Setup, facts: list[Fact]) -> None:
        samples = range(min(setup.recipe.samples or 1, _SAMPLES_SEARCHED))
        filler = plain_text(" ".join(self.grid.filler(self.grid.cells[0], n) for n in samples))
        for fact in facts:
            for answer in fact.answers:
                if plain_text(answer) in filler and holds(filler, [answer]):
                    setup.notes.add(f"The answer {answer!r} already occurs in the haystack.")
            if holds(fact.question, fact.answers):
                setup.notes.add(f"The question {fact.question!r} gives its own answer away.")
            if not holds(fact.text, fact.answers):
                setup.notes.add(
                    f"The answer {fact.answers[0]!r} is not a word of its fact. Spell it as the "
                    "fact does."
                )

    def fact(self, number: int, sample: int) -> Fact:
        if self.facts:
            return self.facts[number]
        return built_in_fact(number, self.stream("fact", number, sample), self.names_split)

    def _distractors(self, number: int, sample: int) -> Iterator[Needle]:
        """The other facts, in random order, less any that would answer the question too."""
        fact = self.fact(number, sample)
        sampler = self.stream("others", number, sample)
        for other_number in sampler.distinct(self.count):
            other = self.fact(other_number, sample)
            if other.text != fact.text and not holds(other.text, fact.answers):
                yield Needle(other.text, "distractor", sampler.random())

    def frame(self, fact: Fact) -> Frame:
        prompt = template(self.wording["prompt"])
        return Frame(*prompt.around("context", {"question": fact.question}))

    def row(self, cell: FactCell, sample: int) -> Draft:
        return self._lone_row(cell, sample)

    def _lone_row(self, cell: FactCell, sample: int) -> Draft:
        """`__init__` calls this, since a subclass's `row` cannot run before its own `__init__`."""
        fact = self.fact(cell.fact, sample)
        needles = [Needle(fact.text, depth=cell.place.depth)]
        needles += islice(self._distractors(cell.fact, sample), self.distractors)
        return self.grid.hide(
            cell.place,
            sample,
            needles,
            self.frame(fact),
            fact.answers,
            metric=self.metric,
            options=OPTIONS,
            columns=[FactColumns(fact.question)],
        )


class Passkey(NeedleGrid[GridSettings]):
    def __init__(self, setup: Setup, settings: GridSettings) -> None:
        self.wording = load_wording(setup, WORDING_FILE, "niah", _PLACEHOLDERS)
        haystack = None
        if not setup.sources.has_file("haystack"):
            filler = " ".join([fill(self.wording["passkey_filler"])] * _FILLER_LINES)
            haystack = Haystack(setup.tokenizer.load(), [filler], " ")
        super().__init__(setup, settings, "passkey", haystack=haystack)
        self.metric = setup.choices(NiahChoices).metric
        self.clues = {"passkey": self.wording["passkey"]}

    def row(self, cell: GridCell, sample: int) -> Draft:
        lowest = 10_000 if "test" in self.splits else 100_000  # No key is in both splits.
        key = str(lowest + self.stream("key", str(cell.depth), sample).below(9 * lowest))
        frame = Frame(*template(self.wording["passkey_prompt"]).around("context", {}))
        needle = fill(self.wording["passkey"], key=key)
        return self.hide(cell, sample, needle, frame, [key], metric=self.metric, options=OPTIONS)
