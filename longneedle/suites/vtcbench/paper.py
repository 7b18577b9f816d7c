"""The published figures of VTCBench and VTCBench-Wild, and what keeps ours from being them."""

from collections.abc import Sequence

from longneedle.authoring import Paper, ScoredRow, mean, points_by_length
from longneedle.authoring.tools.figures import (
    Coverage,
    Figure,
    Formula,
    Group,
    Reason,
    grouped,
    length_labels,
    narrowed,
)
from longneedle.suites.vtcbench.wording import UPSTREAM_REPLY_ROOM

MAIN_TASKS = ("retrieval", "reasoning", "memory")
_SHORT = {"single": "S", "multikey": "MK", "multivalue": "MV", "multiquery": "MQ"}
_NO_SYSTEM_PROMPT = Reason("wording", "upstream adds a system prompt")


def _formula(groups: Sequence[Group]) -> Formula:
    groups = narrowed(groups, lambda group: group.task, MAIN_TASKS)
    tasks = list(dict.fromkeys(group.task for group in groups))
    lengths = length_labels(groups, 1000)
    reasons = [Reason("rows", "upstream draws its pages in a browser"), _NO_SYSTEM_PROMPT]
    if any(task.startswith("retrieval") for task in tasks):
        reasons.append(Reason("rows", "the retrieval items are drawn anew, and are not upstream's"))
    coverage = []
    if len(tasks) == len(lengths) == 1 and tasks != ["memory"]:
        name = f"{tasks[0]} at {lengths[0]}"
    else:
        name = "mean of the tasks"
        coverage.append(Coverage("tasks", MAIN_TASKS, tasks))
        text = "upstream reports each task by length or category, and no total"
        reasons.append(Reason("formula", text))
    return Formula(
        name,
        "The mean of the tasks' means.",
        groups,
        levels=["task"],
        coverage=coverage,
        reasons=reasons,
    )


def _wild_formula(groups: Sequence[Group]) -> Formula:
    tasks = [group.task for group in groups]
    reasons = [_NO_SYSTEM_PROMPT, Reason("wording", "the tasks' instructions are not upstream's")]
    if "memory" in tasks:
        reasons.append(Reason("metric", "upstream has a model judge the replies of Memory"))
    return Formula(
        "overall",
        "The mean of all rows, so that each task counts by its number of rows.",
        groups,
        coverage=[Coverage("tasks", MAIN_TASKS, tasks)],
        reasons=reasons,
    )


def subtask_table(task: str, rows: Sequence[ScoredRow]) -> dict[str, dict[str, list[Figure]]]:
    """A task's table by its title: memory by category, and the others by subtask and length."""
    by_subtask = grouped(rows, lambda row: row.extra.get("subtask"))
    if not by_subtask:  # Upstream's own rows do not name their subtask.
        return {}
    if task == "memory":
        categories = [mean(str(name), own) for name, own in by_subtask.items()]
        return {"memory by category": {"": [*categories, mean("all", rows)]}}
    lines = {short: by_subtask.pop(name) for name, short in _SHORT.items() if name in by_subtask}
    lines |= {str(name): own for name, own in by_subtask.items()}
    lines["all"] = list(rows)
    by_length = {name: points_by_length(own, 1000) for name, own in lines.items()}
    return {f"{task} by subtask and length": by_length}


# Upstream sends no temperature, so each server's default holds.
PAPER = Paper(_formula, reply_room={"*": UPSTREAM_REPLY_ROOM})
WILD_PAPER = Paper(_wild_formula, reply_room={"*": UPSTREAM_REPLY_ROOM})
