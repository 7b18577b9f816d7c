"""The score functions: each takes one prediction and its references, and gives 0 to 1."""

from longneedle.scoring.boxed import boxed_match
from longneedle.scoring.contains import contains_all, contains_any
from longneedle.scoring.mrcr import mrcr_score
from longneedle.scoring.overlap import locomo_f1, rouge_l

__all__ = ["boxed_match", "contains_all", "contains_any", "locomo_f1", "mrcr_score", "rouge_l"]
