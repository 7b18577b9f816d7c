"""Why a score does not compare with a published one."""

from collections.abc import Iterable
from typing import Literal, get_args

import msgspec

# docs/reference/comparability.md says what each kind covers. Reasons are listed in this order.
ReasonKind = Literal[
    "formula",
    "tasks",
    "lengths",
    "sources",
    "wording",
    "rows",
    "settings",
    "tokenizer",
    "metric",
    "reply_room",
    "decoding",
    "prefill",
    "unanswered",
]


class Reason(msgspec.Struct, frozen=True):
    """One difference from upstream. Programs read `kind`; `text` is a clause for people."""

    kind: ReasonKind
    text: str


def in_order(reasons: Iterable[Reason]) -> list[Reason]:
    """Each reason once, sorted by its kind."""
    kinds = get_args(ReasonKind)
    distinct = dict.fromkeys(reasons)
    return sorted(distinct, key=lambda reason: kinds.index(reason.kind))
