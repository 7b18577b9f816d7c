"""MRCR's rule: the right prefix, and then as much of the right text as possible."""

import warnings
from typing import Any

from .inputs import as_references, reply_text
from .sequence_ratio import sequence_ratio

_OTHER_PREFIX = (
    "A reference does not start with the prefix given. Each MRCR row has its own prefix: pass "
    'metric_kwargs=dataset["metric_kwargs"], or one prefix for each row.'
)


def mrcr_score(
    prediction: Any,
    references: Any,
    *,
    prefix: str = "",
    prefix_filter: str = "\r\n ",
    strip_reasoning: bool = True,
) -> float:
    """Score a reply by OpenAI's rule for MRCR.

    Args:
        prediction: The model's reply. None and NaN count as an empty one.
        references: The right reply, with its prefix.
        prefix: The row's random text, which the reply must start with.
        prefix_filter: Characters that may come before the prefix.
        strip_reasoning: Whether to score only what follows the model's reasoning.

    Returns:
        0 without the prefix, and otherwise the `difflib` ratio of the texts after it.

    Raises:
        ValueError: If a reference is empty, or an input is neither text nor a number.
    """
    answers = as_references(references)
    if not any(answer.startswith(prefix) for answer in answers):
        warnings.warn(_OTHER_PREFIX, stacklevel=2)
    reply = reply_text(prediction, strip_reasoning).lstrip(prefix_filter)
    if not reply or not reply.startswith(prefix):
        return 0.0
    return max(sequence_ratio(reply[len(prefix) :], gold.removeprefix(prefix)) for gold in answers)
