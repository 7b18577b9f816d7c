"""Whether references occur in a prediction."""

import re
from typing import Any

from .inputs import as_references, reply_text

# Chinese has no spaces, so only letters of spaced scripts and digits continue a word.
_WORD = "[0-9A-Za-z_\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u052f]"


def _found(
    prediction: Any, references: Any, ignore_case: bool, whole_word: bool, strip_reasoning: bool
) -> list[bool]:
    reply = reply_text(prediction, strip_reasoning)
    wanted = [reference.strip() for reference in as_references(references)]
    if ignore_case:
        reply, wanted = reply.lower(), [reference.lower() for reference in wanted]
    if not whole_word:
        return [reference in reply for reference in wanted]
    return [bool(re.search(_whole(reference), reply)) for reference in wanted]


def _whole(reference: str) -> str:
    before = f"(?<!{_WORD})" if re.match(_WORD, reference[0]) else ""
    after = f"(?!{_WORD})" if re.match(_WORD, reference[-1]) else ""
    return before + re.escape(reference) + after


def contains_all(
    prediction: Any,
    references: Any,
    *,
    ignore_case: bool = True,
    whole_word: bool = False,
    strip_reasoning: bool = True,
) -> float:
    """The share of the references that occur in the prediction."""
    found = _found(prediction, references, ignore_case, whole_word, strip_reasoning)
    return sum(found) / len(found)


def contains_any(
    prediction: Any,
    references: Any,
    *,
    ignore_case: bool = True,
    whole_word: bool = False,
    strip_reasoning: bool = True,
) -> float:
    """1 if any reference occurs in the prediction, else 0."""
    return float(any(_found(prediction, references, ignore_case, whole_word, strip_reasoning)))
