"""The `mrcr_score` module for `evaluate`. README.md is its card."""

# `evaluate` copies and checks only what this script itself imports, so all of it is named here.
# It takes a comment after an import for an address, so none may follow one.
import evaluate

from .metric_base import RuleMetric
from .mrcr import mrcr_score


class MrcrScore(RuleMetric, evaluate.Metric):
    rule = mrcr_score
    row_options = ("prefix",)
    needed_option = (
        "prefix",
        "No prefix is given, so a reply without its prefix scores nearly 1, where MRCR gives 0. "
        'Pass metric_kwargs=dataset["metric_kwargs"], or prefix="" to compare the texts alone.',
    )
