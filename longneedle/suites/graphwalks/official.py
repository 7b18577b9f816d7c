"""OpenAI's own rows."""

import math

import msgspec

from longneedle.authoring import (
    SET_F1,
    Draft,
    Frame,
    LongneedleError,
    Pin,
    PublishedRows,
    Setup,
    Unsolvable,
    count_prompt,
    make_prompt,
)
from longneedle.suites.graphwalks.generator import GraphColumns, GraphSettings
from longneedle.suites.graphwalks.solver import read_problem

_SHORT = {
    "graphwalks_128k_and_shorter.parquet": (
        "54036036c91d8e04bb2a5fcd9e36f8e2a852cacece5dfc2b1ee40e3a6182b516"
    )
}
_LONG = {
    "graphwalks_256k_to_1mil.parquet": (
        "537879431c72a42e3b500f80efc3047e7facb90390b6063d33679b4320985911"
    )
}
_REVISION = "be6cc6ecf9b4d495b07d1ff53d2a16598e90fed7"
_ROOM = 8192


class OfficialRow(msgspec.Struct):
    prompt: str
    answer_nodes: list[str]
    problem_type: str


class OfficialGraphs(PublishedRows[OfficialRow]):
    columns = (GraphColumns,)

    def __init__(self, setup: Setup, settings: GraphSettings, task: str) -> None:
        if settings.out_degree or settings.depth or settings.answer_size is not None:
            raise LongneedleError("Official rows have their own graphs. Filter them by column.")
        self.settings, self.task = settings, task
        files = _LONG if settings.length > 128 * 1024 else _SHORT
        pin = Pin("hub", "openai/graphwalks", _REVISION, {**files}, "mit", "OpenAI")
        super().__init__(setup, pin, OfficialRow, settings.length)

    def keeps(self, record: OfficialRow) -> bool:
        """No column has the length; upstream seems to allow 15 tokens an edge."""
        edges = record.prompt.count(" -> ", record.prompt.find("<end example>"))
        length = 2 ** round(math.log2(15 * edges + 330))
        return (record.problem_type, length) == (self.task, self.settings.length)

    def row(self, record: OfficialRow) -> Draft:
        text, answers = record.prompt, record.answer_nodes
        try:
            problem = read_problem(text)
        except Unsolvable as error:
            raise LongneedleError(f"In one of the rows, {error}. Give upstream's file.") from None
        start, end = problem.span
        frame, context = Frame(text[:start], text[end:]), [text[start:end]]
        degree = max(map(len, problem.targets.values()))
        return Draft(
            prompt=make_prompt(frame, context, count_prompt(self.tokenizer, frame, context)),
            answers=answers,
            metric=SET_F1,
            max_new_tokens=self.settings.max_new_tokens or _ROOM + 16 * len(answers),
            target_tokens=self.settings.length,
            columns=[GraphColumns(degree, problem.depth, len(answers))],
            task=self.task,
        )
