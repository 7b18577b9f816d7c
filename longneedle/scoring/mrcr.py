"""MRCR's rule: the right prefix, and then as much of the right text as possible."""

import re
from typing import Any

from .inputs import as_references, reply_text
from .sequence_ratio import sequence_ratio

_USUAL_PREFIX = re.compile("[0-9A-Za-z]{10}")
_PASS_THE_COLUMN = 'Pass metric_kwargs=rows["metric_kwargs"], or one `prefix` for each row.'


def mrcr_score(
    prediction: Any,
    references: Any,
    *,
    prefix: str | None = None,
    prefix_filter: str = "\r\n ",
    strip_reasoning: bool = True,
) -> float:
    """Score a reply by OpenAI's rule for MRCR.

    Args:
        prediction: The model's reply. None and NaN count as an empty one.
        references: The right reply, with its prefix.
        prefix: The row's random text, which the reply must start with. By default it is the
            reference's first ten characters, as in MRCR's rows.
        prefix_filter: Characters that may come before the prefix.
        strip_reasoning: Whether to score only what follows the model's reasoning.

    Returns:
        0 without the prefix, and otherwise the `difflib` ratio of the texts after it.

    Raises:
        ValueError: If a reference is empty, or does not start with the prefix.
    """
    answers = as_references(references)
    if prefix is None:
        prefix = _prefix_of(answers[0])
    if not any(answer.startswith(prefix) for answer in answers):
        raise ValueError(f"A reference does not start with the prefix given. {_PASS_THE_COLUMN}")
    reply = reply_text(prediction, strip_reasoning).lstrip(prefix_filter)
    if not reply or not reply.startswith(prefix):
        return 0.0
    return max(sequence_ratio(reply[len(prefix) :], gold.removeprefix(prefix)) for gold in answers)


def _prefix_of(answer: str) -> str:
    found = _USUAL_PREFIX.match(answer)
    if found is None:
        raise ValueError(f"A reference does not start with a prefix of MRCR's. {_PASS_THE_COLUMN}")
    return found[0]
