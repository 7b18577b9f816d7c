"""BABILong's published figure: the mean of qa1 to qa5, at one length or from 0k upwards."""

from collections.abc import Sequence

from longneedle.authoring import Paper
from longneedle.authoring.tools.figures import (
    Formula,
    Group,
    Reason,
    length_labels,
    narrowed,
    task_coverage,
)
from longneedle.suites.babilong.tasks import REPLY_ROOM

QUOTED_TASKS = ("qa1", "qa2", "qa3", "qa4", "qa5")
# The lengths of upstream's table. Its last row averages those that a model was run on.
_TABLE = ["0k", "1k", "2k", "4k", "8k", "16k", "32k", "64k", "128k", "512k", "1m", "10m"]
_PUBLISHED_LENGTHS = [*_TABLE, "256k"]


def _formula(groups: Sequence[Group]) -> Formula:
    groups = narrowed(groups, lambda group: group.task, QUOTED_TASKS)
    lengths = length_labels(groups, 1000)
    tasks = "qa1 to qa5"
    if groups[0].task not in QUOTED_TASKS:
        tasks = ", ".join(dict.fromkeys(group.task for group in groups))
    if len(lengths) == 1:
        name = f"mean of {tasks} at {lengths[0]}"
        is_published = lengths[0] in _PUBLISHED_LENGTHS
    else:
        name = f"mean of {tasks}, {lengths[0]} to {lengths[-1]}"
        is_published = lengths == _TABLE[: len(lengths)]
    reasons = []
    if not is_published:
        text = "upstream reports one of its lengths, or the mean of all from 0k upwards"
        reasons.append(Reason("lengths", text))
    return Formula(
        name,
        "A length's score is the mean of its tasks' accuracies, and the lengths count alike.",
        groups,
        levels=["target_tokens", "task"],
        coverage=task_coverage(groups, QUOTED_TASKS, 1000),
        reasons=reasons,
    )


PAPER = Paper(
    _formula,
    sources=["rows", "wording"],
    reply_room={"*": REPLY_ROOM},
    temperature=0,
)
