"""NoLiMa's rows: each question, in each haystack, at each depth."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Annotated, NamedTuple

from msgspec import Meta

from longneedle.authoring import (
    BYTES_A_TOKEN,
    CONTAINS_ANY,
    HAYSTACK_ALONE,
    BriefRow,
    Clues,
    Columns,
    Draft,
    Frame,
    GridTask,
    Haystack,
    LanguageCode,
    Length,
    LongneedleError,
    Needle,
    Padding,
    Part,
    Percents,
    Pin,
    Row,
    Sampler,
    Settings,
    Setup,
    Unsolvable,
    Wording,
    assigned,
    builtin_haystack,
    count_prompt,
    data_toml,
    escape,
    fill,
    fit_haystack,
    load_documents,
    load_wording,
    make_prompt,
    plant,
    prepare_haystack,
    some,
    template,
)
from longneedle.suites.nolima.needle_sets import (
    CREDIT,
    WORDING_FILE,
    SetQuestion,
    data_pin,
    load_questions,
)

BOOKS = data_pin(
    {
        f"haystack/rand_shuffle/rand_book_{number}.txt": checksum
        for number, checksum in enumerate(
            (
                "1f7bdc697141b888565c851e6c34dbd649aaf580280eae92199561c4f0e93dab",
                "e77a1c8c52b31b0cb02b4b78af2e4f662ef7baaf0cfca52d84b33c710e353357",
                "3a45fdf98871e0a0e4924037661646b6ec20ecea490e2195fbd7103582782010",
                "9cf0ee84b8969c7a6a3b607d241af6b4f4dd4d6ab13ae8464d8cd4787ad5f618",
                "0424d75836f692d04c07c14dad362828e89ff69c802c7021774a32ec289a62b9",
            ),
            1,
        )
    }
)
WORDING = Pin(
    "github",
    "adobe-research/NoLiMa",
    "7532e4eebf095c5540dc256900a63968da58a9d0",
    {
        "evaluation/async_api_connector.py": (
            "79094522ffb1523bca4a0d41ba9ea338a598953086af030d574311eee9d8c54b"
        ),
        "evaluation/run_tests.py": (
            "3ad47595b8bc6b96f26a6ebacc7eb9aaa4efe75dd787fc697f8120c3d4c83fcc"
        ),
    },
    "adobe-research",
    CREDIT,
)
PADDING = Padding(" ", "\n")
_PLACEHOLDERS = {
    "prompt": "haystack! question",
    "prompt_with_reasoning": "haystack! question",
    "choices": "question names",
}
_DISTRACTOR_DISTANCE = 0.2
_CHOICES = 4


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


def _haystacks(setup: Setup, settings: NolimaSettings) -> list[Haystack]:
    """One for each document, or for each run of documents where there are more than asked for."""
    tokenizer, count = setup.tokenizer.load(), settings.haystacks
    documents = load_documents(setup, BOOKS)
    if documents is None:
        return [
            builtin_haystack(setup, settings.language, f"book{n}", "\n\n") for n in range(count)
        ]
    count = min(count, len(documents))
    edges = [len(documents) * number // count for number in range(count + 1)]
    return setup.cache.get(
        (tokenizer, setup.sources.record("haystack").sha256, count),
        lambda: [Haystack(tokenizer, documents[a:b]) for a, b in pairwise(edges)],
    )


class Nolima(GridTask[NolimaCell]):
    length_basis = HAYSTACK_ALONE
    columns = (NolimaColumns,)

    def __init__(
        self, setup: Setup, settings: NolimaSettings, name: str, wording: Wording | None = None
    ) -> None:
        """`wording`, if given, replaces the needle set's own prompts."""
        self.settings, self.tokenizer = settings, setup.tokenizer.load()
        questions = load_questions(setup, name)
        setup.check_train_split("needles")
        self.builtin_set = name if setup.sources.record("needles").place == "built-in" else None
        self.wording = wording or load_wording(
            setup, WORDING_FILE, "nolima", _PLACEHOLDERS, WORDING, _read_upstream_wording
        )
        self.own_prompts = not wording and setup.sources.record("wording").place != "user"
        planted = [question for question in questions if not question.entry.context]
        self.haystacks = _haystacks(setup, settings) if planted else []
        self.stops = []
        for haystack in self.haystacks:
            prepare_haystack(setup, haystack, settings.length)
            self.stops.append(fit_haystack(haystack, 0, settings.length))
        self.free_names = self._free_names(planted)
        percents = sorted(set(settings.depths or range(0, 101, 4)))
        places = [(n, percent) for n in range(len(self.haystacks)) for percent in percents]
        cells = [
            NolimaCell(question, *place)
            for question in questions
            for place in ([(None, None)] if question.entry.context else places)
        ]
        super().__init__(setup, settings, name, cells, 1)
        longest = max(len(question.entry.context or "") for question in questions)
        self.row_bytes = max(BYTES_A_TOKEN * settings.length, longest)
        given = [question.label for question in questions if question.gold_answers]
        self.clues = {"padding": list(PADDING), "questions_with_given_answers": given}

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

    def row(self, cell: NolimaCell, sample: int) -> Draft:
        question, entry = cell.question, cell.question.entry
        sampler = self.stream("needles", question.label, cell.haystack or 0, sample)
        names = sampler.shuffled(entry.character_set or [""])
        if cell.haystack is not None and entry.character_set:
            names.sort(key=lambda name: name not in self.free_names[cell.haystack or 0])
        asked = fill(question.text, CHAR=names[0])
        if self.builtin_set == "mc":
            choices = ", ".join(sampler.shuffled(names[:_CHOICES]))
            asked = fill(self.wording["choices"], question=asked, names=choices)
        prompt = self.wording["prompt_with_reasoning" if self.builtin_set == "cot" else "prompt"]
        system = fill(self.wording["system"])
        if self.own_prompts:
            prompt, system = entry.task_template or prompt, entry.system_prompt or system
        frame = Frame(*template(prompt).around("haystack", {"question": asked}), system)
        context = [entry.context] if entry.context else self._planted(cell, names, sampler)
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
            metric=CONTAINS_ANY,
            options={"ignore_case": False},
            target_tokens=None if entry.context else self.settings.length,
            max_new_tokens=self.settings.max_new_tokens or 192,
            depth=None if cell.percent is None else cell.percent / 100,
            columns=[columns],
        )

    def _planted(self, cell: NolimaCell, names: list[str], sampler: Sampler) -> list[Part]:
        haystack, stop = self.haystacks[cell.haystack or 0], self.stops[cell.haystack or 0]
        depth = (cell.percent or 0) / 100
        needle = Needle(fill(cell.question.needle, CHAR=names[0]), "target", depth)
        if not cell.question.distractor:
            return plant(haystack, 0, stop, [needle], PADDING)
        text = fill(cell.question.distractor, CHAR=names[-1])
        below, above = (
            max(depth - _DISTRACTOR_DISTANCE, 0),
            max(1 - depth - _DISTRACTOR_DISTANCE, 0),
        )
        draw = sampler.random() * (below + above)
        # Moving to sentence ends can bring the two too close; the far end is the last resort.
        for place in (draw if draw < below else 1 - (draw - below), float(depth < 0.5)):
            parts = plant(haystack, 0, stop, [needle, Needle(text, "distractor", place)], PADDING)
            first, second = (part.depth or 0.0 for part in parts if isinstance(part, Needle))
            if second - first >= _DISTRACTOR_DISTANCE:
                break
        return parts


def cluster(row: BriefRow) -> str:
    """A needle's questions rest on the same piece of knowledge, in any haystack."""
    columns = row.columns(NolimaColumns)
    return f"{columns.needle_id}-{columns.test_id}"


def solve(row: Row, clues: Clues) -> None:
    """Only a reader can make the link, so this checks that the needle alone names the answer."""
    context = row.split_context()[1]
    if row.depth is None:
        if not context.strip():
            raise Unsolvable("the context is empty")
        return
    targets = [needle.text for needle in row.needles if needle.role == "target"]
    if len(targets) != 1 or context.count(targets[0]) != 1:
        raise Unsolvable("the needle is not in the context exactly once")
    if row.columns(NolimaColumns).label in clues["questions_with_given_answers"]:
        return
    for name in row.answers:
        if not 0 < targets[0].count(name) == context.count(name):
            raise Unsolvable(f"{name} is not named in the needle and nowhere else")
