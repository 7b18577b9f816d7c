"""What MRCR's filter and synthesizer share: the bins, the settings and the row."""

import json
from bisect import bisect_left
from typing import Annotated, Any

from msgspec import Meta

from longneedle.limits import MAX_TOKENS
from longneedle.rows import COMMON_COLUMNS, Row
from longneedle.suites.settings import Length, Settings
from longneedle.text.anchors import TIKTOKEN_ENCODINGS
from longneedle.text.prompt import Needle, needle_entry

LEAST_TOKENS = 4096
BIN_TOPS = [8192 << power for power in range(8)]
COLUMNS = COMMON_COLUMNS | {
    "random_string_to_prepend": "string",
    "n_needles": "int64",
    "desired_msg_index": "int64",
    "total_messages": "int64",
    "n_chars": "int64",
    "bin_index": "int64",
}
Tokens = Annotated[int, Meta(ge=0, le=MAX_TOKENS)]
NeedleCounts = Annotated[
    list[Annotated[int, Meta(ge=1, le=1000)]], Meta(min_length=1, max_length=100)
]


class MrcrSettings(Settings, frozen=True, kw_only=True):
    needle_count: NeedleCounts | None = None
    length: Length | None = None
    min_context_size: Tokens | None = None
    max_context_size: Tokens | None = None
    tik_enc: Annotated[str, Meta(pattern=rf"^({'|'.join(TIKTOKEN_ENCODINGS)})\Z")] | None = None
    prefix_filter: str | None = None

    @property
    def counts(self) -> list[int]:
        return sorted(set(self.needle_count or (2, 4, 8)))


def bin_index(tokens: int) -> int | None:
    """The bin of a row with this many tokens in its messages and answer, if it has one."""
    return bisect_left(BIN_TOPS, tokens) if LEAST_TOKENS <= tokens <= BIN_TOPS[-1] else None


def chat_columns(
    settings: MrcrSettings,
    messages: list[dict[str, str]],
    replies: dict[int, float | None],
    asked: int,
    prefix: str,
    tokens: tuple[int, int],
) -> Row:
    """`replies` maps each needle's message to its depth; `tokens` are the prompt's and answer's."""
    options: dict[str, Any] = {"prefix": prefix}
    if settings.prefix_filter is not None:
        options["prefix_filter"] = settings.prefix_filter
    return {
        "messages": messages,
        "metric": "mrcr_score",
        "metric_kwargs": json.dumps(options),
        "n_tokens": tokens[0],
        "max_new_tokens": settings.max_new_tokens or max(2048, 2 * tokens[1]),
        "needles": [
            needle_entry(
                Needle(messages[at]["content"], "target" if at == asked else "distractor", depth),
                at,
                0,
            )
            for at, depth in replies.items()
        ],
        "context_span": None,
        "random_string_to_prepend": prefix,
        "desired_msg_index": asked - 1,
        "total_messages": len(messages),
        "n_chars": sum([len(message["content"]) for message in messages]),
        "bin_index": bin_index(sum(tokens)),
    }
