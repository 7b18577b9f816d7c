"""New MRCR conversations, for any needle count and length."""

import string
from typing import NamedTuple

import numpy as np

from longneedle.authoring import (
    BYTES_A_TOKEN,
    MRCR_SCORE,
    PROMPT_AND_ANSWER,
    Draft,
    GridTask,
    Indices,
    LongneedleError,
    Message,
    Sampler,
    Setup,
    fill,
    fit_count,
    load_wording,
    running_total,
    share,
    spread,
)
from longneedle.suites.mrcr.chats import (
    BIN_TOPS,
    WORDING_FILE,
    Chat,
    MrcrColumns,
    MrcrSettings,
    draft_of,
)
from longneedle.suites.mrcr.writings import MOST_TOKENS_A_WRITING, Request, Writings

_PLACEHOLDERS = {"request": "form topic", "question": "position form topic prefix"}
_MOST_ALIKE = 0.5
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


def _ratio(reply: str, answer: str) -> float:
    return MRCR_SCORE.function(reply, [answer], prefix_filter="", strip_reasoning=False)


def _confusable(wrong: str, right: str) -> bool:
    from rapidfuzz.distance import Indel

    # The longest common subsequence bounds the score, and is much quicker to find.
    bound = Indel.normalized_similarity(wrong, right)
    return bound >= _MOST_ALIKE - 1e-9 and _ratio(wrong, right) >= _MOST_ALIKE


class Synthesizer(GridTask[ChatSize]):
    length_basis = PROMPT_AND_ANSWER
    columns = (MrcrColumns,)

    def __init__(self, setup: Setup, settings: MrcrSettings) -> None:
        if settings.min_context_size is not None or settings.max_context_size is not None:
            raise LongneedleError(
                "min_context_size and max_context_size filter existing rows. Pass --official or "
                "--source rows=PATH, or name a length, as in 2needle_32k."
            )
        lengths = [settings.length] if settings.length else BIN_TOPS
        cells = [ChatSize(length, count) for length in lengths for count in settings.counts[::-1]]
        super().__init__(setup, settings, "mrcr", cells, 100)
        self.settings, self.tokenizer = settings, setup.tokenizer.load(settings.tik_enc)
        self.wording = load_wording(setup, WORDING_FILE, "mrcr", _PLACEHOLDERS)
        self.writings = Writings(setup, settings.split)
        self.row_bytes = BYTES_A_TOKEN * sum(lengths) // len(lengths)
        self.clues = {key: self.wording[key] for key in _PLACEHOLDERS}
        self._exchanges: dict[tuple[Request, int], Exchange] = {}
        self._fillers: dict[tuple[Request, int], tuple[list[Exchange], Indices]] = {}
        self.opening: list[Message] = [
            {"role": "user", "content": fill(self.wording["opening"])},
            {"role": "assistant", "content": fill(self.wording["acknowledgement"])},
        ]
        self.askable = [r for r in self.writings.requests if self.writings.neighbours(r)]
        empty = [Message(role=message["role"], content="") for message in self.opening]
        count = self.tokenizer.count_messages
        self._markup = count(empty * 2 + empty[:1]) - count(empty + empty[:1])
        self.slack = self._markup + self._longest_exchange(setup, lengths[-1])

    def _longest_exchange(self, setup: Setup, length: int) -> int:
        if not self.writings.listed:
            return MOST_TOKENS_A_WRITING
        tokens = {
            request: [self._exchange(request, number).tokens for number in range(len(texts))]
            for request, texts in self.writings.listed.items()
        }
        pools = (sum(sum(tokens[r]) for r in self.writings.neighbours(q)) for q in self.askable)
        if min(pools, default=length) < length:
            setup.notes.add("The writings are too few for the longer rows, so distractors repeat.")
        return max(map(max, tokens.values())) + 16

    def _exchange(self, request: Request, number: int) -> Exchange:
        if (request, number) not in self._exchanges:
            asked = fill(self.wording["request"], form=request[0], topic=request[1])
            reply = self.writings.text(request, number)
            tokens = self.tokenizer.count(asked) + self.tokenizer.count(reply)
            self._exchanges[request, number] = Exchange(asked, reply, tokens)
        return self._exchanges[request, number]

    def _distractors(self, request: Request, length: int) -> tuple[list[Exchange], Indices]:
        if (request, length) not in self._fillers:
            others = self.writings.neighbours(request)
            pool = [
                self._exchange(other, number)
                for other in others
                for number in range(self.writings.size(other, length // len(others)))
            ]
            tokens = np.array([exchange.tokens + self._markup for exchange in pool])
            self._fillers[request, length] = pool, tokens
        return self._fillers[request, length]

    def _needles(self, sampler: Sampler, count: int) -> tuple[Request, list[Exchange]]:
        """A request and its replies. The first is asked, and no other could pass for it."""
        for index in sampler.distinct(len(self.askable)):
            request = self.askable[index]
            needles: list[Exchange] = []
            for number in sampler.distinct(self.writings.size(request, at_least=16 + 2 * count)):
                exchange = self._exchange(request, number)
                if not needles or not _confusable(exchange.reply, needles[0].reply):
                    needles.append(exchange)
                if len(needles) == count:
                    return request, needles
        raise LongneedleError(
            f"No form and topic of the writings has {count} clearly different texts, and other "
            "writings that share its form or topic. Add writings."
        )

    def row(self, cell: ChatSize, sample: int) -> Draft:
        sampler = self.stream("needles", cell.n_needles, sample)
        request, needles = self._needles(sampler, cell.n_needles)
        depths = [sampler.random() for _ in needles]
        prefix = sampler.string(_PREFIX_ALPHABET, 10)
        position = 1 + sum(depth < depths[0] for depth in depths)
        values = {"form": request[0], "topic": request[1], "position": position, "prefix": prefix}
        question: Message = {"role": "user", "content": fill(self.wording["question"], **values)}
        answer_tokens = self.tokenizer.count(prefix + needles[0].reply)
        pool, tokens = self._distractors(request, cell.length)
        order = self.stream("filler", sample).permutation(len(pool))
        order = np.tile(order, cell.length // max(int(tokens.sum()), 1) + 1)
        frame_tokens = self.tokenizer.count_messages([*self.opening, question])

        def attempt(count: int) -> tuple[tuple[list[Exchange], list[Message]], int]:
            chat = [pool[index] for index in order[:count].tolist()]
            for place, needle in sorted(zip(spread(depths, count), needles, strict=True)):
                chat.insert(place, needle)
            messages = list(self.opening)
            for asked, reply, _ in chat:
                messages += (
                    {"role": "user", "content": asked},
                    {"role": "assistant", "content": reply},
                )
            messages.append(question)
            if self.tokenizer.chat:
                return (chat, messages), self.tokenizer.count_messages(messages)
            return (chat, messages), frame_tokens + sum([exchange.tokens for exchange in chat])

        overhead = frame_tokens + sum(needle.tokens + self._markup for needle in needles)
        (chat, messages), n_tokens = fit_count(
            running_total(tokens[order]),
            cell.length - self.headroom - answer_tokens,
            overhead,
            attempt,
        )
        places = spread(depths, len(chat) - len(needles))
        before = running_total(np.array([exchange.tokens for exchange in chat]))
        first_reply = len(self.opening) + 1
        replies: dict[int, float | None] = {
            first_reply + 2 * place: share(before[place], before[-2]) for place in sorted(places)
        }
        asked_at = first_reply + 2 * places[0]
        answer = prefix + needles[0].reply
        whole = Chat(
            messages, replies, asked_at, cell.n_needles, prefix, answer, n_tokens, answer_tokens
        )
        return draft_of(whole, self.settings, cell.length)
