"""The `contains_any` module for `evaluate`. README.md is its card."""

# `evaluate` copies and checks only what this script itself imports, so all of it is named here.
import evaluate

from .contains import contains_any
from .inputs import as_prediction  # noqa: F401
from .metric_base import RuleMetric


class ContainsAny(RuleMetric, evaluate.Metric):
    rule = contains_any
