"""The `contains_all_cased` module for `evaluate`. README.md is its card."""

# `evaluate` copies and checks only what this script itself imports, so all of it is named here.
# It takes a comment after an import for an address, so none may follow one.
import evaluate

from .contains import contains_all_cased
from .inputs import as_prediction
from .metric_base import RuleMetric
from .reasoning import split_reasoning


class ContainsAllCased(RuleMetric, evaluate.Metric):
    rule = contains_all_cased
