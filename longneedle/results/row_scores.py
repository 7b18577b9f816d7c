"""One reply against its row: the score by the row's own metric, and the flags beside it."""

import re

import msgspec

from longneedle.authoring.distractors import distractor_texts, values_like_the_answer
from longneedle.building.registry import SUITES, cluster_of
from longneedle.core.rows import BriefRow, ScoredRow
from longneedle.models.base import Reply
from longneedle.results.stored_scores import StoredScores
from longneedle.scoring.commitment import Asked, commits
from longneedle.scoring.lenient import fold
from longneedle.scoring.metric import METRICS, Metric
from longneedle.scoring.mistakes import near_misses
from longneedle.scoring.reasoning import split_reasoning
from longneedle.scoring.sequence_ratio import UpperBound

# A row's flags are listed in this order.
FLAGS = {
    "right_but_for_format": "right, but not in the form that the metric takes",
    "misread": "within a character or two of an answer",
    "names_a_distractor_too": "has the answer and a distractor's value",
    "gave_a_distractors_value": "has a distractor's value, and not the answer",
    "does_not_commit": "a list of candidates, an echo or a misplaced mark, so strict gives it 0",
    "invents_a_question": "answers, and goes on to a question of its own",
    "empty": "the reply is empty",
    "only_reasoning": "the model reasoned and gave no answer",
    "cut_off": "the reply ran into its budget",
    "prompt_truncated": "the server cut the prompt",
    "reply_cut_by_window": "the context window ended the reply",
    "score_is_a_bound": "too long and repetitive to compare exactly; the score is an upper bound",
    "metric_failed": "the metric failed on this reply",
}
# A base model goes on with its prompt's pattern, and so opens another question or turn.
_NEXT_QUESTION = re.compile(r"(?<=\s)(?:Question|Q|User|Human)(?: \d+)?:|问题：")


def score_row(row: BriefRow, reply: Reply, scores: StoredScores) -> ScoredRow:
    """Every figure is made from such rows. A metric runs only for a score that `scores` lacks."""
    answer, _ = split_reasoning(reply.prediction)
    flags = _flags_of_ending(reply, answer)
    score = None
    paper_score = None
    if _is_answer(reply, answer):
        score = scores.score(row, METRICS.get(row.metric), row.metric_options, reply.prediction)
        if score is None:
            flags.add("metric_failed")
        else:
            paper_score = _paper_score(row, reply, scores)
            flags |= _flags_of_answer(row, answer, score)
    if (score or paper_score) and not _commits(row, answer):
        flags.add("does_not_commit")
    fields = msgspec.structs.asdict(row)
    fields["cluster"] = row.cluster or cluster_of(row)
    return ScoredRow(
        **fields,
        prediction=reply.prediction,
        status=reply.status,
        detail=reply.detail,
        score=float(score or 0),
        paper_score=paper_score,
        answered=score is not None,
        flags=_in_order(flags),
    )


def explanation(row: BriefRow, prediction: str) -> str:
    """How a wrong reply differs from the gold, in words. It is empty if the metric has none."""
    answer, _ = split_reasoning(prediction)
    return METRICS.get(row.metric).explain(answer, row.answers)


def is_answer(reply: Reply) -> bool:
    """Whether the model finished the reply, or gave an answer before it was cut off."""
    answer, _ = split_reasoning(reply.prediction)
    return _is_answer(reply, answer)


def _is_answer(reply: Reply, answer: str) -> bool:
    if reply.status not in ("ok", "cut_off") or reply.prompt_cut:
        return False
    if answer.strip():
        return True
    has_reasoning = bool(reply.reasoning) or answer != reply.prediction
    # An endpoint may hide its reasoning, and leave an empty reply that ran out of tokens.
    return not has_reasoning and reply.status != "cut_off"


def _in_order(flags: set[str]) -> tuple[str, ...]:
    if not flags:
        return ()
    return tuple(flag for flag in FLAGS if flag in flags)


def _paper_score(row: BriefRow, reply: Reply, scores: StoredScores) -> float | None:
    suite = SUITES.find(row.suite)
    if suite is None or suite.paper.metric is None:
        return None
    options = row.metric_options | {name: row.value(name) for name in suite.paper.metric_columns}
    return float(scores.score(row, suite.paper.metric, options, reply.prediction) or 0)


def _flags_of_ending(reply: Reply, answer: str) -> set[str]:
    if reply.prompt_cut:
        return {"prompt_truncated"}
    if reply.reply_cut:
        return {"reply_cut_by_window"}
    flags = set()
    if reply.status in ("ok", "cut_off") and not _is_answer(reply, answer):
        flags.add("only_reasoning")
    if reply.status == "cut_off":
        flags.add("cut_off")
    return flags


def _flags_of_answer(row: BriefRow, answer: str, score: float) -> set[str]:
    if not answer.strip():
        return {"empty"}
    metric = METRICS.get(row.metric)
    flags = set()
    if isinstance(score, UpperBound):
        flags.add("score_is_a_bound")
    if score < 1 and metric.right_but_for_format(answer, row.answers):
        flags.add("right_but_for_format")
    elif score < 1 and _is_misread(row, metric, answer):
        flags.add("misread")
    if score < 1 and _invents_a_question(row, answer):
        flags.add("invents_a_question")
    if _names_a_distractor(row, metric, answer):
        is_right = score == 1 or "right_but_for_format" in flags
        if is_right or _names_a_reference(row, metric, answer):
            flags.add("names_a_distractor_too")
        else:
            flags.add("gave_a_distractors_value")
    return flags


def _commits(row: BriefRow, answer: str) -> bool:
    asked = Asked(
        answers=row.answers,
        options=row.metric_options,
        question=str(row.extra.get("question") or ""),
        answer_prefix=row.answer_prefix or "",
        targets=[needle.text for needle in row.targets],
        distractors=distractor_texts(row),
    )
    return commits(row.metric, answer, asked)


def strictly_scored(row: ScoredRow) -> ScoredRow:
    """The row with the score that `scoring.reward` gives its reply."""
    if "does_not_commit" not in row.flags:
        return row
    return msgspec.structs.replace(row, score=0.0, paper_score=None)


def _is_misread(row: BriefRow, metric: Metric, answer: str) -> bool:
    """A near miss that a needle holds as it stands is another value, and was read well."""
    final_answer = metric.final_answer(answer)
    needles = "\n".join(needle.text for needle in row.needles)
    lacking = [gold for gold in row.answers if gold.lower() not in final_answer.lower()]
    for gold in lacking:
        misses = near_misses(final_answer, gold)
        if misses and misses - near_misses(needles, gold):
            return True
    return False


def _invents_a_question(row: BriefRow, answer: str) -> bool:
    found = _NEXT_QUESTION.search(answer.strip(), 1)
    return found is not None and not any(found[0] in gold for gold in row.answers)


def _names_a_distractor(row: BriefRow, metric: Metric, answer: str) -> bool:
    suite = SUITES.find(row.suite)
    values_of = suite.distractor_values if suite else values_like_the_answer
    values = list(filter(None, map(fold, values_of(row))))
    if not values:
        return False
    final_answer = fold(metric.final_answer(answer))
    return any(metric.names_value(final_answer, value) for value in values)


def _names_a_reference(row: BriefRow, metric: Metric, answer: str) -> bool:
    final_answer = fold(metric.final_answer(answer))
    return any(metric.names_value(final_answer, fold(gold) or gold) for gold in row.answers)
