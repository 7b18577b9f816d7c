"""NoLiMa's rows: each question, in each haystack, at each depth."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

from msgspec import Meta

from longneedle.authoring import (
    BriefRow,
    Columns,
    Draft,
    Frame,
    GridTask,
    Length,
    LongneedleError,
    Needle,
    Sampler,
    Settings,
    Setup,
    count_prompt,
    fill,
    make_prompt,
    prepare_haystack,
    template,
)
from longneedle.authoring.tools.declaring import LanguageCode, Percents
from longneedle.authoring.tools.haystacks import (
    Haystack,
    Padding,
    fit_haystack,
    inline_padding,
    plant,
    separate_haystacks,
)
from longneedle.authoring.tools.lengths import BYTES_A_TOKEN, HAYSTACK_ALONE
from longneedle.authoring.tools.messages import some
from longneedle.authoring.tools.prompts import Part
from longneedle.authoring.tools.wording import (
    UpstreamWording,
    Wording,
    assigned,
    data_toml,
    escape,
    load_wording,
)
from longneedle.suites.nolima.needle_sets import (
    DATA,
    INVERTED,
    WORDING_FILE,
    SetQuestion,
    load_questions,
)
from longneedle.suites.nolima.pins import BOOKS, LONG_BOOKS, WORDING
from longneedle.suites.nolima.versions import NolimaChoices

PADDING = Padding(" ", "\n")
_PLACEHOLDERS = {
    "prompt": "haystack! question",
    "prompt_with_reasoning": "haystack! question",
    "choices": "question names",
}
REPLY_ROOM = 192
METRIC_OPTIONS = {"ignore_case": False}
# Upstream keeps a distractor this share of the length away from the needle.
_DISTRACTOR_DISTANCE = 0.2
_STEPS_FROM_THE_MARGIN = (0.0, 0.04, 0.08)
_NAMES_TO_CHOOSE_FROM = 4
_DECOYS = 7
_SHORT_BOOKS_HOLD = 64_000
_PERCENTS = range(0, 101, 4)


class NolimaSettings(Settings, frozen=True, kw_only=True):
    length: Length
    depths: Percents | None = None
    haystacks: Annotated[int, Meta(ge=1, le=100)] = 5
    language: LanguageCode = "en"


class NolimaColumns(Columns, frozen=True):
    question: str
    needle_id: str
    test_id: str
    hop: str
    reasoning_type: str | None
    haystack_id: int | None

    @property
    def label(self) -> str:
        return f"{self.needle_id}-{self.test_id}-{self.hop}"


class NolimaCell(NamedTuple):
    question: SetQuestion
    haystack: int | None
    percent: float | None

    @property
    def label(self) -> str:
        if self.haystack is None:
            return self.question.label
        return f"{self.question.label}-haystack{self.haystack}-depth{self.percent:.10g}"


def _read_upstream_wording(paths: Sequence[Path]) -> Wording:
    return data_toml(WORDING_FILE)["nolima"] | {
        "system": escape(str(assigned(paths, "async_api_connector.py", "SYSTEM_PROMPT")[0])),
        "prompt": assigned(paths, "run_tests.py", "DEFAULT_TASK_TEMPLATE")[0],
    }


def _decoys(questions: Sequence[SetQuestion]) -> dict[str, list[str]]:
    """For each question, the needles of the same form about other things."""
    decoys = {}
    for question in questions:
        same_form = [other for other in questions if other.entry is question.entry]
        needles = [other.needle for other in same_form if other.test_id != question.test_id]
        decoys[question.label] = list(dict.fromkeys(needles))
    return decoys


def _grid(
    questions: Sequence[SetQuestion], haystacks: int, percents: Sequence[float]
) -> list[NolimaCell]:
    cells = []
    for question in questions:
        if question.entry.context:  # It brings its own text, so it has no haystack or depth.
            cells.append(NolimaCell(question, None, None))
            continue
        for haystack in range(haystacks):
            cells += [NolimaCell(question, haystack, percent) for percent in percents]
    return cells


class Nolima(GridTask[NolimaCell]):
    length_basis = HAYSTACK_ALONE
    columns = (NolimaColumns,)

    def __init__(
        self, setup: Setup, settings: NolimaSettings, name: str, wording: Wording | None = None
    ) -> None:
        """`wording`, if given, replaces the needle set's own prompts."""
        choices = setup.choices(NolimaChoices)
        self.settings = settings
        self.tokenizer = setup.tokenizer.load()
        questions = load_questions(setup, name)
        setup.check_train_split("needles")
        self.builtin_set = name if setup.sources.record("needles").place == "built-in" else None
        self._load_wording(setup, wording)
        self.metric = choices.metric
        self.distractor_margin = choices.distractor_margin
        self.padding = PADDING
        self.decoys = {}
        if self.builtin_set and choices.decoys:
            self.padding = inline_padding("en")
            self.decoys = _decoys(questions)
        planted = [question for question in questions if not question.entry.context]
        self.haystacks: list[Haystack] = []
        self.stops: list[int] = []  # Where each haystack is cut.
        if planted:
            self._load_haystacks(setup)
        self.free_names = self._free_names(planted)
        percents = sorted(set(settings.depths or _PERCENTS))
        self.decoy_percents = percents if len(percents) > _DECOYS else list(_PERCENTS)
        cells = _grid(questions, len(self.haystacks), percents)
        super().__init__(setup, settings, name, cells, samples=1)
        longest = max(len(question.entry.context or "") for question in questions)
        self.row_bytes = max(BYTES_A_TOKEN * settings.length, longest)
        given = [question.label for question in questions if question.gold_answers]
        self.clues = {"padding": list(self.padding), "questions_with_given_answers": given}

    def _load_wording(self, setup: Setup, given: Wording | None) -> None:
        self.wording = given or load_wording(
            setup, WORDING_FILE, "nolima", _PLACEHOLDERS, WORDING, _read_upstream_wording
        )
        self.uses_set_prompts = not given and setup.sources.record("wording").place != "user"
        is_upstreams = isinstance(self.wording, UpstreamWording)
        if is_upstreams and setup.choices(NolimaChoices).set_prompts_over_upstreams:
            self.uses_set_prompts = True

    def _load_haystacks(self, setup: Setup) -> None:
        settings = self.settings
        books = BOOKS
        if settings.length > _SHORT_BOOKS_HOLD and setup.choices(NolimaChoices).long_books:
            books = LONG_BOOKS
        self.haystacks = separate_haystacks(setup, settings.language, settings.haystacks, books)
        for haystack in self.haystacks:
            prepare_haystack(setup, haystack, settings.length)
            self.stops.append(fit_haystack(haystack, 0, settings.length - setup.recipe.headroom))

    def _free_names(self, questions: Sequence[SetQuestion]) -> list[set[str]]:
        """For each haystack, the characters that its text does not name."""
        name_sets = {tuple(question.entry.character_set or ()) for question in questions} - {()}
        names = {name for name_set in name_sets for name in name_set}
        free = [
            {name for name in names if haystack.text.find(name, 0, stop) < 0}
            for haystack, stop in zip(self.haystacks, self.stops, strict=True)
        ]
        for name_set in sorted(name_sets):
            if any(unused.isdisjoint(name_set) for unused in free):
                raise LongneedleError(
                    f"A haystack already names every character ({some(name_set)}). "
                    "Add other names to character_set, or use another haystack."
                )
        return free

    def _frame(self, cell: NolimaCell, question: str) -> Frame:
        key = "prompt_with_reasoning" if self.builtin_set == "cot" else "prompt"
        prompt = self.wording[key]
        system = fill(self.wording["system"])
        if self.uses_set_prompts:
            prompt = cell.question.entry.task_template or prompt
            system = cell.question.entry.system_prompt or system
        before, after = template(prompt).around("haystack", {"question": question})
        return Frame(before, after, system)

    def row(self, cell: NolimaCell, sample: int) -> Draft:
        question = cell.question
        entry = question.entry
        sampler = self.stream("needles", question.label, cell.haystack or 0, sample)
        # The first name is the needle's character, and the others go to decoys and choices.
        names = sampler.shuffled(entry.character_set or [""])
        if cell.haystack is not None and entry.character_set:
            free_names = self.free_names[cell.haystack]
            names.sort(key=lambda name: name not in free_names)
        asked = fill(question.text, CHAR=names[0])
        if self.builtin_set == "mc":
            offered = ", ".join(sampler.shuffled(names[:_NAMES_TO_CHOOSE_FROM]))
            asked = fill(self.wording["choices"], question=asked, names=offered)
        frame = self._frame(cell, asked)
        context: list[Part]
        if entry.context:
            context = [entry.context]
        else:
            context = self._planted(cell, names, sampler)
        columns = NolimaColumns(
            asked,
            str(entry.id),
            question.test_id,
            question.hop,
            entry.reasoning_type,
            cell.haystack,
        )
        return Draft(
            prompt=make_prompt(frame, context, count_prompt(self.tokenizer, frame, context)),
            language=self.settings.language,
            answers=question.gold_answers or names[:1],
            metric=self.metric,
            options=METRIC_OPTIONS,
            target_tokens=None if entry.context else self.settings.length,
            max_new_tokens=self.settings.max_new_tokens or REPLY_ROOM,
            depth=None if cell.percent is None else cell.percent / 100,
            columns=[columns],
        )

    def _decoy_needles(self, cell: NolimaCell, names: list[str], sampler: Sampler) -> list[Needle]:
        """Decoys are drawn and placed as the target is, so only the question tells them apart."""
        if not self.decoys:
            return []
        forms = sampler.sample(self.decoys[cell.question.label], _DECOYS)
        percents = sampler.shuffled(self.decoy_percents)
        free = [percent for percent in percents if percent != cell.percent]
        return [
            Needle(fill(form, CHAR=name), "distractor", percent / 100)
            for form, name, percent in zip(forms, names[1:], free, strict=False)
        ]

    def _planted(self, cell: NolimaCell, names: list[str], sampler: Sampler) -> list[Part]:
        haystack = self.haystacks[cell.haystack or 0]
        stop = self.stops[cell.haystack or 0]
        depth = (cell.percent or 0) / 100
        needle = Needle(fill(cell.question.needle, CHAR=names[0]), "target", depth)
        needles = [needle, *self._decoy_needles(cell, names, sampler)]
        if not cell.question.distractor:
            return plant(haystack, 0, stop, needles, self.padding)
        text = fill(cell.question.distractor, CHAR=names[-1])
        for place in _distractor_places(depth, self.distractor_margin, sampler):
            distractor = Needle(text, "distractor", place)
            parts = plant(haystack, 0, stop, [*needles, distractor], self.padding)
            reached = {part.text: part.depth or 0.0 for part in parts if isinstance(part, Needle)}
            is_apart = abs(reached[text] - reached[needle.text]) >= _DISTRACTOR_DISTANCE
            is_inside = self.distractor_margin <= reached[text] <= 1 - self.distractor_margin
            if is_apart and is_inside:
                break
        return parts


def _distractor_places(depth: float, margin: float, sampler: Sampler) -> list[float]:
    """Depths to try in turn, since moving to a sentence end can break either rule.

    The first is drawn. The next lead inwards from the far margin, and the last is the far end.
    """
    room_before = max(depth - _DISTRACTOR_DISTANCE - margin, 0)
    room_after = max(1 - depth - _DISTRACTOR_DISTANCE - margin, 0)
    draw = sampler.random() * (room_before + room_after)
    if draw < room_before:
        drawn = margin + draw
    else:
        drawn = 1 - margin - (draw - room_before)
    offsets = []
    if margin:
        offsets = [margin + step for step in _STEPS_FROM_THE_MARGIN]
    offsets.append(0.0)
    if depth < 0.5:
        return [drawn, *(1 - offset for offset in offsets)]
    return [drawn, *offsets]


def chance_of(set_name: str) -> float:
    """What a guess among the people of a built-in row scores. Upstream's rows have ten names."""
    if set_name == "mc":
        return 1 / _NAMES_TO_CHOOSE_FROM
    return 1 / (1 + _DECOYS)


def distractor_values(row: BriefRow) -> list[str]:
    """Only the built-in set has decoys that name people."""
    decoys = " ".join(needle.text for needle in row.needles if needle.role == "distractor")
    return [name for name in data_toml(DATA / "needles.toml")["names"] if name in decoys]


def cluster(row: BriefRow) -> str:
    """A needle's questions rest on the same piece of knowledge, in any haystack and word order."""
    columns = row.columns(NolimaColumns)
    fact = columns.needle_id.removesuffix(INVERTED)
    return f"{fact}-{columns.test_id}"
