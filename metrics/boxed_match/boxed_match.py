"""The `boxed_match` module for `evaluate`. README.md is its card."""

# `evaluate` copies and checks only what this script itself imports, so all of it is named here.
import evaluate

from .boxed import boxed_match
from .inputs import as_prediction  # noqa: F401
from .metric_base import RuleMetric


class BoxedMatch(RuleMetric, evaluate.Metric):
    rule = boxed_match
