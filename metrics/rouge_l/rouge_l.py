"""The `rouge_l` module for `evaluate`. README.md is its card."""

# `evaluate` copies and checks only what this script itself imports, so all of it is named here.
import evaluate
import nltk  # noqa: F401
import rapidfuzz  # noqa: F401

from .inputs import as_prediction  # noqa: F401
from .metric_base import RuleMetric
from .overlap import rouge_l


class RougeL(RuleMetric, evaluate.Metric):
    rule = rouge_l
