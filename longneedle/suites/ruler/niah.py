"""RULER's eight needle-in-a-haystack tasks: keys with values, some of them asked."""

from typing import Any, Literal, NamedTuple

import numpy as np

from longneedle.authoring import (
    Draft,
    Frame,
    LongneedleError,
    Needle,
    Setup,
    count_prompt,
    fill,
    fit_prompt,
    template,
)
from longneedle.authoring.tools.declaring import MAX_NEEDLES, NeedleCount, OnlyCell, QuestionCount
from longneedle.authoring.tools.haystacks import (
    ItemList,
    fit_count,
    running_total,
    spread,
    with_inserted,
)
from longneedle.authoring.tools.prompts import Part, at_depths
from longneedle.suites.ruler.key_values import (
    NUMBERS,
    PRESETS,
    KeysAndValues,
    Knobs,
    PuzzleMaker,
    clues_of,
)
from longneedle.suites.ruler.sources import load_table, load_words
from longneedle.suites.ruler.task import RulerSettings, RulerTask, draw_depths

Kind = Literal["numbers", "words", "uuids"]
_LEAST_POOL = 2048
_TRIAL_NEEDLES = 64
_TRIES = 100
# The reply's room is enough for its opening words and for each value.
_ROOM_TO_OPEN = 32
_ROOM_A_VALUE = {"numbers": 12, "words": 12, "uuids": 48}


class NiahSettings(RulerSettings, frozen=True, kw_only=True):
    type_haystack: Literal["essay", "noise", "needle"] | None = None
    type_needle_k: Kind | None = None
    type_needle_v: Kind | None = None
    num_needle_k: NeedleCount | None = None
    num_needle_v: NeedleCount | None = None
    num_needle_q: NeedleCount | None = None


class MultikeySettings(NiahSettings, frozen=True, kw_only=True):
    questions: QuestionCount = 1


class _Question(NamedTuple):
    puzzle: KeysAndValues
    frame: Frame
    answer_prefix: str
    budget: int


class _Context(NamedTuple):
    number: int
    parts: list[Part]
    depths: dict[str, float]  # Where each needle was asked to go, by its text.
    questions: list[_Question]
    prompt_tokens: list[int]  # With each question.


class Niah(RulerTask):
    reply_room = 128

    def __init__(self, setup: Setup, settings: NiahSettings, task: str) -> None:
        super().__init__(setup, settings, task)
        chosen: dict[str, Any] = {name: getattr(settings, name) for name in Knobs._fields}
        knobs = PRESETS[task]._replace(**{name: value for name, value in chosen.items() if value})
        self.knobs = knobs
        if max(knobs.num_needle_k, knobs.num_needle_q) * knobs.num_needle_v > MAX_NEEDLES:
            raise LongneedleError(f"Keys × values is over the limit of {MAX_NEEDLES:,} needles.")
        if isinstance(settings, MultikeySettings):
            self._check_enough_keys(settings.questions)
            self.share_contexts(settings.questions)
        self._last: _Context | None = None
        n_answers = knobs.num_needle_q * knobs.num_needle_v
        self.widen_room(_ROOM_TO_OPEN + _ROOM_A_VALUE[knobs.type_needle_v] * n_answers)
        self.wording = load_table(setup, "niah")
        words = None
        if "words" in (knobs.type_needle_k, knobs.type_needle_v):
            words = load_words(setup)
        self.maker = PuzzleMaker(knobs, self.wording, words)
        prompts = {number: self.wording[f"prompt_{number}"] for number in NUMBERS}
        self.clues = clues_of(self.wording, prompts)
        if knobs.type_haystack == "needle":
            self._fill_pool()
        else:
            self.haystack, self.padding = self.load_haystack(
                setup, knobs.type_haystack, self.wording
            )

    def _check_enough_keys(self, questions: int) -> None:
        knobs = self.knobs
        asked_keys = questions * knobs.num_needle_q
        if questions == 1 or asked_keys <= knobs.num_needle_k:
            return
        # A filler needle can be asked for too, if it is like the others: a key with one value.
        if knobs.type_haystack != "needle" or knobs.num_needle_v > 1:
            raise LongneedleError(
                f"questions={questions} asks for {asked_keys} keys, and a context of {self.task} "
                f"has {knobs.num_needle_k}. Lower it, or raise num_needle_k."
            )

    def _fill_pool(self) -> None:
        """Filler needles, half as many again as a row takes. Each row draws its own from them."""
        sampler = self.stream("pool")
        opening = self.maker.opening()
        trial = [self.maker.filler(sampler) for _ in range(_TRIAL_NEEDLES)]
        tokens = self.tokenizer.count("\n".join(line for _, line in trial)) / len(trial)
        size = max(int(1.5 * self.length / tokens), _LEAST_POOL)
        pool = [self.maker.filler(sampler) for _ in range(size)]
        self.pool_keys: dict[str, list[int]] = {}
        for index, (key, _) in enumerate(pool):
            self.pool_keys.setdefault(key, []).append(index)
        endings = [line[len(opening) :] for _, line in pool]
        self.pool = ItemList(self.tokenizer, endings, "\n", opening)
        self.slack = self.pool.slack()

    def row(self, cell: OnlyCell, sample: int) -> Draft:
        number, asked = divmod(sample, self.rows_a_context)
        if not self._last or self._last.number != number:
            self._last = self._context(number)
        context = self._last
        question = context.questions[asked]
        puzzle = question.puzzle
        targets = [needle.text for needle in puzzle.needles if needle.role == "target"]
        parts = [self._as_asked(part, targets) for part in context.parts]
        depth = context.depths[targets[0]] if puzzle.number == "one" else None
        fitted = (parts, context.prompt_tokens[asked])
        draft = self.draft_of(question.frame, fitted, question.answer_prefix, puzzle.answers, depth)
        draft.columns = self.context_columns(number)
        return draft

    def _as_asked(self, part: Part, targets: list[str]) -> Part:
        if not isinstance(part, Needle):
            return part
        if part.text in targets:
            return part._replace(role="target")
        if self.rows_a_context * self.knobs.num_needle_q > self.knobs.num_needle_k:
            return part.text  # The other questions' needles are this row's filler.
        return part._replace(role="distractor")

    def _context(self, number: int) -> _Context:
        """It is cut for its longest question, and drawn again if that leaves another too short."""
        sampler = self.stream("needles", number)
        for _ in range(_TRIES):
            puzzles = self.maker.puzzles(sampler, self.rows_a_context)
            unplaced = puzzles[0].needles
            depths = draw_depths(sampler, len(unplaced), self.knobs.type_haystack == "essay")
            questions = list(map(self._question, puzzles))
            longest = min(questions, key=self._room_for_context)
            parts, n_tokens = self._fitted(at_depths(unplaced, depths), longest, number)
            counts = [
                n_tokens if own is longest else count_prompt(self.tokenizer, own.frame, parts)
                for own in questions
            ]
            gaps = [own.budget - count for own, count in zip(questions, counts, strict=True)]
            if len(gaps) == 1 or all(0 <= gap <= self.slack for gap in gaps):
                by_text = dict(zip((needle.text for needle in unplaced), depths, strict=True))
                return _Context(number, parts, by_text, questions, counts)
        raise LongneedleError(
            f"The keys of {self.task} differ too much in length for {self.rows_a_context} rows to "
            "fill one context. Lower the setting questions."
        )

    def _question(self, puzzle: KeysAndValues) -> _Question:
        prompt = template(self.wording[f"prompt_{puzzle.number}"])
        frame = Frame(*prompt.around("context", puzzle.values))
        prefix = fill(self.wording[f"answer_prefix_{puzzle.number}"], **puzzle.values)
        return _Question(puzzle, frame, prefix, self.budget(prefix, puzzle.answers))

    def _room_for_context(self, question: _Question) -> int:
        return question.budget - self.tokenizer.count(question.frame.before + question.frame.after)

    def _fitted(
        self, needles: list[Needle], question: _Question, number: int
    ) -> tuple[list[Part], int]:
        frame = question.frame
        budget = question.budget
        if self.knobs.type_haystack == "needle":
            return self._among_needles(needles, question.puzzle.keys, frame, budget, number)
        start = self.haystack_start(self.haystack, number)
        return fit_prompt(self.haystack, start, needles, self.padding, frame, budget)

    def _among_needles(
        self, needles: list[Needle], keys: list[str], frame: Frame, budget: int, number: int
    ) -> tuple[list[Part], int]:
        order = self.stream("filler", number).permutation(len(self.pool.tokens))
        clashes = [index for key in keys for index in self.pool_keys.get(key, ())]
        if clashes:
            order = order[~np.isin(order, clashes)]

        def attempt(count: int) -> tuple[list[Part], int]:
            positions = spread([needle.depth or 0.0 for needle in needles], count)
            laid = with_inserted(order[:count], positions, [0] * len(needles))
            parts = self.pool.parts(laid, dict(zip(positions, needles, strict=True)))
            return parts, count_prompt(self.tokenizer, frame, parts)

        _, overhead = attempt(0)
        return fit_count(running_total(self.pool.tokens[order]), budget, overhead, attempt)
