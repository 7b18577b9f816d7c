"""The `set_f1` module for `evaluate`. README.md is its card."""

# `evaluate` copies and checks only what this script itself imports, so all of it is named here.
import evaluate

from .metric_base import RuleMetric
from .node_sets import set_f1


class SetF1(RuleMetric, evaluate.Metric):
    rule = set_f1
    may_have_no_references = True
