"""The score functions: each takes one prediction and its references, and gives 0 to 1."""

# Relative, because exports carry a copy of this package under another name.
from .boxed import boxed_match
from .contains import contains_all, contains_any
from .mrcr import mrcr_score
from .overlap import locomo_f1, rouge_l

__all__ = ["boxed_match", "contains_all", "contains_any", "locomo_f1", "mrcr_score", "rouge_l"]
