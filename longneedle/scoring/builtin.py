"""Our own metrics, as the entry points in pyproject.toml name them."""

from collections.abc import Sequence

from longneedle import scoring
from longneedle.scoring import lenient
from longneedle.scoring.metric import Metric


def _listed(answers: Sequence[str]) -> str:
    return ", ".join(answers)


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
    "contains_all", scoring.contains_all, _listed, right_but_for_format=lenient.holds_all
)
CONTAINS_ANY = Metric("contains_any", scoring.contains_any, right_but_for_format=lenient.holds_any)
LOCOMO_F1 = Metric("locomo_f1", scoring.locomo_f1)
MRCR_SCORE = Metric(
    "mrcr_score",
    scoring.mrcr_score,
    right_but_for_format=lenient.copies_answer,
    names_value=lenient.copies,
)
ROUGE_L = Metric("rouge_l", scoring.rouge_l)
