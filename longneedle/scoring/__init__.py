"""The score functions: each takes one prediction and its references, and gives 0 to 1."""

from longneedle.scoring.boxed import boxed_match
from longneedle.scoring.contains import contains_all, contains_any

__all__ = ["boxed_match", "contains_all", "contains_any"]
