"""What RULER's tasks share: one cell, a budget that covers the reply, and two haystacks."""

from collections.abc import Sequence
from typing import NamedTuple

from longneedle.rows import Row
from longneedle.sampler import Sampler
from longneedle.sources.wording import Wording, fill
from longneedle.suites.base import BYTES_A_TOKEN, GridTask
from longneedle.suites.context import Context
from longneedle.suites.haystacks import prepare, prose_haystack
from longneedle.suites.ruler.sources import ESSAYS
from longneedle.suites.settings import LanguageCode, Length, Settings
from longneedle.text.budget import Padding
from longneedle.text.haystack import Haystack
from longneedle.text.prompt import Frame, Part, prompt_columns
from longneedle.text.sentences import line_ends

IN_A_SENTENCE, ON_A_LINE = Padding(" ", ""), Padding("\n", "")
_EVEN_DEPTHS = [round(100 * step / 39) / 100 for step in range(40)]


class RulerSettings(Settings, frozen=True, kw_only=True):
    length: Length
    language: LanguageCode = "en"


class OneLength(NamedTuple):
    label: str


class RulerTask(GridTask[OneLength]):
    length_basis = "prompt_and_reply"
    reply_room: int
    metric = "contains_all"

    def __init__(self, context: Context, settings: RulerSettings, task: str) -> None:
        super().__init__(context, settings, task, [OneLength(f"len{settings.length}")], 500)
        self.tokenizer = context.tokenizer()
        self.length, self.language = settings.length, settings.language
        self.reply_room = settings.max_new_tokens or self.reply_room
        self.row_bytes = BYTES_A_TOKEN * settings.length
        self._split = settings.split

    def budget(self, answer_prefix: str) -> int:
        return self.length - self.reply_room - self.tokenizer.count(answer_prefix)

    def haystack_start(self, haystack: Haystack, sample: int) -> int:
        """Upstream always reads from the start. Training rows vary, or the text would be learnt."""
        return 0 if self._split == "test" else haystack.draw_start(self.stream("filler", sample))

    def columns_of(
        self, frame: Frame, fitted: tuple[list[Part], int], answer_prefix: str, answers: list[str]
    ) -> Row:
        return prompt_columns(frame, fitted[0]) | {
            "language": self.language,
            "answer_prefix": answer_prefix,
            "answers": answers,
            "metric": self.metric,
            "target_tokens": self.length,
            "n_tokens": fitted[1],
            "max_new_tokens": self.reply_room,
        }

    def load_haystack(
        self, context: Context, kind: str, wording: Wording
    ) -> tuple[Haystack, Padding]:
        if kind == "essay":
            haystack = essays(context, self.language, self._split)
            reach = 0 if self._split == "test" else haystack.start_range
            prepare(context, haystack, self.length, reach)
            return haystack, IN_A_SENTENCE
        lines = ["\n".join([fill(wording["noise"]).strip()] * 64)]
        haystack = context.shared.cached(
            (self.tokenizer, *lines), lambda: Haystack(self.tokenizer, lines, "\n", line_ends)
        )
        haystack.position_after(self.length)
        return haystack, ON_A_LINE


def _on_one_line(document: str) -> str:
    return " ".join(document.split())


def essays(context: Context, language: str, split: str) -> Haystack:
    return prose_haystack(context, language, split, ESSAYS, " ", _on_one_line)


def draw_depths(sampler: Sampler, count: int, even: bool) -> Sequence[float]:
    """Upstream puts essay needles at 40 even depths, and the others anywhere."""
    if even and count <= len(_EVEN_DEPTHS):
        return sampler.sample(_EVEN_DEPTHS, count)
    return [round(sampler.random(), 6) for _ in range(count)]
