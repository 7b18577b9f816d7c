"""What MRCR's filter and synthesizer share: the bins, the settings and the row."""

from bisect import bisect_left
from pathlib import Path
from typing import Annotated, NamedTuple

from msgspec import Meta

from longneedle.authoring import Columns, Draft, Length, Needle, Settings
from longneedle.authoring.tools.declaring import MAX_TOKENS, QuestionCount
from longneedle.authoring.tools.lengths import TIKTOKEN_ENCODINGS
from longneedle.authoring.tools.metrics import MRCR_SCORE
from longneedle.authoring.tools.prompts import Message, Prompt, placed

DATA = Path(__file__).parent / "data"
WORDING_FILE = DATA / "wording.toml"
LEAST_TOKENS = 4096
BIN_TOPS = [8192 * 2**power for power in range(8)]
NEEDLE_COUNTS = (2, 4, 8)
_LEAST_REPLY_ROOM = 2048
Tokens = Annotated[int, Meta(ge=0, le=MAX_TOKENS)]
NeedleCounts = Annotated[
    list[Annotated[int, Meta(ge=1, le=1000)]], Meta(min_length=1, max_length=100)
]
_Encoding = Annotated[
    str,
    Meta(
        pattern=rf"^({'|'.join(TIKTOKEN_ENCODINGS)})\Z",
        description=f"one of: {', '.join(TIKTOKEN_ENCODINGS)}",
    ),
]


class MrcrColumns(Columns, frozen=True):
    random_string_to_prepend: str
    n_needles: int
    desired_msg_index: int
    total_messages: int
    n_chars: int
    bin_index: int | None


class MrcrSettings(Settings, frozen=True, kw_only=True):
    needle_count: NeedleCounts | None = None
    length: Length | None = None
    min_context_size: Tokens | None = None
    max_context_size: Tokens | None = None
    tik_enc: _Encoding | None = None
    prefix_filter: str | None = None
    questions: QuestionCount = 1

    @property
    def counts(self) -> list[int]:
        return sorted(set(self.needle_count or NEEDLE_COUNTS))


def bin_index(tokens: int) -> int | None:
    """The bin of a row with this many tokens in its messages and answer, if it has one."""
    if LEAST_TOKENS <= tokens <= BIN_TOPS[-1]:
        return bisect_left(BIN_TOPS, tokens)
    return None


def bin_top(index: int | None) -> int | None:
    return None if index is None else BIN_TOPS[index]


class Chat(NamedTuple):
    messages: list[Message]
    replies: dict[int, float | None]  # Each needle's message, and its depth.
    asked: int  # The message to give back.
    n_needles: int
    prefix: str
    answer: str
    prompt_tokens: int
    answer_tokens: int


def draft_of(chat: Chat, settings: MrcrSettings, target_tokens: int | None) -> Draft:
    options = {"prefix": chat.prefix}
    if settings.prefix_filter is not None:
        options["prefix_filter"] = settings.prefix_filter
    needles = []
    for index, depth in chat.replies.items():
        reply = chat.messages[index]["content"]
        needle = Needle(reply, "target" if index == chat.asked else "distractor", depth)
        needles.append(placed(needle, index, 0))
    columns = MrcrColumns(
        random_string_to_prepend=chat.prefix,
        n_needles=chat.n_needles,
        desired_msg_index=chat.asked - 1,
        total_messages=len(chat.messages),
        n_chars=sum([len(message["content"]) for message in chat.messages]),
        bin_index=bin_index(chat.prompt_tokens + chat.answer_tokens),
    )
    return Draft(
        task="mrcr",
        prompt=Prompt(chat.messages, needles, None, chat.prompt_tokens),
        answers=[chat.answer],
        metric=MRCR_SCORE,
        options=options,
        target_tokens=target_tokens,
        max_new_tokens=settings.max_new_tokens or max(_LEAST_REPLY_ROOM, 2 * chat.answer_tokens),
        columns=[columns],
    )
