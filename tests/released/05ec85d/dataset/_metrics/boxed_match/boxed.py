r"""Whether the last `\boxed{}` of a reply is a reference."""

import re
from typing import Any

from .inputs import as_references, reply_text

_WRAPPER = re.compile(r"\\(?:text|boxed)\{([^{}]*)\}")
_DEEPEST_WRAPPING = 8


def last_boxed(reply: str) -> str | None:
    """What the last box holds. None if there is no box, or it never closes."""
    _, command, rest = reply.rpartition("\\boxed")
    if not command or not rest.startswith("{"):
        return None
    depth = 0
    for brace in re.finditer("[{}]", rest):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return rest[1 : brace.start()]
    return None


def _unwrapped(text: str) -> str:
    for _ in range(_DEEPEST_WRAPPING):
        text = _WRAPPER.sub(r"\1", text.strip())
        if text.startswith("{") and text.endswith("}"):
            text = text[1:-1]
    return text


def _plain(text: str) -> str:
    text = re.sub(r"""\\[\[\]]?|["']""", "", text)
    return " ".join(text.replace("~", " ").split())


def boxed_match(
    prediction: Any, references: Any, *, ignore_case: bool = False, strip_reasoning: bool = True
) -> float:
    r"""Score the last `\boxed{}` of a reply.

    Args:
        prediction: The model's reply. None and NaN count as an empty one.
        references: The right answer, or several that are each right.
        ignore_case: Whether upper and lower case count as the same.
        strip_reasoning: Whether to score only what follows the model's reasoning.

    Returns:
        1 if the box, without its LaTeX dressing, equals a reference, else 0.

    Raises:
        ValueError: If a reference is empty, or an input is neither text nor a number.
    """
    wanted = [_plain(reference) for reference in as_references(references)]
    boxed = last_boxed(reply_text(prediction, strip_reasoning))
    answer = _plain(_unwrapped(boxed or ""))
    if ignore_case:
        answer = answer.lower()
        wanted = [reference.lower() for reference in wanted]
    return float(bool(answer) and answer in wanted)
