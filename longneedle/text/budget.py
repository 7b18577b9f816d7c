"""Cuts a haystack to a token budget, and plants needles in it at sentence ends."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from longneedle.core.errors import LongneedleError
from longneedle.text.haystack import Haystack
from longneedle.text.prompt import Frame, Needle, Part, count_parts, count_prompt, share
from longneedle.text.sentences import word_end_near

SLACK = 16
_AIM_BELOW = 3  # Aiming a little short makes the first try fit nearly always.
_LEAST_HAYSTACK = 2 * SLACK
_TRIES_BEFORE_BISECTING = 6
_MOST_CHARACTERS_A_TOKEN = 200


class Padding(NamedTuple):
    """What is put on each side of a needle."""

    before: str
    after: str


class Fitted(NamedTuple):
    context: list[Part]
    tokens: int


class TooShort(LongneedleError):
    """The length has no room for the prompt."""


def too_short(missing: int) -> TooShort:
    return TooShort(
        f"The length is too small: the prompt, the needles and the room for the reply need at "
        f"least {missing:,} more tokens. Ask for a greater length, or lower max_new_tokens."
    )


def plant(
    haystack: Haystack, start: int, stop: int, needles: Sequence[Needle], padding: Padding
) -> list[Part]:
    """The slice with each needle at the sentence end nearest its depth, which it then records."""
    first = haystack.tokens_before(start)
    total = haystack.tokens_before(stop) - first
    parts: list[Part] = []
    position = start
    for needle in sorted(needles, key=lambda needle: needle.depth or 0.0):
        place, tokens = haystack.nearest_end(first + (needle.depth or 0.0) * total, start, stop)
        place = max(place, position)  # Counts can dip, where a longer word has fewer tokens.
        planted = Needle(needle.text, needle.role, share(tokens - first, total))
        if place == start:
            parts += [planted, padding.after or padding.before]
        else:
            parts += [*haystack.slice(position, place), padding.before, planted, padding.after]
        position = place
    return parts + haystack.slice(position, stop)


def unplant(context: str, spans: Sequence[tuple[int, int]], padding: Padding) -> str:
    """The haystack that `plant` was given, from its result and the needles' offsets in it."""
    pieces: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start == position and not any(pieces):
            position = end + len(padding.after or padding.before)
        else:
            pieces.append(context[position : start - len(padding.before)])
            position = end + len(padding.after)
    return "".join([*pieces, context[position:]])


def _fit(
    haystack: Haystack, start: int, budget: int, overhead: int, attempt: Callable[[int], Fitted]
) -> tuple[int, Fitted]:
    """A stop, and what `attempt` makes of it, at most `SLACK` tokens under the budget."""
    if overhead + _LEAST_HAYSTACK > budget:
        raise too_short(overhead + _LEAST_HAYSTACK - budget)
    goal = haystack.tokens_before(start) + budget - overhead - _AIM_BELOW
    low, high, tries = start, None, 0
    while high is None or high - low > 1:
        stop = max(haystack.position_after(goal), low + 1)
        if high is not None and (stop >= high or tries > _TRIES_BEFORE_BISECTING):
            stop = (low + high) // 2
        stop = word_end_near(haystack.text, stop, low, high or stop + 200)
        fitted = attempt(stop)
        gap = budget - fitted.tokens
        if 0 <= gap <= SLACK:
            return stop, fitted
        if gap > 0 and stop - start > _MOST_CHARACTERS_A_TOKEN * budget:
            raise LongneedleError(
                f"The tokenizer finds only {fitted.tokens:,} tokens in {stop - start:,} characters "
                "of the haystack. Give a haystack of words that it knows, with spaces."
            )
        low, high = (stop, high) if gap > 0 else (low, stop)
        goal = haystack.tokens_before(stop) + gap - _AIM_BELOW
        tries += 1
    raise LongneedleError(
        f"No cut of the haystack comes within {SLACK} tokens of the length, because one character "
        f"changes the count by more, near {haystack.text[max(low - 20, 0) : low + 20]!r}. "
        "Remove that passage from the haystack."
    )


def _fit_planted(
    haystack: Haystack,
    start: int,
    needles: Sequence[Needle],
    padding: Padding,
    budget: int,
    count: Callable[[Sequence[Part]], int],
) -> Fitted:
    def attempt(stop: int) -> Fitted:
        context = plant(haystack, start, stop, needles, padding)
        return Fitted(context, count(context))

    bare = [padding.before + needle.text + padding.after for needle in needles]
    return _fit(haystack, start, budget, count(bare), attempt)[1]


def fit_prompt(
    haystack: Haystack,
    start: int,
    needles: Sequence[Needle],
    padding: Padding,
    frame: Frame,
    budget: int,
) -> Fitted:
    """A context that brings the whole prompt to `budget` tokens."""
    count = partial(count_prompt, haystack.tokenizer, frame)
    return _fit_planted(haystack, start, needles, padding, budget, count)


def fit_context(
    haystack: Haystack, start: int, needles: Sequence[Needle], padding: Padding, budget: int
) -> Fitted:
    """A context that has `budget` tokens itself, needles included."""
    count = partial(count_parts, haystack.tokenizer)
    return _fit_planted(haystack, start, needles, padding, budget, count)


def fit_haystack(haystack: Haystack, start: int, budget: int) -> int:
    """The stop that brings the haystack alone to `budget` tokens."""

    def attempt(stop: int) -> Fitted:
        parts = haystack.slice(start, stop)
        return Fitted(parts, count_parts(haystack.tokenizer, parts))

    return _fit(haystack, start, budget, 0, attempt)[0]
