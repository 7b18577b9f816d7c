"""The `locomo_f1` module for `evaluate`. README.md is its card."""

# `evaluate` copies and checks only what this script itself imports, so all of it is named here.
# It takes a comment after an import for an address, so none may follow one.
import evaluate
import nltk

from .inputs import as_prediction
from .metric_base import RuleMetric
from .overlap import locomo_f1
from .reasoning import split_reasoning


class LocomoF1(RuleMetric, evaluate.Metric):
    rule = locomo_f1
