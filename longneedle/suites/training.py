"""The train split: any task's rows, with their gold reply."""

from collections.abc import Iterator

from longneedle.rows import MESSAGES, Row
from longneedle.suites.base import Task


def gold_reply(row: Row) -> str:
    """The shortest reply that the row's own metric scores 1."""
    if row["metric"] == "contains_all":
        return ", ".join(row["answers"])
    answer = row["answers"][0]
    return f"\\boxed{{{answer}}}" if row["metric"] == "boxed_match" else answer


class TrainingTask(Task):
    def __init__(self, task: Task) -> None:
        self._task = task
        self.describe_like(task)
        self.columns = task.columns | {"completion": MESSAGES}

    def rows(self, split: str, start: int, stop: int) -> Iterator[Row]:
        for row in self._task.rows(split, start, stop):
            config, _, place = row["id"].partition("/")
            completion = [{"role": "assistant", "content": gold_reply(row)}]
            yield row | {"id": f"{config}/train/{place}", "completion": completion}
