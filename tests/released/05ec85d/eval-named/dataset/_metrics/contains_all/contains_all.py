"""The `contains_all` module for `evaluate`. README.md is its card."""

# `evaluate` copies and checks only what this script itself imports, so all of it is named here.
# It takes a comment after an import for an address, so none may follow one.
import evaluate

from .contains import contains_all
from .metric_base import RuleMetric


class ContainsAll(RuleMetric, evaluate.Metric):
    rule = contains_all
