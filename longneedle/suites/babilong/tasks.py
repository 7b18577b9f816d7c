"""A story among a haystack's sentences: ours, or upstream's."""

import re
from collections.abc import Sequence

import msgspec

from longneedle.authoring import (
    BABILONG_MATCH,
    BYTES_A_TOKEN,
    PROMPT_AND_REPLY,
    Columns,
    Draft,
    Frame,
    GridTask,
    Length,
    LongneedleError,
    Needle,
    OnlyCell,
    Part,
    Pin,
    Prompt,
    PublishedRows,
    Settings,
    Setup,
    count_prompt,
    fill,
    fit_prompt,
    inline_padding,
    length_label,
    make_prompt,
    prepare_haystack,
    prose_haystack,
    too_short,
)
from longneedle.suites.babilong.solver import FACT
from longneedle.suites.babilong.stories import tell_story

_ROOM_NAME = "the name of a room"
ANSWER_FORMS = {
    **dict.fromkeys(("qa1", "qa2", "qa3", "qa4"), _ROOM_NAME),
    "qa5": "the name of a person or an object",
    "qa6": "yes or no",
    "qa7": "none, one, two or three",
    "qa8": "the objects with commas between them, or the word nothing",
    "qa9": "yes or no",
    "qa10": "yes, no or maybe",
}
_INSTRUCTION = """The facts of a short story are scattered, in order, through unrelated text. \
Answer the question from those facts. Where several of them fit, go by the latest.

<example>
Ana walked to the attic. Ben walked to the porch. Ana walked to the cellar. Where is Ana?
Answer: cellar
</example>

Reply with only {form}.

<context>
"""
_REVISION = "ee0d588794c7ac098062ee0d247c733d62e94fe2"
_ROOM, _TOKENS_A_FACT, _FEWEST_FACTS = 20, 24, 10


class StorySettings(Settings, frozen=True, kw_only=True):
    length: Length | None = None  # None is the facts alone.


class StoryColumns(Columns, frozen=True):
    question: str


def _frame(task: str, question: str) -> Frame:
    return Frame(
        fill(_INSTRUCTION, form=ANSWER_FORMS[task]), f"\n</context>\n\nQuestion: {question}"
    )


def _needles(facts: Sequence[str], question: str) -> list[Needle]:
    """Targets are the facts that name the question's first person, object or room."""
    named = set(re.findall(r"\w+", " ".join(facts))) - {"the", "is", "in", "to", "of"}
    words = [word for word in re.findall(r"\w+", question) if word in named]
    subject = next((word for word in words if word not in ("north", "south", "east", "west")), "")
    return [Needle(fact, "target" if subject in fact else "distractor") for fact in facts]


def _draft(task: str, settings: StorySettings, prompt: Prompt, question: str, answer: str) -> Draft:
    return Draft(
        prompt=prompt,
        answers=[answer],
        metric=BABILONG_MATCH,
        options={"task": task, "question": question},
        max_new_tokens=settings.max_new_tokens or _ROOM,
        target_tokens=settings.length,
        columns=[StoryColumns(question)],
        task=task,
    )


class Stories(GridTask[OnlyCell]):
    columns = (StoryColumns,)

    def __init__(self, setup: Setup, settings: StorySettings, task: str) -> None:
        length = settings.length or 0
        super().__init__(setup, settings, task, [OnlyCell(f"len{length}")], 100)
        self.settings, self.row_bytes = settings, BYTES_A_TOKEN * length + 1000
        self.haystack = prose_haystack(setup, "en", settings.split)
        self.budget = length - self.headroom - (settings.max_new_tokens or _ROOM)
        self.most_facts = (self.budget - 200) // _TOKENS_A_FACT if length else 1000
        if self.most_facts < _FEWEST_FACTS:
            raise too_short((_FEWEST_FACTS - self.most_facts) * _TOKENS_A_FACT)
        if length:
            self.length_basis = PROMPT_AND_REPLY
            prepare_haystack(setup, self.haystack, length, self.haystack.start_range)
            if found := FACT.search(self.haystack.text):
                raise LongneedleError(
                    f"The haystack says {found[0]!r}, which would change a story. Remove it."
                )

    def row(self, cell: OnlyCell, sample: int) -> Draft:
        story = tell_story(self.task, self.stream("story", sample), self.most_facts)
        frame, needles = _frame(self.task, story.question), _needles(story.facts, story.question)
        if self.settings.length:
            sampler = self.stream("filler", sample)
            start = self.haystack.draw_start(sampler)
            depths = sorted(sampler.random() for _ in needles)
            needles = [n._replace(depth=depth) for n, depth in zip(needles, depths, strict=True)]
            padding = inline_padding("en")
            context, tokens = fit_prompt(self.haystack, start, needles, padding, frame, self.budget)
        else:
            context = [part for needle in needles for part in (" ", needle)]
            del context[0]
            tokens = count_prompt(self.haystack.tokenizer, frame, context)
        prompt = make_prompt(frame, context, tokens)
        return _draft(self.task, self.settings, prompt, story.question, story.answer)


class OfficialRow(msgspec.Struct):
    input: str
    question: str
    target: str


class OfficialStories(PublishedRows[OfficialRow]):
    columns = (StoryColumns,)

    def __init__(self, setup: Setup, settings: StorySettings, task: str) -> None:
        self.settings, self.task = settings, task
        label = length_label(settings.length, 1000).replace("m", "M") if settings.length else "0k"
        credit = "Kuratov et al.; bAbI by Weston et al.; PG-19 by Rae et al."
        files: dict[str, str | None] = {f"data/{task}/{label}.json": None}
        pin = Pin("hub", "RMT-team/babilong", _REVISION, files, "apache-2.0", credit)
        super().__init__(setup, pin, OfficialRow, settings.length or 100)

    def row(self, record: OfficialRow) -> Draft:
        text, question = record.input.strip(), record.question.strip()
        found, position = list(FACT.finditer(text)), 0
        context: list[Part] = []
        for fact, needle in zip(found, _needles([f[0] for f in found], question), strict=True):
            context += [text[position : fact.start()], needle]
            position = fact.end()
        context.append(text[position:])
        frame = _frame(self.task, question)
        prompt = make_prompt(frame, context, count_prompt(self.tokenizer, frame, context))
        return _draft(self.task, self.settings, prompt, question, record.target)
