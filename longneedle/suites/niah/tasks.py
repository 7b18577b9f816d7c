"""Facts, or a pass key, at each depth of a haystack."""

from itertools import islice
from pathlib import Path
from typing import Annotated, NamedTuple

from msgspec import Meta

from longneedle.authoring import (
    CONTAINS_ANY,
    PROMPT_AND_REPLY,
    Columns,
    Draft,
    Frame,
    GridCell,
    GridSettings,
    GridTask,
    Haystack,
    Needle,
    NeedleGrid,
    Setup,
    fill,
    load_wording,
    plain_text,
    template,
)
from longneedle.suites.niah.facts import BUILT_IN, Fact, built_in_fact, read_facts

WORDING_FILE = Path(__file__).parent / "data" / "wording.toml"
OPTIONS = {"whole_word": True, "normalize": True}
_PLACEHOLDERS = {"prompt": "context! question", "passkey_prompt": "context!", "passkey": "key"}
_SAMPLES_SEARCHED = 5


class FactSettings(GridSettings, frozen=True, kw_only=True):
    distractors: Annotated[int, Meta(ge=0, le=1000)] = 0  # How many of the other facts to add.


class FactColumns(Columns, frozen=True):
    question: str


class FactCell(NamedTuple):
    place: GridCell
    fact: int

    @property
    def label(self) -> str:
        return f"{self.place.label}-fact{self.fact}"


def _holds(text: str, answers: list[str]) -> bool:
    return bool(CONTAINS_ANY.function(text, answers, strip_reasoning=False, **OPTIONS))


class Facts(GridTask[FactCell]):
    length_basis = PROMPT_AND_REPLY
    columns = (FactColumns,)

    def __init__(self, setup: Setup, settings: FactSettings) -> None:
        self.grid = NeedleGrid(setup, settings, "facts")
        self.wording = load_wording(setup, WORDING_FILE, "niah", _PLACEHOLDERS)
        self.facts = setup.sources.load("facts", read_facts)
        self.count = len(self.facts or BUILT_IN)
        cells = [FactCell(place, fact) for fact in range(self.count) for place in self.grid.cells]
        super().__init__(setup, settings, "facts", cells, 1)
        self.distractors, self.row_bytes = settings.distractors, self.grid.row_bytes
        self.clues = {"built_in": not self.facts}
        if self.facts:
            setup.check_train_split("facts")
            self._note_doubtful(setup, self.facts)
        longest = max(cells, key=lambda cell: len(repr(self._fact(cell.fact, 0))))
        self.row(longest, 0)  # A length that is too short is refused before any row is written.

    def _note_doubtful(self, setup: Setup, facts: list[Fact]) -> None:
        samples = range(min(setup.recipe.samples or 1, _SAMPLES_SEARCHED))
        filler = plain_text(" ".join(self.grid.filler(self.grid.cells[0], n) for n in samples))
        for fact in facts:
            for answer in fact.answers:
                if plain_text(answer) in filler and _holds(filler, [answer]):
                    setup.notes.add(f"The answer {answer!r} already occurs in the haystack.")
            if _holds(fact.question, fact.answers):
                setup.notes.add(f"The question {fact.question!r} gives its own answer away.")
            if not _holds(fact.text, fact.answers):
                setup.notes.add(f"The answer {fact.answers[0]!r} is not a word of its fact.")

    def _fact(self, number: int, sample: int) -> Fact:
        if self.facts:
            return self.facts[number]
        return built_in_fact(number, self.stream("fact", number, sample))

    def row(self, cell: FactCell, sample: int) -> Draft:
        fact, sampler = self._fact(cell.fact, sample), self.stream("others", cell.fact, sample)
        others = (self._fact(number, sample) for number in sampler.distinct(self.count))
        unlike = (o for o in others if o.text != fact.text and not _holds(o.text, fact.answers))
        needles = [Needle(fact.text, depth=cell.place.depth)] + [
            Needle(other.text, "distractor", sampler.random())
            for other in islice(unlike, self.distractors)
        ]
        frame = Frame(
            *template(self.wording["prompt"]).around("context", {"question": fact.question})
        )
        return self.grid.hide(
            cell.place,
            sample,
            needles,
            frame,
            fact.answers,
            metric=CONTAINS_ANY,
            options=OPTIONS,
            columns=[FactColumns(fact.question)],
        )


class Passkey(NeedleGrid[GridSettings]):
    def __init__(self, setup: Setup, settings: GridSettings) -> None:
        self.wording = load_wording(setup, WORDING_FILE, "niah", _PLACEHOLDERS)
        haystack = None
        if not setup.sources.has_file("haystack"):
            filler = " ".join([fill(self.wording["passkey_filler"])] * 200)
            haystack = Haystack(setup.tokenizer.load(), [filler], " ")
        super().__init__(setup, settings, "passkey", haystack=haystack)
        self.clues = {"passkey": self.wording["passkey"]}

    def row(self, cell: GridCell, sample: int) -> Draft:
        lowest = 10_000 if "test" in self.splits else 100_000  # No key is in both splits.
        key = str(lowest + self.stream("key", str(cell.depth), sample).below(9 * lowest))
        frame = Frame(*template(self.wording["passkey_prompt"]).around("context", {}))
        needle = fill(self.wording["passkey"], key=key)
        return self.hide(cell, sample, needle, frame, [key], metric=CONTAINS_ANY, options=OPTIONS)
