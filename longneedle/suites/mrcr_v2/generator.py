"""Transcripts in which many requests repeat, each asked about many times."""

import string
from itertools import product
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from longneedle.authoring import (
    BYTES_A_TOKEN,
    MRCR_V2_SCORE,
    PROMPT_ALONE,
    Columns,
    Counted,
    Draft,
    Frame,
    GridTask,
    Indices,
    Length,
    Needle,
    OnlyCell,
    Part,
    Sampler,
    Settings,
    Setup,
    StreamedRecords,
    count_prompt,
    fit_count,
    make_prompt,
    placed,
    running_total,
    share,
    themed_sentences,
    themes,
    too_short,
)

ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")
BINS_TO_128K = [8192 << step for step in range(5)]
ROOM = 1024
# Model-written: how a reply of each form opens, and how one of each style ends.
_FORMS = {
    "letter": "Dear friend,",
    "diary entry": "Tuesday, late.",
    "news item": "From our correspondent:",
    "speech": "Ladies and gentlemen,",
    "postcard": "Greetings from afar!",
    "memo": "To all staff:",
    "review": "Here is my verdict.",
}
_STYLES = {
    "formal": "We remain at your disposal.",
    "cheerful": "What a joy it all is!",
    "gloomy": "Little good will come of it.",
    "plain": "That is all.",
    "dramatic": "Nothing would ever be the same.",
}
_REPLIES_A_KEY, _SENTENCES, _TOKENS_A_KEY = len(ORDINALS), 9, 1200
_MOST_NEEDLE_KEYS, _NEEDLES_SHARE, _QUESTION_SLACK = 245, 0.8, 48
_BANNER = "======== {} ========"


class TranscriptSettings(Settings, frozen=True, kw_only=True):
    needles: Annotated[int, Meta(ge=2, le=len(ORDINALS))]
    length: Length
    cumulative: bool = False  # Whether transcripts take turns among the bins up to 128k.
    questions: Annotated[int, Meta(ge=1, le=1000)] = 10  # Rows that share a transcript.


class TranscriptColumns(Columns, frozen=True):
    n_needles: int
    transcript_id: str


class Key(NamedTuple):
    topic: str
    form: str
    style: str

    def subject(self, article: str = "") -> str:
        return f"{self.form} about {self.topic} in {article}{self.style} style"

    def turn(self, reply: str) -> str:
        """Cut before a space, so that the counts of turns add up."""
        return f" Write a {self.subject()}.\n\nAssistant: {reply}\n\nUser:"

    def question(self, mark: str, position: int) -> str:
        return (
            f" Prepend {mark} to the {ORDINALS[position]} {self.subject('a ')}. "
            "Give nothing else.\n\nAssistant:"
        )


class Question(NamedTuple):
    key: int
    position: int
    mark: str


class Made(NamedTuple):
    number: int
    order: Indices  # The turns, as places in the pool.
    context: Part
    questions: list[Question]


def _examples() -> str:
    bees, clocks = Key("bees", "riddle", "plain"), Key("clocks", "rhyme", "cheerful")
    shown = [
        (
            bees.turn("I dance, and it is a map."),
            clocks.turn("Tick, tock, round the block."),
            bees,
            0,
        ),
        (
            clocks.turn("Two hands, and no demands."),
            clocks.turn("It chimes for good times."),
            clocks,
            1,
        ),
    ]
    text = "Each example is a conversation. Answer the last turn of the last one.\n\n"
    for number, (*turns, key, position) in enumerate(shown, 1):
        mark, reply = f"k{number}Tq8ZxW4mRb", str(turns[position]).split("Assistant: ")[1]
        text += f"{_BANNER.format(f'EXAMPLE {number}')}\nUser:{turns[0]}{turns[1]}"
        text += f"{key.question(mark, position)} {mark}{reply.removesuffix('User:')}"
        text += f"{_BANNER.format(f'END EXAMPLE {number}')}\n\n"
    return f"{text}{_BANNER.format('EXAMPLE 3')}\nUser:"


class Transcripts(GridTask[OnlyCell]):
    length_basis = PROMPT_ALONE
    columns = (TranscriptColumns,)

    def __init__(self, setup: Setup, settings: TranscriptSettings) -> None:
        super().__init__(
            setup, settings, f"{settings.needles}needle", [OnlyCell(f"len{settings.length}")], 100
        )
        self.settings, self.tokenizer = settings, setup.tokenizer.load()
        setup.sources.load("rows", StreamedRecords)  # Records that the rows are built-in.
        self.opening, self.row_bytes = _examples(), BYTES_A_TOKEN * settings.length
        topics = Sampler(setup.recipe.seed, "topics").shuffled(list(themes("en")))
        topics = topics[: 2 + settings.length // (_TOKENS_A_KEY * len(_FORMS) * len(_STYLES))]
        self.keys = [Key(*parts) for parts in product(topics, _FORMS, _STYLES)]
        pool = [(key, self._reply(key, n)) for key in self.keys for n in range(_REPLIES_A_KEY)]
        self.replies = [reply for _, reply in pool]
        self.turns = [key.turn(reply) for key, reply in pool]
        self.sizes = np.array(list(map(len, self.turns)))
        self.tokens = np.array(list(map(self.tokenizer.count_after_anchor, self.turns)))
        self.slack = int(self.tokens.max()) + _QUESTION_SLACK
        self._made: Made | None = None
        if self._budget(0) < (least := 450 + settings.needles * int(self.tokens.max())):
            raise too_short(least - self._budget(0))

    def _reply(self, key: Key, number: int) -> str:
        body = themed_sentences(self.stream("reply", *key, number), "en", key.topic, _SENTENCES)
        return " ".join([_FORMS[key.form], *body, _STYLES[key.style]])

    def _length(self, number: int) -> int:
        cumulative = self.settings.cumulative
        return BINS_TO_128K[number % len(BINS_TO_128K)] if cumulative else self.settings.length

    def _budget(self, number: int) -> int:
        return self._length(number) - self.headroom

    def _frame(self, question: Question) -> Frame:
        return Frame(
            self.opening, self.keys[question.key].question(question.mark, question.position)
        )

    def _transcript(self, number: int) -> Made:
        sampler, n = self.stream("transcript", self._length(number), number), self.settings.needles
        keys, budget = sampler.permutation(len(self.keys)), self._budget(number)
        most = min(_MOST_NEEDLE_KEYS, 2 * len(keys) // 3)
        picks = sampler.permutation(_REPLIES_A_KEY)[:n]
        needles = _REPLIES_A_KEY * keys[:most, None] + picks
        spent = self.tokens[needles].sum(axis=1).cumsum()
        kept = max(int((spent <= _NEEDLES_SHARE * (budget - 450)).sum()), 1)
        others = (_REPLIES_A_KEY * keys[kept:, None] + np.arange(_REPLIES_A_KEY)).ravel()
        others = others[sampler.permutation(len(others))]
        filler = np.resize(others, int(budget - spent[kept - 1]) // int(self.tokens.min()) + 2)
        turns = np.concatenate([needles[:kept].ravel(), filler])
        shuffle = sampler.permutation(len(turns))
        asked = sampler.sample(range(kept * n), min(self.settings.questions, kept * n))
        alphabet = string.ascii_letters + string.digits
        questions = [
            Question(int(keys[place // n]), place % n, sampler.string(alphabet, 12))
            for place in np.resize(asked, self.settings.questions).tolist()
        ]
        frames = map(self._frame, questions)
        longest = max(frames, key=lambda frame: self.tokenizer.count(frame.after))
        adds_up = self.tokenizer.is_anchor(":", " ")

        def attempt(fillers: int) -> tuple[Made, int]:
            order = turns[shuffle[shuffle < kept * n + fillers]]
            text = "".join([self.turns[turn] for turn in order.tolist()])
            context = Counted(text, int(self.tokens[order].sum())) if adds_up else text
            tokens = count_prompt(self.tokenizer, longest, [context])
            return Made(number, order, context, questions), tokens

        overhead = count_prompt(self.tokenizer, longest, []) + int(spent[kept - 1])
        # Without anchors, two questions can differ by a little more than their own counts do.
        return fit_count(running_total(self.tokens[filler]), budget - 4, overhead, attempt)[0]

    def row(self, cell: OnlyCell, sample: int) -> Draft:
        number, which = divmod(sample, self.settings.questions)
        if not self._made or self._made.number != number:
            self._made = self._transcript(number)
        _, order, context, questions = self._made
        question = questions[which]
        frame = self._frame(question)
        prompt = make_prompt(frame, [context], count_prompt(self.tokenizer, frame, [context]))
        ends, before = self.sizes[order].cumsum(), running_total(self.tokens[order])
        for position, place in enumerate(np.flatnonzero(order // _REPLIES_A_KEY == question.key)):
            reply, depth = self.replies[order[place]], share(before[place], before[-2])
            needle = Needle(
                reply, "target" if position == question.position else "distractor", depth
            )
            start = len(self.opening) + int(ends[place]) - len(f"{reply}\n\nUser:")
            prompt.needles.append(placed(needle, 0, start))
        length = self._length(number)
        return Draft(
            prompt=prompt,
            answers=[question.mark + prompt.needles[question.position].text],
            metric=MRCR_V2_SCORE,
            max_new_tokens=self.settings.max_new_tokens or ROOM,
            target_tokens=length,
            columns=[TranscriptColumns(self.settings.needles, f"{self.task}-{length}-{number}")],
        )
