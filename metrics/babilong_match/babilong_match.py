"""The `babilong_match` module for `evaluate`. README.md is its card."""

# `evaluate` copies and checks only what this script itself imports, so all of it is named here.
import evaluate

from .babi_labels import babilong_match
from .inputs import as_prediction
from .metric_base import RuleMetric
from .reasoning import split_reasoning


class BabilongMatch(RuleMetric, evaluate.Metric):
    rule = babilong_match
