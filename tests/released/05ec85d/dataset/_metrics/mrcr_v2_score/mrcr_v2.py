"""DeepMind's rule for MRCR v2."""

from typing import Any

from .inputs import as_references, reply_text
from .sequence_ratio import sequence_ratio

_MARK_LENGTH = 12


def mrcr_v2_score(prediction: Any, references: Any, *, strip_reasoning: bool = True) -> float:
    """Score a reply by DeepMind's rule for MRCR v2.

    Args:
        prediction: The model's reply. None and NaN count as an empty one.
        references: The right reply. Its first 12 characters are a random mark.
        strip_reasoning: Whether to score only what follows the model's reasoning.

    Returns:
        0 without the mark, and otherwise the `difflib` ratio of the texts after its last copy.

    Raises:
        ValueError: If a reference is empty, or an input is neither text nor a number.
    """
    reply = reply_text(prediction, strip_reasoning)
    scores = [0.0]
    for answer in map(str.strip, as_references(references)):
        _, found, rest = reply.rpartition(answer[:_MARK_LENGTH])
        if found:
            scores.append(sequence_ratio(answer[_MARK_LENGTH:].strip(), rest.strip()))
    return max(scores)
