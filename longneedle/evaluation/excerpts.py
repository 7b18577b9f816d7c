"""The little of a prompt that a report shows: its question, and the text around a needle."""

import msgspec

from longneedle.core.hashing import sha256
from longneedle.core.rows import Row

_AROUND, _QUESTION = 120, 400


class Excerpt(msgspec.Struct, frozen=True):
    id: str
    prompt_sha256: str  # Tells whether a row of a rebuilt dataset is still the same.
    question: str
    before: str
    after: str


def excerpt_of(row: Row) -> Excerpt:
    question = row.messages[-1]["content"]
    if span := row.context_span:
        content = row.messages[span.message]["content"]
        opening, closing = content[: span.start].strip(), content[span.end :].strip()
        question = closing if len(closing) > 15 else f"{opening} … {closing}"
    before = after = ""
    for needle in row.targets[:1]:
        content = row.messages[needle.message]["content"]
        before = content[max(needle.start - _AROUND, 0) : needle.start]
        after = content[needle.end : needle.end + _AROUND]
    checksum = sha256("\0".join(message["content"] for message in row.messages))[:16]
    return Excerpt(row.id, checksum, question[-_QUESTION:], before, after)
