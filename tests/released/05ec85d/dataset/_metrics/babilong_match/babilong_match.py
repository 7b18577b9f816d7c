"""The `babilong_match` module for `evaluate`. README.md is its card."""

# `evaluate` copies and checks only what this script itself imports, so all of it is named here.
import evaluate

from .babi_labels import babilong_match
from .metric_base import RuleMetric


class BabilongMatch(RuleMetric, evaluate.Metric):
    rule = babilong_match
    row_options = ("task", "question")
    needed_option = (
        "task",
        "No task is given, so its labels are guessed from the reference, and scores can differ "
        'from BABILong\'s. Pass metric_kwargs=dataset["metric_kwargs"].',
    )
