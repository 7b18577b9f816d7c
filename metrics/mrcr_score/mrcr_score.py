"""The `mrcr_score` module for `evaluate`. README.md is its card."""

# `evaluate` copies and checks only what this script itself imports, so all of it is named here.
import evaluate
import numpy  # noqa: F401

from .inputs import as_prediction  # noqa: F401
from .metric_base import RuleMetric
from .mrcr import mrcr_score
from .sequence_ratio import sequence_ratio  # noqa: F401


class MrcrScore(RuleMetric, evaluate.Metric):
    rule = mrcr_score
    row_options = ("prefix",)
