"""Random graphs that fill a length, and the questions on each."""

from collections.abc import Sequence
from itertools import islice
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from longneedle.authoring import (
    Columns,
    Draft,
    Frame,
    GridTask,
    Length,
    LongneedleError,
    Sampler,
    Settings,
    Setup,
    count_prompt,
    fill,
    make_prompt,
)
from longneedle.authoring.tools.declaring import OnlyCell, QuestionCount
from longneedle.authoring.tools.haystacks import Indices, fit_count, running_total
from longneedle.authoring.tools.lengths import PROMPT_AND_REPLY, SLACK, too_short
from longneedle.authoring.tools.metrics import SET_F1
from longneedle.authoring.tools.prompts import Counted, Part
from longneedle.suites.graphwalks.graphs import Nodes, parent_nodes, reached_nodes

_RULES = """Below is a directed graph, one edge a line, and then an operation to carry out on it.
- The parents of a node are the other nodes that have an edge to it.
- A BFS with depth d gives the nodes whose shortest path from the start has exactly d edges.

<begin example>
Edges:
pear -> fig
fig -> lime
fig -> pear
lime -> lime
The parents of lime: [fig]
A BFS from pear, depth 2: [lime]
A BFS from pear, depth 3: []
<end example>

Edges:
"""
_QUESTIONS = {
    "parents": "Find the parents of node {node}.",
    "bfs": "Do a BFS from node {node} with depth {depth}.",
}
_ENDING = """

Operation:
{question}

Work in steps. On your last line, list the resulting nodes in the form
Final Answer: [first, second]
or, if there are none,
Final Answer: []"""
_SAMPLES = 50
_USUAL_DEGREES = range(1, 6)
_USUAL_DEPTHS = range(1, 11)
_USUAL_ANSWER_NODES = 64
_USUAL_ROOM = 4096
_NODE_SHARE_OF_A_LINE = 0.7  # A node in the answer costs at most this share of an edge's tokens.
_FEWEST_NODES = 3
_TRIES = 60
# Without anchors, two questions can differ by a little more than their own counts do.
_JOIN_MARGIN = 2
# A graph's tokens depend on its draws, so it aims at this share of the budget, and is shrunk by
# it when it does not fit.
_AIM = 0.97


class GraphSettings(Settings, frozen=True, kw_only=True):
    length: Length
    # Each is drawn for every row, unless it is set.
    out_degree: Annotated[int, Meta(ge=1, le=50)] | None = None
    depth: Annotated[int, Meta(ge=1, le=50)] | None = None
    answer_size: Annotated[int, Meta(ge=0, le=10_000)] | None = None
    questions: QuestionCount = 1


class GraphColumns(Columns, frozen=True):
    out_degree: int
    search_depth: int | None  # `depth` is every row's column for the place of a needle.
    answer_size: int


class Shape(NamedTuple):
    degree: int
    depth: int

    @property
    def most_reached(self) -> int:
        return self.degree**self.depth


class _Graph(NamedTuple):
    number: int
    shape: Shape
    parts: list[Part]
    answers: dict[int, list[str]]  # By the node that is asked about.


class Graphs(GridTask[OnlyCell]):
    length_basis = PROMPT_AND_REPLY
    columns: Sequence[type[Columns]] = (GraphColumns,)
    rows_share_text = False

    def __init__(self, setup: Setup, settings: GraphSettings, task: str) -> None:
        super().__init__(setup, settings, task, [OnlyCell(f"len{settings.length}")], _SAMPLES)
        self.settings = settings
        if settings.questions > 1 and settings.answer_size is not None:
            raise LongneedleError(
                "answer_size redraws a graph around one node, so it allows one question. Drop it, "
                "or the setting questions."
            )
        self.share_contexts(settings.questions)
        self._last: _Graph | None = None
        self.tokenizer = setup.tokenizer.load()
        salt = "" if settings.split == "test" else settings.split
        self.nodes = setup.cache.get(
            (Nodes, self.tokenizer, salt, settings.length),
            lambda: Nodes(self.tokenizer, salt, settings.length),
        )
        self.row_bytes = 2 * settings.length
        longest_line = int(self.nodes.source_tokens.max() + self.nodes.target_tokens.max())
        self.slack = SLACK + longest_line
        self.shapes = self._shapes()
        self._overhead = count_prompt(self.tokenizer, self._frame(0, 1), [])
        for shape in self.shapes:  # A length that is too short is refused before any row is made.
            self._node_count(shape)

    def _shapes(self) -> list[Shape]:
        """The shapes to draw from. Unless the settings fix them, they keep an answer short."""
        settings = self.settings
        size = settings.answer_size or 0
        degrees = [settings.out_degree] if settings.out_degree else _USUAL_DEGREES
        if self.task == "parents":
            return [Shape(degree, 1) for degree in degrees]
        depths = [settings.depth] if settings.depth else _USUAL_DEPTHS
        shapes = [Shape(degree, depth) for degree in degrees for depth in depths]
        shapes = [shape for shape in shapes if shape.most_reached >= size]
        if not shapes:
            raise LongneedleError(
                f"No BFS reaches {size} nodes with that out_degree and depth. Raise one of them."
            )
        most = max(_USUAL_ANSWER_NODES, 10 * size)
        usual = [shape for shape in shapes if 2 * size <= shape.most_reached <= most]
        return usual or shapes

    def _room(self, shape: Shape) -> int:
        if self.settings.max_new_tokens:
            return self.settings.max_new_tokens
        length = self.settings.length
        line_tokens = self.nodes.line_tokens
        half_the_nodes = length / line_tokens / shape.degree / 2
        answer_size = self.settings.answer_size or min(shape.most_reached, half_the_nodes)
        usual = min(length // 4, _USUAL_ROOM)
        return max(usual, round(_NODE_SHARE_OF_A_LINE * line_tokens * answer_size))

    def _budget(self, shape: Shape) -> int:
        return self.settings.length - self.headroom - self._room(shape)

    def _node_count(self, shape: Shape) -> int:
        lines = (self._budget(shape) - self._overhead) / self.nodes.line_tokens
        nodes = int(_AIM * lines - 2) // shape.degree
        fewest = max(_FEWEST_NODES, self.rows_a_context + 1)
        if nodes < fewest:
            missing_lines = (fewest - nodes) * shape.degree
            raise too_short(round(missing_lines * self.nodes.line_tokens))
        return nodes

    def _frame(self, node: int, depth: int) -> Frame:
        question = fill(_QUESTIONS[self.task], node=self.nodes.names[node], depth=depth)
        return Frame(_RULES, fill(_ENDING, question=question))

    def _parts(
        self, edges: Indices, asked: list[int], shape: Shape, sampler: Sampler
    ) -> list[Part] | None:
        """The graph's text, or None if the graph does not fit.

        The rest of the budget is filled by nodes that no edge leads to and that have no edge to an
        asked node, so they change no answer.
        """
        nodes = self.nodes
        n_nodes = len(edges)
        frames = [self._frame(node, shape.depth) for node in asked]
        frame = max(frames, key=lambda frame: self.tokenizer.count(frame.after))
        budget = self._budget(shape)
        if len(asked) > 1:
            budget -= _JOIN_MARGIN
        lines_with_margin = int(1.15 * budget / nodes.line_tokens) + 8
        lines = min(lines_with_margin, len(nodes.names))
        others = (asked[0] + np.arange(n_nodes)) % n_nodes
        others = others[~np.isin(others, asked)]
        filler_targets = others[sampler.integers(len(others), lines - edges.size)]
        sources = np.arange(lines) // shape.degree
        targets = np.concatenate([edges.ravel(), filler_targets])
        costs = running_total(nodes.source_tokens[sources] + nodes.target_tokens[targets])

        def attempt(kept: int) -> tuple[tuple[int, list[Part]], int]:
            first_line = nodes.lines(sources[:1], targets[:1]).lstrip()
            stop = max(kept, 1)
            text = nodes.lines(sources[1:stop], targets[1:stop])
            parts: list[Part] = [first_line, text]
            if nodes.adds_up:
                parts[1] = Counted(text, int(costs[stop] - costs[1]))
            return (kept, parts), count_prompt(self.tokenizer, frame, parts)

        (kept, parts), _ = fit_count(costs, budget, self._overhead, attempt, SLACK)
        if kept < edges.size:
            return None
        return parts

    def _answers(
        self, edges: Indices, node: int, shape: Shape, sampler: Sampler
    ) -> list[str] | None:
        """The names that answer the question, or None if they are not as the settings ask."""
        if self.task == "bfs":
            found = reached_nodes(edges, node, shape.depth, self.settings.answer_size, sampler)
        else:
            found = parent_nodes(edges, node, self.settings.answer_size, sampler)
        if found is None:
            return None
        answers = sorted(self.nodes.names[number] for number in found)
        needed = self.tokenizer.count(SET_F1.gold_reply(answers))
        if needed > self._room(shape) and not self.settings.max_new_tokens:
            return None
        return answers

    def _answers_by_node(
        self, edges: Indices, shape: Shape, sampler: Sampler
    ) -> dict[int, list[str]]:
        """A node with no usable answer is passed over, unless it is the graph's first."""
        found: dict[int, list[str]] = {}
        for node in islice(sampler.distinct(len(edges)), 2 * self.rows_a_context):
            answers = self._answers(edges, node, shape, sampler)
            if answers is not None:
                found[node] = answers
            if not found or len(found) == self.rows_a_context:
                break
        return found

    def _graph(self, cell: OnlyCell, number: int) -> _Graph:
        shape = self.stream("shape", number).choice(self.shapes)
        sampler = self.stream("graph", cell.label, number)
        n_nodes = self._node_count(shape)
        for _ in range(_TRIES):
            edges = sampler.integers(n_nodes, n_nodes * shape.degree).reshape(-1, shape.degree)
            answers = self._answers_by_node(edges, shape, sampler)
            if len(answers) < self.rows_a_context:
                continue
            parts = self._parts(edges, list(answers), shape, sampler)
            if parts:
                return _Graph(number, shape, parts, answers)
            n_nodes = max(int(_AIM * n_nodes), self.rows_a_context + 1)
        raise LongneedleError(
            f"No graph of {n_nodes} nodes was found with out-degree {shape.degree}, depth "
            f"{shape.depth} and such an answer. Ask for a greater length, or a lower answer_size."
        )

    def row(self, cell: OnlyCell, sample: int) -> Draft:
        number, asked = divmod(sample, self.rows_a_context)
        if not self._last or self._last.number != number:
            self._last = self._graph(cell, number)
        graph = self._last
        shape = graph.shape
        node, answers = list(graph.answers.items())[asked]
        frame = self._frame(node, shape.depth)
        n_tokens = count_prompt(self.tokenizer, frame, graph.parts)
        search_depth = shape.depth if self.task == "bfs" else None
        return Draft(
            prompt=make_prompt(frame, graph.parts, n_tokens),
            answers=answers,
            metric=SET_F1,
            max_new_tokens=self._room(shape),
            target_tokens=self.settings.length,
            columns=[
                GraphColumns(shape.degree, search_depth, len(answers)),
                *self.context_columns(f"{cell.label}-{number}"),
            ],
        )
