"""The Ancestral Trace Challenge: a shuffled family line with no haystack."""

from typing import Literal, NamedTuple

from longneedle.rows import COMMON_COLUMNS, Row
from longneedle.sources.wording import template
from longneedle.suites.base import GridTask
from longneedle.suites.context import Context
from longneedle.suites.needlebench.kinship import Kinship
from longneedle.suites.needlebench.sources import load_wording
from longneedle.suites.settings import NeedleCount, Settings
from longneedle.text.prompt import Frame, Needle, Part, count_prompt, prompt_columns

QUESTION_TYPES = ("eldest_ancestor", "nth_ancestor", "nth_descendant", "relationship_distance")


class AtcSettings(Settings, frozen=True, kw_only=True):
    language: Literal["en", "zh"]
    n_needles: NeedleCount
    endpoints: bool | None = None  # Ask about the line's two ends. The default with --official.


class Question(NamedTuple):
    label: str


class Atc(GridTask[Question]):
    columns = COMMON_COLUMNS | {"n_needles": "int64", "question_type": "string", "hops": "int64"}

    def __init__(self, context: Context, settings: AtcSettings) -> None:
        super().__init__(context, settings, "atc", [Question(q) for q in QUESTION_TYPES], 10)
        self.settings = settings
        self.tokenizer = context.optional_tokenizer()
        self.wording = load_wording(context, settings.language)
        self.kinship = Kinship(context, settings.language, self.wording)
        official = context.recipe.official
        self.endpoints = official if settings.endpoints is None else settings.endpoints
        self.row_bytes = 200 * settings.n_needles + 1000
        self.clues = self.kinship.clues() | {
            "prompts": {q: self.wording[q] for q in QUESTION_TYPES}
        }

    def row(self, cell: Question, sample: int) -> Row:
        n, language = self.settings.n_needles, self.settings.language
        sampler = self.stream(language, n, cell.label, sample)
        line = self.kinship.draw(sampler, n)
        order = sampler.shuffled(range(n))
        top, bottom = (0, n) if self.endpoints else sorted(sampler.sample(range(n + 1), 2))
        if cell.label == "eldest_ancestor":
            top = 0
        elder, younger = line.names[top], line.names[bottom]
        generations = sum(line.spans[top:bottom])
        person, answer = {
            "eldest_ancestor": (younger, elder),
            "nth_ancestor": (younger, elder),
            "nth_descendant": (elder, younger),
            "relationship_distance": (elder, str(generations)),
        }[cell.label]
        values = {"person": person, "other": younger, "generations": generations}
        frame = Frame(*template(self.wording[cell.label]).around("context", values))
        context: list[Part] = []
        for step in order:
            role = "target" if top <= step < bottom else "distractor"
            context += [self.wording["fact_separator"], Needle(line.facts[step], role)]
        del context[0]
        return prompt_columns(frame, context) | {
            "language": language,
            "answers": [answer],
            "metric": "boxed_match",
            "n_tokens": self.tokenizer and count_prompt(self.tokenizer, frame, context),
            "max_new_tokens": self.settings.max_new_tokens or min(512 + 32 * n, 8192),
            "n_needles": n,
            "question_type": cell.label,
            "hops": bottom - top,
        }
