"""The other built-in metrics, and what their flags rest on."""

from longneedle.authoring.distractors import distractor_texts, values_like_the_answer
from longneedle.scoring.builtin import (
    BABILONG_MATCH,
    BOXED_MATCH,
    CONTAINS_ALL_CASED,
    CONTAINS_ANY_CASED,
    CONTAINS_WORD,
    LOCOMO_F1,
    MRCR_SCORE,
    MRCR_V2_SCORE,
    ROUGE_L,
    SET_F1,
    is_unparsed,
)
from longneedle.scoring.contains import plain_text

__all__ = [
    "BABILONG_MATCH",
    "BOXED_MATCH",
    "CONTAINS_ALL_CASED",
    "CONTAINS_ANY_CASED",
    "CONTAINS_WORD",
    "LOCOMO_F1",
    "MRCR_SCORE",
    "MRCR_V2_SCORE",
    "ROUGE_L",
    "SET_F1",
    "distractor_texts",
    "is_unparsed",
    "plain_text",
    "values_like_the_answer",
]
