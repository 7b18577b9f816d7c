"""The `mrcr_v2_score` module for `evaluate`. README.md is its card."""

# `evaluate` copies and checks only what this script itself imports, so all of it is named here.
import evaluate

from .metric_base import RuleMetric
from .mrcr_v2 import mrcr_v2_score


class MrcrV2Score(RuleMetric, evaluate.Metric):
    rule = mrcr_v2_score
