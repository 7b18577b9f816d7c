"""Our own metrics, as the entry points in pyproject.toml name them."""

from collections.abc import Sequence
from dataclasses import replace

from longneedle import scoring
from longneedle.scoring import lenient, mistakes
from longneedle.scoring.inputs import reply_text
from longneedle.scoring.metric import Metric
from longneedle.scoring.node_sets import listed_nodes


def _listed(answers: Sequence[str]) -> str:
    return ", ".join(answers)


def _final_answer(answers: Sequence[str]) -> str:
    return f"Final Answer: [{_listed(answers)}]"


def _is_none(answers: Sequence[str]) -> bool:
    return list(answers) == ["none"]  # It contains the label `one`.


def _boxed(answers: Sequence[str]) -> str:
    return f"\\boxed{{{answers[0]}}}"


BOXED_MATCH = Metric(
    "boxed_match",
    scoring.boxed_match,
    _boxed,
    right_but_for_format=lenient.ends_with_answer,
    final_answer=lenient.final_answer,
)
CONTAINS_ALL = Metric(
    "contains_all",
    scoring.contains_all,
    _listed,
    right_but_for_format=lenient.holds_all,
    explain=mistakes.missing_answers,
)
CONTAINS_ANY = Metric("contains_any", scoring.contains_any, right_but_for_format=lenient.holds_any)
CONTAINS_ALL_CASED = replace(
    CONTAINS_ALL, name="contains_all_cased", function=scoring.contains_all_cased
)
CONTAINS_ANY_CASED = replace(
    CONTAINS_ANY, name="contains_any_cased", function=scoring.contains_any_cased
)
CONTAINS_WORD = replace(CONTAINS_ANY, name="contains_word", function=scoring.contains_word)
LOCOMO_F1 = Metric("locomo_f1", scoring.locomo_f1)
MRCR_SCORE = Metric(
    "mrcr_score",
    scoring.mrcr_score,
    right_but_for_format=lenient.copies_answer,
    names_value=lenient.copies,
    explain=mistakes.first_difference,
)
ROUGE_L = Metric("rouge_l", scoring.rouge_l)
MRCR_V2_SCORE = Metric(
    "mrcr_v2_score",
    scoring.mrcr_v2_score,
    right_but_for_format=lenient.copies_answer,
    names_value=lenient.copies,
    explain=mistakes.first_difference,
)
SET_F1 = Metric(
    "set_f1",
    scoring.set_f1,
    _final_answer,
    right_but_for_format=lenient.last_list_is,
    explain=mistakes.wrong_nodes,
)
BABILONG_MATCH = Metric(
    "babilong_match",
    scoring.babilong_match,
    right_but_for_format=lenient.is_only_answer,
    cannot_be_met=_is_none,
)


def is_unparsed(reply: str) -> bool:
    """Whether `set_f1` finds no list in it."""
    return listed_nodes(reply_text(reply, strip_reasoning=True)) is None
