"""Predictions and references in one form. The `evaluate` modules carry a copy of this file."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

from .reasoning import split_reasoning


def _is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _text(value: Any, what: str) -> str:
    if _is_missing(value):
        return ""
    if isinstance(value, str) and value.isascii():
        return value
    if isinstance(value, str):  # A lone surrogate cannot be stored in Arrow.
        return value.encode(errors="replace").decode()
    if isinstance(value, Real):
        return str(value)
    raise ValueError(f"A {what} must be text or a number, not {type(value).__name__}.")


def _is_a_chat(value: Any) -> bool:
    if not isinstance(value, list | tuple) or not value:
        return False
    return all(isinstance(message, Mapping) and "role" in message for message in value)


def _last_reply(chat: Sequence[Mapping[str, Any]]) -> Any:
    replies = [message.get("content") for message in chat if message["role"] == "assistant"]
    if not replies:
        return None
    if isinstance(replies[-1], list):  # The content is in parts, of which some may be images.
        return "".join(part.get("text") or "" for part in replies[-1] if part.get("type") == "text")
    return replies[-1]


def prediction_or_none(value: Any) -> str | None:
    """A prediction's text, or None if it is missing. A chat's is its last reply."""
    if _is_a_chat(value):
        value = _last_reply(value)
    if _is_missing(value):
        return None
    return _text(value, "prediction")


def as_prediction(value: Any) -> str:
    """A missing prediction is empty, which every rule scores 0."""
    return prediction_or_none(value) or ""


def as_references(value: Any, may_be_none: bool = False) -> list[str]:
    many = isinstance(value, Iterable) and not isinstance(value, str | bytes | dict)
    items = list(value) if many else [value]
    references = [_text(item, "reference") for item in items]
    if not (references or may_be_none) or not all(reference.strip() for reference in references):
        raise ValueError("A reference is empty, and would match everything. Remove that row.")
    return references


def reply_text(prediction: Any, strip_reasoning: bool) -> str:
    text = as_prediction(prediction)
    if not strip_reasoning:
        return text
    answer, _ = split_reasoning(text)
    return answer
