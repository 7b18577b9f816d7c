"""VTCBench-Wild: one seeded draw over VTCBench's tasks, lengths, depths and styles."""

import dataclasses
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import Literal

import msgspec

from longneedle.errors import LongneedleError
from longneedle.rows import Row
from longneedle.sampler import Sampler
from longneedle.sources.wording import data_toml, template
from longneedle.suites import vtcbench
from longneedle.suites.base import Task
from longneedle.suites.context import Context, MissingSource
from longneedle.suites.settings import Length, Lengths, Settings
from longneedle.suites.vtcbench.tasks import VtcSettings, VtcTask

SPLITS = {"Retrieval": 800, "Reasoning": 800, "Memory": 600}
UPSTREAM_COLUMNS = ["problem", "answers", "images", "_context"]
_STYLES = [
    {"font": font, "font_size": float(size), "line_height": line_height}
    for font in ("helvetica", "times", "courier")
    for size in range(10, 21)
    for line_height in (1.0, 1.2, 1.5)
]


class WildSettings(msgspec.Struct, frozen=True, kw_only=True):
    split: Literal["Retrieval", "Reasoning", "Memory"] | None = None
    lengths: Lengths | None = None
    max_new_tokens: Length | None = None


class Wild(Task):
    length_basis = "haystack"

    def __init__(self, context: Context, settings: WildSettings) -> None:
        context.tokenizer()
        self._name, self._seed = context.name, context.recipe.seed
        whole_grids = context.with_default_samples()
        room, lengths = settings.max_new_tokens, sorted(set(settings.lengths or vtcbench.LENGTHS))
        self._tasks: dict[str, list[VtcTask]] = {}
        for split in [settings.split] if settings.split else SPLITS:
            variants = [VtcSettings(length=length, max_new_tokens=room) for length in lengths]
            try:
                self._tasks[split] = [
                    VtcTask(whole_grids, variant, split.lower())
                    for variant in (
                        [Settings(max_new_tokens=room)] if split == "Memory" else variants
                    )
                ]
            except MissingSource as error:
                if settings.split:
                    raise
                context.note(f"There is no {split} split. {error}")
        self.splits = {split: context.recipe.samples or SPLITS[split] for split in self._tasks}
        for split, rows in self.splits.items():
            if rows > (most := self._edges(split)[-1] * len(_STYLES)):
                raise LongneedleError(f"{split} has only {most:,} different rows. Lower --samples.")
        firsts = [tasks[0] for tasks in self._tasks.values()]
        self.columns = {name: kind for task in firsts for name, kind in task.columns.items()}
        self.columns |= {"problem": "string", "_context": "large_string"}
        self.clues = {key: clue for task in firsts for key, clue in task.clues.items()}
        self.row_bytes = 100_000

    def _edges(self, split: str) -> list[int]:
        return [0, *accumulate(task.splits["test"] for task in self._tasks[split])]

    def rows(self, split: str, start: int, stop: int) -> Iterator[Row]:
        edges = self._edges(split)
        order = Sampler(self._seed, "vtcbench_wild", split).permutation(edges[-1])
        for index in range(start, stop):
            # No text comes twice until all have come, and then only in another style.
            round_number, position = divmod(index, edges[-1])
            text = int(order[position])
            which = bisect_right(edges, text) - 1
            number = text - edges[which]
            row = next(self._tasks[split][which].rows("test", number, number + 1))
            first_style = Sampler(self._seed, "vtcbench_wild", split, text).below(len(_STYLES))
            style_number = (first_style + round_number) % len(_STYLES)
            cell = row["id"].removeprefix(f"{self._name}/")
            length = f"len{row['target_tokens']}-" if row["target_tokens"] else ""
            span = row["context_span"]
            yield (
                dict.fromkeys(self.columns)
                | row
                | {
                    "id": f"{self._name}/{split}/{length}{cell}/style{style_number}",
                    "style": row["style"] | _STYLES[style_number],
                    "problem": row["question"],
                    "_context": row["messages"][-1]["content"][span["start"] : span["end"]],
                }
            )


def row_of_upstream(split: str, number: int, record: Row) -> Row:
    """A row of upstream's dataset as one of ours, under our instruction for its task."""
    task = split.lower()
    prompt = template(data_toml("vtcbench_wording.toml")["vtcbench"][task])
    question = prompt.around("context", {"question": record["problem"]})[1]
    row = {
        "id": f"{split}/{number}",
        "suite": SUITE.name,
        "config": split,
        "task": task,
        "language": "en",
        "answer_prefix": "",
        "answers": record["answers"],
        "metric": "rouge_l" if task == "memory" else "contains_all",
        "metric_kwargs": "{}",
        "max_new_tokens": 192,
        "needles": [],
        "preamble": "",
        "question": question.strip(),
    } | dict.fromkeys(("target_tokens", "n_tokens", "depth", "context_span"))
    if "_context" in record:
        row["messages"] = [{"role": "user", "content": record["_context"] + question}]
    return row | ({"images": record["images"]} if "images" in record else {})


SUITE = dataclasses.replace(
    vtcbench.SUITE,
    name="vtcbench_wild",
    title="VTCBench-Wild",
    summary="one snapshot of VTCBench, in many page styles",
    configs=["default"],
    config_forms="default, with the splits Retrieval, Reasoning and Memory",
    parse=lambda config: (WildSettings, {}) if config == "default" else None,
    plan=Wild,
    differences=[
        "This is a new draw, not upstream's rows. The total is upstream's; its division into "
        "splits and its mix of lengths could not be confirmed.",
        *vtcbench.SUITE.differences[:-1],
    ],
)
