"""What RULER's tasks share: one cell, a budget that covers the reply, and two haystacks."""

from collections.abc import Sequence

from longneedle.authoring import (
    BYTES_A_TOKEN,
    CONTAINS_ALL,
    PROMPT_AND_REPLY,
    Draft,
    Frame,
    GridTask,
    Haystack,
    LanguageCode,
    Length,
    OnlyCell,
    Padding,
    Part,
    Sampler,
    Settings,
    Setup,
    Wording,
    fill,
    line_ends,
    make_prompt,
    prepare_haystack,
    prose_haystack,
    room_for_gold,
)
from longneedle.suites.ruler.sources import ESSAYS

IN_A_SENTENCE, ON_A_LINE = Padding(" ", ""), Padding("\n", "")
_EVEN_DEPTHS = [round(100 * step / 39) / 100 for step in range(40)]


class RulerSettings(Settings, frozen=True, kw_only=True):
    length: Length
    language: LanguageCode = "en"


class RulerTask(GridTask[OnlyCell]):
    length_basis = PROMPT_AND_REPLY
    reply_room: int
    wording: Wording
    metric = CONTAINS_ALL

    def __init__(self, setup: Setup, settings: RulerSettings, task: str) -> None:
        super().__init__(setup, settings, task, [OnlyCell(f"len{settings.length}")], 500)
        self.tokenizer = setup.tokenizer.load()
        self.length, self.language = settings.length, settings.language
        self._given_room, self._room_grows = settings.max_new_tokens, setup.version >= 2
        self.row_bytes = BYTES_A_TOKEN * settings.length
        self._split = settings.split

    def widen_room(self, tokens: int) -> None:
        """For settings that ask for more answers, or longer ones, than upstream's."""
        if self._room_grows:
            self.reply_room = max(self.reply_room, tokens)

    def room(self, answers: list[str]) -> int:
        if self._given_room or not self._room_grows:
            return self._given_room or self.reply_room
        return room_for_gold(self.reply_room, self.tokenizer, self.metric, answers)

    def budget(self, answer_prefix: str, answers: list[str]) -> int:
        return (
            self.length - self.headroom - self.room(answers) - self.tokenizer.count(answer_prefix)
        )

    def haystack_start(self, haystack: Haystack, sample: int) -> int:
        """Upstream always reads from the start. Training rows vary, or the text would be learnt."""
        return 0 if self._split == "test" else haystack.draw_start(self.stream("filler", sample))

    def draft_of(
        self,
        frame: Frame,
        fitted: tuple[list[Part], int],
        answer_prefix: str,
        answers: list[str],
        depth: float | None = None,
    ) -> Draft:
        return Draft(
            prompt=make_prompt(frame, *fitted),
            language=self.language,
            answer_prefix=answer_prefix,
            answers=answers,
            metric=self.metric,
            target_tokens=self.length,
            max_new_tokens=self.room(answers),
            depth=depth,
        )

    def load_haystack(self, setup: Setup, kind: str, wording: Wording) -> tuple[Haystack, Padding]:
        if kind == "essay":
            haystack = essays(setup, self.language, self._split)
            last_start = 0 if self._split == "test" else haystack.start_range
            prepare_haystack(setup, haystack, self.length, last_start)
            return haystack, IN_A_SENTENCE
        lines = ["\n".join([fill(wording["noise"]).strip()] * 64)]
        haystack = setup.cache.get(
            (self.tokenizer, setup.text_version, *lines),
            lambda: Haystack(self.tokenizer, lines, "\n", line_ends, setup.text_version),
        )
        haystack.position_after(self.length)
        return haystack, ON_A_LINE


def _on_one_line(document: str) -> str:
    return " ".join(document.split())


def essays(setup: Setup, language: str, split: str) -> Haystack:
    return prose_haystack(setup, language, split, ESSAYS, " ", _on_one_line)


def draw_depths(sampler: Sampler, count: int, even: bool) -> Sequence[float]:
    """Upstream puts essay needles at 40 even depths, and the others anywhere."""
    if even and count <= len(_EVEN_DEPTHS):
        return sampler.sample(_EVEN_DEPTHS, count)
    return [round(sampler.random(), 6) for _ in range(count)]
