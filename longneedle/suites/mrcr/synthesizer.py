"""New MRCR conversations, for any needle count and length."""

import string
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from longneedle.authoring import Columns, Draft, GridTask, LongneedleError, Sampler, Setup, fill
from longneedle.authoring.tools.haystacks import Indices, fit_count, running_total, spread
from longneedle.authoring.tools.lengths import BYTES_A_TOKEN, PROMPT_AND_ANSWER, SLACK
from longneedle.authoring.tools.metrics import MRCR_SCORE
from longneedle.authoring.tools.prompts import Message, share
from longneedle.authoring.tools.wording import load_wording
from longneedle.suites.mrcr.chats import (
    BIN_TOPS,
    WORDING_FILE,
    Chat,
    MrcrColumns,
    MrcrSettings,
    draft_of,
)
from longneedle.suites.mrcr.writings import MOST_TOKENS_A_WRITING, Request, load_writings

_PLACEHOLDERS = {"request": "form topic", "question": "position form topic prefix"}
_SAMPLES = 100
_MOST_ALIKE = 0.5  # A wrong reply to the request must score below this.
_PREFIX_LENGTH = 10
_PREFIX_ALPHABET = string.ascii_letters + string.digits


class ChatSize(NamedTuple):
    length: int
    n_needles: int

    @property
    def label(self) -> str:
        return f"len{self.length}-needles{self.n_needles}"


class Exchange(NamedTuple):
    request: str
    reply: str
    tokens: int


class _Question(NamedTuple):
    needle: int  # Its index among the chat's needles.
    prefix: str
    message: Message
    answer: str
    answer_tokens: int


class _Context(NamedTuple):
    cell: ChatSize
    number: int
    exchanges: list[Exchange]
    places: list[int]  # Of the needles, among the exchanges.
    questions: list[_Question]
    prompt_tokens: dict[int, int]  # With each question that has been counted, by its index.


def _ratio(reply: str, answer: str) -> float:
    return MRCR_SCORE.function(reply, [answer], prefix="", prefix_filter="", strip_reasoning=False)


def _confusable(wrong: str, right: str) -> bool:
    from rapidfuzz.distance import Indel

    # The longest common subsequence bounds the score, and is much quicker to find.
    bound = Indel.normalized_similarity(wrong, right)
    return bound >= _MOST_ALIKE - 1e-9 and _ratio(wrong, right) >= _MOST_ALIKE


class Synthesizer(GridTask[ChatSize]):
    length_basis = PROMPT_AND_ANSWER
    columns: Sequence[type[Columns]] = (MrcrColumns,)

    def __init__(self, setup: Setup, settings: MrcrSettings) -> None:
        if settings.min_context_size is not None or settings.max_context_size is not None:
            raise LongneedleError(
                "min_context_size and max_context_size filter existing rows. Pass `official=True` "
                "or `sources['rows']`, or name a length, as in 2needle_32k."
            )
        lengths = [settings.length] if settings.length else BIN_TOPS
        cells = [ChatSize(length, count) for length in lengths for count in settings.counts[::-1]]
        super().__init__(setup, settings, "mrcr", cells, _SAMPLES)
        self.settings = settings
        self.share_contexts(settings.questions)
        self._last: _Context | None = None
        self.tokenizer = setup.tokenizer.load(settings.tik_enc)
        self.wording = load_wording(setup, WORDING_FILE, "mrcr", _PLACEHOLDERS)
        self.writings = load_writings(setup, settings.split)
        self.row_bytes = BYTES_A_TOKEN * sum(lengths) // len(lengths)
        self.clues = {key: self.wording[key] for key in _PLACEHOLDERS}
        self._exchanges: dict[tuple[Request, int], Exchange] = {}
        self._fillers: dict[tuple[Request, int], tuple[list[Exchange], Indices]] = {}
        self.opening: list[Message] = [
            {"role": "user", "content": fill(self.wording["opening"])},
            {"role": "assistant", "content": fill(self.wording["acknowledgement"])},
        ]
        self.askable = self.writings.askable()
        self._markup = self._markup_of_an_exchange()
        self.slack = self._markup + self._longest_exchange(setup, lengths[-1])
        if self.rows_a_context > 1 and self.writings.listed:
            self.slack *= 2  # A chat is cut for its longest answer, and another may be very short.
        if self.rows_a_context > settings.counts[0]:
            setup.notes.add(
                f"A chat of {settings.counts[0]} needles has no more answers than that, so its "
                f"{self.rows_a_context} questions ask for some again, behind other prefixes."
            )

    def _markup_of_an_exchange(self) -> int:
        """The tokens that a chat template adds for one request and its reply."""
        # The texts are real ones, since a template may refuse an empty turn.
        request, reply = self.opening
        with_one = self.tokenizer.count_messages([request, reply, request])
        with_two = self.tokenizer.count_messages([request, reply, request, reply, request])
        texts = self.tokenizer.count(request["content"]) + self.tokenizer.count(reply["content"])
        return max(with_two - with_one - texts, 0)

    def _longest_exchange(self, setup: Setup, length: int) -> int:
        if not self.writings.listed:
            return MOST_TOKENS_A_WRITING
        tokens = {
            request: [self._exchange(request, number).tokens for number in range(len(texts))]
            for request, texts in self.writings.listed.items()
        }
        totals = {request: sum(own) for request, own in tokens.items()}
        pools = [
            sum(totals[other] for other in self.writings.neighbours(request))
            for request in self.askable
        ]
        if min(pools, default=length) < length:
            setup.notes.add("The writings are too few for the longer rows, so distractors repeat.")
        return max(map(max, tokens.values())) + SLACK

    def _exchange(self, request: Request, number: int) -> Exchange:
        if (request, number) not in self._exchanges:
            asked = fill(self.wording["request"], form=request.form, topic=request.topic)
            reply = self.writings.text(request, number)
            tokens = self.tokenizer.count(asked) + self.tokenizer.count(reply)
            self._exchanges[request, number] = Exchange(asked, reply, tokens)
        return self._exchanges[request, number]

    def _distractors(self, request: Request, length: int) -> tuple[list[Exchange], Indices]:
        if (request, length) not in self._fillers:
            replies = self.writings.distractors(request, length)
            pool = [self._exchange(other, number) for other, number in replies]
            tokens = np.array([exchange.tokens + self._markup for exchange in pool])
            self._fillers[request, length] = pool, tokens
        return self._fillers[request, length]

    def _needles(self, sampler: Sampler, count: int) -> tuple[Request, list[Exchange]]:
        """A request and its replies. The first are asked for, and no other could pass for one."""
        for index in sampler.distinct(len(self.askable)):
            request = self.askable[index]
            needles: list[Exchange] = []
            for number in sampler.distinct(self.writings.size(request, at_least=16 + 2 * count)):
                exchange = self._exchange(request, number)
                asked = needles[: self.rows_a_context]
                if not any(_confusable(exchange.reply, needle.reply) for needle in asked):
                    needles.append(exchange)
                if len(needles) == count:
                    return request, needles
        raise LongneedleError(
            f"No form and topic of the writings has {count} clearly different texts, and other "
            "writings that share its form or topic. Add writings."
        )

    def _messages(self, exchanges: list[Exchange], question: Message) -> list[Message]:
        messages = list(self.opening)
        for exchange in exchanges:
            messages.append({"role": "user", "content": exchange.request})
            messages.append({"role": "assistant", "content": exchange.reply})
        messages.append(question)
        return messages

    def _reply_index(self, place: int) -> int:
        """The index, among the messages, of the reply in the exchange at `place`."""
        return len(self.opening) + 2 * place + 1

    def _question(
        self, request: Request, reply: str, depths: list[float], needle: int, sampler: Sampler
    ) -> _Question:
        prefix = sampler.string(_PREFIX_ALPHABET, _PREFIX_LENGTH)
        position = 1 + sum(depth < depths[needle] for depth in depths)
        text = fill(self.wording["question"], **request._asdict(), position=position, prefix=prefix)
        answer = prefix + reply
        message = Message(role="user", content=text)
        return _Question(needle, prefix, message, answer, self.tokenizer.count(answer))

    def _prompt_tokens(self, exchanges: list[Exchange], question: _Question) -> int:
        if self.tokenizer.chat:
            return self.tokenizer.count_messages(self._messages(exchanges, question.message))
        return self._frame_tokens(question) + sum([exchange.tokens for exchange in exchanges])

    def _frame_tokens(self, question: _Question) -> int:
        return self.tokenizer.count_messages([*self.opening, question.message])

    def _context(self, cell: ChatSize, number: int) -> _Context:
        """It is cut for the question that is longest with its answer."""
        sampler = self.stream("needles", cell.n_needles, number)
        request, needles = self._needles(sampler, cell.n_needles)
        depths = [sampler.random() for _ in needles]
        asked = [index % len(needles) for index in range(self.rows_a_context)]
        questions = [self._question(request, needles[n].reply, depths, n, sampler) for n in asked]
        longest = max(questions, key=lambda own: self._frame_tokens(own) + own.answer_tokens)
        pool, tokens = self._distractors(request, cell.length)
        order = self.stream("filler", number).permutation(len(pool))
        repeats = cell.length // max(int(tokens.sum()), 1) + 1
        order = np.tile(order, repeats)

        def attempt(count: int) -> tuple[list[Exchange], int]:
            exchanges = [pool[index] for index in order[:count].tolist()]
            for place, needle in sorted(zip(spread(depths, count), needles, strict=True)):
                exchanges.insert(place, needle)
            return exchanges, self._prompt_tokens(exchanges, longest)

        budget = cell.length - self.headroom - longest.answer_tokens
        needle_tokens = sum(needle.tokens + self._markup for needle in needles)
        overhead = self._frame_tokens(longest) + needle_tokens
        exchanges, n_tokens = fit_count(running_total(tokens[order]), budget, overhead, attempt)
        places = spread(depths, len(exchanges) - len(needles))
        counted = {questions.index(longest): n_tokens}
        return _Context(cell, number, exchanges, places, questions, counted)

    def row(self, cell: ChatSize, sample: int) -> Draft:
        number, asked = divmod(sample, self.rows_a_context)
        if not self._last or (self._last.cell, self._last.number) != (cell, number):
            self._last = self._context(cell, number)
        context = self._last
        exchanges = context.exchanges
        question = context.questions[asked]
        n_tokens = context.prompt_tokens.get(asked) or self._prompt_tokens(exchanges, question)
        tokens_before = running_total(np.array([exchange.tokens for exchange in exchanges]))
        replies: dict[int, float | None] = {}
        for place in sorted(context.places):
            replies[self._reply_index(place)] = share(tokens_before[place], tokens_before[-2])
        chat = Chat(
            messages=self._messages(exchanges, question.message),
            replies=replies,
            asked=self._reply_index(context.places[question.needle]),
            n_needles=cell.n_needles,
            prefix=question.prefix,
            answer=question.answer,
            prompt_tokens=n_tokens,
            answer_tokens=question.answer_tokens,
        )
        draft = draft_of(chat, self.settings, cell.length)
        # Chats of one number have the same needles at every length, so they are one cluster.
        draft.columns = [*draft.columns, *self.context_columns(f"{cell.n_needles}needle-{number}")]
        return draft
