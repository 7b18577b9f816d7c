"""The `boxed_match` module for `evaluate`. README.md is its card."""

# `evaluate` copies and checks only what this script itself imports, so all of it is named here.
# It takes a comment after an import for an address, so none may follow one.
import evaluate

from .boxed import boxed_match
from .metric_base import RuleMetric


class BoxedMatch(RuleMetric, evaluate.Metric):
    rule = boxed_match
