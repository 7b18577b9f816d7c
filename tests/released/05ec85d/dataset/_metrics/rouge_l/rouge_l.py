"""The `rouge_l` module for `evaluate`. README.md is its card."""

# `evaluate` copies and checks only what this script itself imports, so all of it is named here.
# It takes a comment after an import for an address, so none may follow one.
import evaluate

from .metric_base import RuleMetric
from .overlap import rouge_l


class RougeL(RuleMetric, evaluate.Metric):
    rule = rouge_l
