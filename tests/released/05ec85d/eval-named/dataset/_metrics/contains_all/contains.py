"""Whether references occur in a prediction."""

import re
import unicodedata
from typing import Any

from .inputs import as_references, reply_text

# Chinese has no spaces, so only letters of spaced scripts and digits continue a word.
_IN_A_WORD = re.compile("[0-9A-Za-z_\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u052f]")
_DASHES = re.compile("[\u2010-\u2015\u2212\ufe58\ufe63]")
_UNSEEN = re.compile("[\u00ad\u200b-\u200d\u2060\ufeff]")
_JOINING_HYPHEN = re.compile(r"(?<=\w)-(?=\w)| - ")


def plain_text(text: str) -> str:
    """Give the text with one case, one kind of space, and a hyphen between words as a space."""
    text = _UNSEEN.sub("", _DASHES.sub("-", unicodedata.normalize("NFKC", text)))
    # Turkish has a dotted capital and a dotless small i.
    text = text.casefold().replace("i\u0307", "i").replace("ı", "i").replace("’", "'")
    return _JOINING_HYPHEN.sub(" ", " ".join(text.split()))


def _found(
    prediction: Any,
    references: Any,
    ignore_case: bool,
    whole_word: bool,
    strip_reasoning: bool,
    normalize: bool,
) -> list[bool]:
    reply = reply_text(prediction, strip_reasoning)
    wanted = [reference.strip() for reference in as_references(references)]
    if normalize:
        reply = plain_text(reply)
        wanted = [plain_text(reference) or reference for reference in wanted]
    if ignore_case:
        reply = reply.lower()
        wanted = [reference.lower() for reference in wanted]
    if not whole_word:
        return [reference in reply for reference in wanted]
    return [holds_whole_word(reply, reference) for reference in wanted]


def holds_whole_word(text: str, word: str) -> bool:
    """Whether the word occurs where no letter or digit continues it on either side."""
    start = text.find(word)
    while start >= 0:
        if not _is_inside_a_word(text, start) and not _is_inside_a_word(text, start + len(word)):
            return True
        start = text.find(word, start + 1)
    return False


def _is_inside_a_word(text: str, place: int) -> bool:
    return bool(place and _IN_A_WORD.match(text, place - 1) and _IN_A_WORD.match(text, place))


def contains_all(
    prediction: Any,
    references: Any,
    *,
    ignore_case: bool = True,
    whole_word: bool = False,
    strip_reasoning: bool = True,
    normalize: bool = False,
) -> float:
    """Score a reply by how many of the references it holds.

    Args:
        prediction: The model's reply. None and NaN count as an empty one.
        references: The text, or the texts, that the reply should hold.
        ignore_case: Whether upper and lower case count as the same.
        whole_word: Whether a reference must stand as a word, so that 12 is not found in 312.
        normalize: Whether kinds of space, dash and letter form count as the same.
        strip_reasoning: Whether to score only what follows the model's reasoning.

    Returns:
        The share of the references that occur in the reply, from 0 to 1.

    Raises:
        ValueError: If a reference is empty, or an input is neither text nor a number.
    """
    found = _found(prediction, references, ignore_case, whole_word, strip_reasoning, normalize)
    return sum(found) / len(found)


def contains_any(
    prediction: Any,
    references: Any,
    *,
    ignore_case: bool = True,
    whole_word: bool = False,
    strip_reasoning: bool = True,
    normalize: bool = False,
) -> float:
    """Score a reply by whether it holds one of the references.

    Args:
        prediction: The model's reply. None and NaN count as an empty one.
        references: The right answer, or several that are each right.
        ignore_case: Whether upper and lower case count as the same.
        whole_word: Whether a reference must stand as a word, so that 12 is not found in 312.
        normalize: Whether kinds of space, dash and letter form count as the same.
        strip_reasoning: Whether to score only what follows the model's reasoning.

    Returns:
        1 if any reference occurs in the reply, else 0.

    Raises:
        ValueError: If a reference is empty, or an input is neither text nor a number.
    """
    found = _found(prediction, references, ignore_case, whole_word, strip_reasoning, normalize)
    return float(any(found))
