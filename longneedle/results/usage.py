"""What a run took: tokens, time and money."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from longneedle.core.errors import LongneedleError
from longneedle.core.rows import BriefRow
from longneedle.models.asking import Asking
from longneedle.models.base import Reply

Prices = float | Sequence[float]


class Price(NamedTuple):
    """The price of a million tokens of each kind."""

    prompt: float
    reply: float
    cached: float

    def of(self, prompt_tokens: int, cached_tokens: int = 0, reply_tokens: int = 0) -> float:
        """The cached tokens are among the prompt tokens."""
        uncached_cost = (prompt_tokens - cached_tokens) * self.prompt
        return (uncached_cost + cached_tokens * self.cached + reply_tokens * self.reply) / 1e6


def price_of(given: Prices | None) -> Price | None:
    """A price that is left out is that of a prompt's token."""
    if given is None:
        return None
    prices = list(given) if isinstance(given, Sequence) else [given]
    if not 1 <= len(prices) <= len(Price._fields) or not all(map(_is_a_price, prices)):
        raise LongneedleError(
            "`price=` takes up to three numbers, for a million prompt, reply and cached tokens, "
            f"not {given!r}."
        )
    left_out = len(Price._fields) - len(prices)
    return Price(*prices, *[prices[0]] * left_out)


def _is_a_price(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value < math.inf


class Usage(NamedTuple):
    prompt_tokens: int = 0
    cached_tokens: int = 0  # These are among the prompt tokens.
    completion_tokens: int = 0
    seconds: float = 0.0  # The sum over the requests, which may have overlapped.

    def cost(self, price: Price | None) -> float | None:
        if price is None:
            return None
        return price.of(self.prompt_tokens, self.cached_tokens, self.completion_tokens)

    def in_words(self, price: Price | None) -> str:
        text = (
            f"{self.prompt_tokens:,} prompt tokens, {self.cached_tokens:,} of them cached; "
            f"{self.completion_tokens:,} reply tokens; {self.seconds:,.1f} s in requests"
        )
        if price is None:
            return text
        return f"{text}; cost {money(self.cost(price) or 0)}"


def money(amount: float) -> str:
    """A small amount gets more decimals, so that it does not read as nothing."""
    decimals = 4 if 0 < amount < 0.01 else 2
    return f"{amount:,.{decimals}f}"


def usage_of(rows: Iterable[BriefRow], replies: Mapping[str, Reply], asking: Asking) -> Usage:
    """A prompt that the model's side did not count is taken at the build's count."""
    prompt_tokens = 0
    cached_tokens = 0
    completion_tokens = 0
    seconds = 0.0
    for row in rows:
        reply = replies.get(row.id)
        if reply is None or not (reply.status in ("ok", "cut_off", "filtered") or reply.reply_cut):
            continue
        counted = reply.prompt_tokens or asking.prompt_tokens(row) or 0
        cached = reply.cached_tokens or 0
        if cached > counted:  # Some servers leave the cached tokens out of the prompt's count.
            counted += cached
        prompt_tokens += counted
        cached_tokens += cached
        completion_tokens += reply.completion_tokens or 0
        seconds += reply.seconds or 0
    return Usage(prompt_tokens, cached_tokens, completion_tokens, round(seconds, 3))
