"""The `contains_any` module for `evaluate`. README.md is its card."""

# `evaluate` copies and checks only what this script itself imports, so all of it is named here.
# It takes a comment after an import for an address, so none may follow one.
import evaluate

from .contains import contains_any
from .metric_base import RuleMetric


class ContainsAny(RuleMetric, evaluate.Metric):
    rule = contains_any
