"""DeepMind's rule for MRCR v2."""

from typing import Any

from .inputs import as_references, reply_text
from .sequence_ratio import sequence_ratio

_MARK_LENGTH = 12


def mrcr_v2_score(prediction: Any, references: Any, *, strip_reasoning: bool = True) -> float:
    """How like the reference is what follows the last copy of its first 12 characters."""
    reply, scores = reply_text(prediction, strip_reasoning), [0.0]
    for answer in map(str.strip, as_references(references)):
        _, found, rest = reply.rpartition(answer[:_MARK_LENGTH])
        if found:
            scores.append(sequence_ratio(answer[_MARK_LENGTH:].strip(), rest.strip()))
    return max(scores)
