"""The `reward` module for `evaluate`. README.md is its card."""

# `evaluate` copies and checks only what this script itself imports, so all of it is named here.
# It takes a comment after an import for an address, so none may follow one.
import evaluate

from .babi_labels import babilong_match
from .boxed import boxed_match
from .candidates import offers_only
from .commitment import commits
from .contains import contains_all
from .inputs import as_prediction
from .metric_base import RuleMetric
from .mrcr import mrcr_score
from .mrcr_v2 import mrcr_v2_score
from .node_sets import set_f1
from .overlap import rouge_l
from .reasoning import split_reasoning
from .rewards import REWARD_COLUMNS, reward
from .sequence_ratio import sequence_ratio


class Reward(RuleMetric, evaluate.Metric):
    rule = reward
    may_have_no_references = True

    def _options_by_row(self, options, rows):
        """A caller may pass all of a dataset's columns."""
        needed = {name: options[name] for name in REWARD_COLUMNS if name in options}
        needed.pop("answers", None)
        return super()._options_by_row(needed, rows)

    def _score(self, rule, prediction, golds, given):
        columns = {name: [value] for name, value in given.items() if value is not None}
        return rule([prediction], answers=[golds], **columns)[0]
