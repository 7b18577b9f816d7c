"""The `locomo_f1` module for `evaluate`. README.md is its card."""

# `evaluate` copies and checks only what this script itself imports, so all of it is named here.
import evaluate
import nltk  # noqa: F401

from .inputs import as_prediction  # noqa: F401
from .metric_base import RuleMetric
from .overlap import locomo_f1


class LocomoF1(RuleMetric, evaluate.Metric):
    rule = locomo_f1
    row_options = ("category",)
