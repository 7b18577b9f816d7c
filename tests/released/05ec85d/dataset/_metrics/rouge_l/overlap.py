"""Overlap of stemmed words: ROUGE-L, and LoCoMo's F1."""

import re
import string
from collections import Counter
from functools import cache, lru_cache
from typing import Any

from .inputs import as_references, reply_text

REFUSALS = ("no information available", "not mentioned")
# Scripts without spaces give a token a character; the others, a token a word.
_UNSPACED = "\u0e01-\u0e4e\u3041-\u30fa\u30fc\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_SPACED = (
    "a-z0-9\u00df-\u00f6\u00f8-\u02af\u0300-\u037d\u0386\u0388-\u052f\u0531-\u0587\u05d0-\u05ea"
    "\u0620-\u0669\u066e-\u06d3\u0900-\u0963\u0966-\u0df3\u10a0-\u10fa\u1200-\u135a\u1e00-\u1fbc"
    "\uac00-\ud7a3\uff10-\uff19\uff41-\uff5a"
)
_ROUGE_TOKEN = re.compile(f"[{_SPACED}]+|[{_UNSPACED}]")
_WITHOUT_PUNCTUATION = str.maketrans("", "", string.punctuation)
_LONGEST_UNSTEMMED = 3  # The reference implementation of ROUGE leaves such short words alone.
_TOO_LONG_TO_STEM = 500  # The stemmer recurses on "yyy...", and would overflow the stack.
# LoCoMo's categories that have a rule of their own.
_MULTI_HOP = 1
_OPEN_DOMAIN = 3
_ADVERSARIAL = 5


@cache
def _stemmer() -> Any:
    from nltk.stem.porter import PorterStemmer

    return PorterStemmer()


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    if len(word) >= _TOO_LONG_TO_STEM:
        return word
    return _stemmer().stem(word)


def _f_measure(shared: int, predicted: int, wanted: int) -> float:
    if not shared:
        return 0.0
    precision = shared / predicted
    recall = shared / wanted
    return 2 * precision * recall / (precision + recall)


def rouge_l(prediction: Any, references: Any, *, strip_reasoning: bool = True) -> float:
    """Score a reply by ROUGE-L, with Porter stemming.

    Args:
        prediction: The model's reply. None and NaN count as an empty one.
        references: The right answer, or several that are each right.
        strip_reasoning: Whether to score only what follows the model's reasoning.

    Returns:
        The best F-measure over the references, from 0 to 1.

    Raises:
        ValueError: If a reference is empty, or an input is neither text nor a number.
    """
    from rapidfuzz.distance import LCSseq

    numbers: dict[str, int] = {}

    def tokens(text: str) -> list[int]:
        words = _ROUGE_TOKEN.findall(text.lower())
        stems = (_stem(word) if len(word) > _LONGEST_UNSTEMMED else word for word in words)
        return [numbers.setdefault(stem, len(numbers)) for stem in stems]

    golds = [tokens(reference) for reference in as_references(references)]
    reply = tokens(reply_text(prediction, strip_reasoning))
    return max(_f_measure(LCSseq.similarity(gold, reply), len(reply), len(gold)) for gold in golds)


def _bag(text: str) -> Counter[str]:
    text = re.sub(r"\b(?:a|an|the|and)\b", " ", text.lower().translate(_WITHOUT_PUNCTUATION))
    return Counter(map(_stem, text.split()))


def _best_f1(replies: list[Counter[str]], gold: Counter[str]) -> float:
    return max(_f_measure((gold & bag).total(), bag.total(), gold.total()) for bag in replies)


def _chosen_letter(reply: str) -> str | None:
    """Upstream takes any reply of one or three characters for a choice: "b", unless it is "a"."""
    reply = reply.strip().lower()
    if len(reply) not in (1, 3):
        return None
    return "a" if reply in ("a", "(a)") else "b"


def _adversarial_score(reply: str, refusal_choice: str) -> float:
    letter = _chosen_letter(reply)
    if refusal_choice and letter:
        return float(letter == refusal_choice)
    return float(any(refusal in reply.lower() for refusal in REFUSALS))


def _multi_hop_f1(reply: str, golds: list[str]) -> float:
    """Each of a reference's parts, between commas, is held against the reply's best part."""
    replies = [_bag(part) for part in set(reply.split(","))]
    scores = []
    for gold in golds:
        parts = gold.split(",")
        scores.append(sum(_best_f1(replies, _bag(part)) for part in parts) / len(parts))
    return max(scores)


def locomo_f1(
    prediction: Any,
    references: Any,
    *,
    category: int = 4,
    refusal_choice: str = "",
    strip_reasoning: bool = True,
) -> float:
    """Score a reply by LoCoMo's F1 over stemmed words.

    Args:
        prediction: The model's reply. None and NaN count as an empty one.
        references: The right answer, or several that are each right.
        category: The question's category, from 1 to 5, which decides the rule.
        refusal_choice: "a" or "b", where a question of category 5 offers the refusal as a choice.
        strip_reasoning: Whether to score only what follows the model's reasoning.

    Returns:
        The best F1 over the references. In category 5, it is 1 for a refusal and else 0.

    Raises:
        ValueError: If an option has no such value, or a reference is empty.
    """
    if category not in (1, 2, 3, 4, 5):
        raise ValueError(f"The category must be from 1 to 5, not {category!r}.")
    if refusal_choice not in ("", "a", "b"):
        raise ValueError(f'The refusal_choice must be "a" or "b", not {refusal_choice!r}.')
    golds = as_references(references)
    reply = reply_text(prediction, strip_reasoning)
    if category == _ADVERSARIAL:
        return _adversarial_score(reply, refusal_choice)
    if category == _MULTI_HOP:
        return _multi_hop_f1(reply, golds)
    if category == _OPEN_DOMAIN:  # What follows a semicolon only explains the answer.
        golds = [gold.split(";")[0] for gold in golds]
    replies = [_bag(reply)]
    return max(_best_f1(replies, _bag(gold)) for gold in golds)
