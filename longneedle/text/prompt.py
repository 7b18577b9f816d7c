"""A prompt as parts, most of them already counted, so that only the joins are tokenised."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec

from longneedle.core.rows import ContextSpan, Message, NeedleRole, PlacedNeedle
from longneedle.text.tokenizer import Tokenizer


class Counted(NamedTuple):
    """Text with its own token count. The count is used only if both its edges are anchors."""

    text: str
    tokens: int


class Needle(NamedTuple):
    text: str
    role: NeedleRole = "target"
    depth: float | None = None


Part = str | Counted | Needle


class Frame(NamedTuple):
    """What surrounds the long context: the user's text on both sides, and a system message."""

    before: str
    after: str
    system: str = ""


class Prompt(msgspec.Struct, frozen=True):
    """A row's text, with the places of its needles and its exact count."""

    messages: list[Message]
    needles: list[PlacedNeedle]
    context_span: ContextSpan | None
    n_tokens: int | None


def text_of(part: Part) -> str:
    return part if isinstance(part, str) else part.text


def count_parts(tokenizer: Tokenizer, parts: Iterable[Part]) -> int:
    """The exact count of the parts' concatenation."""
    filled = [(part, text) for part in parts if (text := text_of(part))]
    total, count = 0, tokenizer.count
    window: list[str] = []
    for index, (part, text) in enumerate(filled):
        if (
            type(part) is Counted
            and (index == 0 or tokenizer.is_anchor(filled[index - 1][1], text))
            and (index + 1 == len(filled) or tokenizer.is_anchor(text, filled[index + 1][1]))
        ):
            total += part.tokens + (count("".join(window)) if window else 0)
            window, count = [], tokenizer.count_after_anchor
        else:
            window.append(text)
    return total + count("".join(window))


def count_prompt(tokenizer: Tokenizer, frame: Frame, context: Sequence[Part]) -> int:
    """The `n_tokens` of the row that `make_prompt` makes from the same arguments."""
    if not tokenizer.chat:
        system = tokenizer.count(frame.system) if frame.system else 0
        return system + count_parts(tokenizer, [frame.before, *context, frame.after])
    rendered = tokenizer.chat.render(_messages(frame, context))
    # A template may trim or rewrite the content, so each counted part is looked for again.
    parts: list[Part] = []
    position = 0
    for part in context:
        if isinstance(part, Counted):
            start = rendered.find(part.text[:200], position)
            if start >= 0 and rendered.startswith(part.text, start):
                parts += [rendered[position:start], part]
                position = start + len(part.text)
    return count_parts(tokenizer, [*parts, rendered[position:]])


def _messages(frame: Frame, context: Sequence[Part]) -> list[Message]:
    content = "".join([frame.before, *map(text_of, context), frame.after])
    user: Message = {"role": "user", "content": content}
    return [{"role": "system", "content": frame.system}, user] if frame.system else [user]


def make_prompt(frame: Frame, context: Sequence[Part], n_tokens: int | None) -> Prompt:
    messages = _messages(frame, context)
    message = len(messages) - 1
    needles = []
    position = len(frame.before)
    for part in context:
        if isinstance(part, Needle):
            needles.append(placed(part, message, position))
        position += len(text_of(part))
    return Prompt(messages, needles, ContextSpan(message, len(frame.before), position), n_tokens)


def placed(needle: Needle, message: int, start: int) -> PlacedNeedle:
    end = start + len(needle.text)
    return PlacedNeedle(needle.text, needle.role, message, start, end, needle.depth)


def share(part: float, whole: float) -> float:
    """A depth from 0 to 1."""
    return round(min(max(float(part) / float(whole), 0.0), 1.0), 6) if whole > 0 else 0.0
