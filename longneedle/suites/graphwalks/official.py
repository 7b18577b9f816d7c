"""OpenAI's own rows."""

import math

import msgspec

from longneedle.authoring import (
    Draft,
    Frame,
    LongneedleError,
    Setup,
    Unsolvable,
    count_prompt,
    make_prompt,
)
from longneedle.authoring.tools.files import Pin, PublishedRows
from longneedle.authoring.tools.metrics import SET_F1
from longneedle.suites.graphwalks.generator import GraphColumns, GraphSettings
from longneedle.suites.graphwalks.paper import SHORT_BAND_TOKENS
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
_ROOM_FOR_REASONING = 8192
_ROOM_FOR_A_NODE = 16
# No column has a row's length. These figures, inferred from upstream's rows, give it back.
_TOKENS_AN_EDGE = 15
_TOKENS_BESIDE_EDGES = 330


class OfficialRow(msgspec.Struct):
    prompt: str
    answer_nodes: list[str]
    problem_type: str


class OfficialGraphs(PublishedRows[OfficialRow]):
    columns = (GraphColumns,)

    def __init__(self, setup: Setup, settings: GraphSettings, task: str) -> None:
        if settings.out_degree or settings.depth or settings.answer_size is not None:
            raise LongneedleError("Official rows have their own graphs. Filter them by column.")
        if settings.questions > 1:
            raise LongneedleError("Official rows have a graph each. Drop the setting questions.")
        self.settings = settings
        self.task = task
        files = _LONG if settings.length > SHORT_BAND_TOKENS else _SHORT
        pin = Pin("hub", "openai/graphwalks", _REVISION, {**files}, "mit", "OpenAI")
        super().__init__(setup, pin, OfficialRow, settings.length)

    def keeps(self, record: OfficialRow) -> bool:
        edges = record.prompt.count(" -> ", record.prompt.find("<end example>"))
        tokens = _TOKENS_AN_EDGE * edges + _TOKENS_BESIDE_EDGES
        length = 2 ** round(math.log2(tokens))
        return record.problem_type == self.task and length == self.settings.length

    def row(self, record: OfficialRow) -> Draft:
        text = record.prompt
        answers = record.answer_nodes
        try:
            problem = read_problem(text)
        except Unsolvable as error:
            raise LongneedleError(f"In one of the rows, {error}. Give upstream's file.") from None
        start, end = problem.span
        frame = Frame(text[:start], text[end:])
        context = [text[start:end]]
        room = _ROOM_FOR_REASONING + _ROOM_FOR_A_NODE * len(answers)
        return Draft(
            prompt=make_prompt(frame, context, count_prompt(self.tokenizer, frame, context)),
            answers=answers,
            metric=SET_F1,
            max_new_tokens=self.settings.max_new_tokens or room,
            target_tokens=self.settings.length,
            columns=[GraphColumns(problem.out_degree, problem.depth, len(answers))],
            task=self.task,
        )
