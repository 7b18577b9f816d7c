"""The score functions: each takes one prediction and its references, and gives 0 to 1.

`reward` takes a batch of replies with their rows, as a trainer gives them.
"""

# The imports are relative, because exports carry a copy of this package under another name.
from .babi_labels import babilong_match
from .boxed import boxed_match
from .contains import (
    contains_all,
    contains_all_cased,
    contains_any,
    contains_any_cased,
    contains_word,
)
from .mrcr import mrcr_score
from .mrcr_v2 import mrcr_v2_score
from .node_sets import set_f1
from .overlap import locomo_f1, rouge_l
from .rewards import reward

__all__ = [
    "babilong_match",
    "boxed_match",
    "contains_all",
    "contains_all_cased",
    "contains_any",
    "contains_any_cased",
    "contains_word",
    "locomo_f1",
    "mrcr_score",
    "mrcr_v2_score",
    "reward",
    "rouge_l",
    "set_f1",
]
