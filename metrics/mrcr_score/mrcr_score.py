"""The `mrcr_score` module for `evaluate`. README.md is its card."""

# `evaluate` copies and checks only what this script itself imports, so all of it is named here.
# It takes a comment after an import for an address, so none may follow one.
import evaluate
import numpy

from .inputs import as_prediction
from .metric_base import RuleMetric
from .mrcr import mrcr_score
from .reasoning import split_reasoning
from .sequence_ratio import sequence_ratio


class MrcrScore(RuleMetric, evaluate.Metric):
    rule = mrcr_score
