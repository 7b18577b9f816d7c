"""Random graphs that fill a length, each with one question."""

import hashlib
from itertools import count
from typing import Annotated

import numpy as np
from msgspec import Meta

from longneedle.authoring import (
    PROMPT_AND_REPLY,
    SET_F1,
    SLACK,
    Columns,
    Counted,
    Draft,
    Frame,
    GridTask,
    Indices,
    Length,
    LongneedleError,
    OnlyCell,
    Part,
    Prompt,
    Sampler,
    Settings,
    Setup,
    Tokenizer,
    count_prompt,
    fill,
    fit_count,
    make_prompt,
    running_total,
    too_short,
)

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
_USUAL_ANSWER, _USUAL_ROOM = 64, 4096  # Nodes, and tokens.
_TRIES, _CALIBRATION_LINES = 60, 200


class GraphSettings(Settings, frozen=True, kw_only=True):
    length: Length
    # Each is drawn for every row, unless it is set.
    out_degree: Annotated[int, Meta(ge=1, le=50)] | None = None
    depth: Annotated[int, Meta(ge=1, le=50)] | None = None
    answer_size: Annotated[int, Meta(ge=0, le=10_000)] | None = None


class GraphColumns(Columns, frozen=True):
    out_degree: int
    search_depth: int | None  # `depth` is every row's column for the place of a needle.
    answer_size: int


class Nodes:
    """Names, and what each costs at either end of an edge."""

    def __init__(self, tokenizer: Tokenizer, salt: str, tokens: int) -> None:
        costs: dict[str, tuple[int, int]] = {}
        total = 0
        for number in count():
            name = hashlib.md5(f"{salt}{number}".encode(), usedforsecurity=False).hexdigest()[:10]
            costs[name] = tokenizer.count(f"\n{name}"), tokenizer.count(f" -> {name}")
            if (total := total + sum(costs[name])) > 1.5 * tokens + 500:
                break
        self.names = list(costs)
        self._sources = np.array([f"\n{name}" for name in costs], bytes)
        self._targets = np.array([f" -> {name}" for name in costs], bytes)
        self.source_tokens, self.target_tokens = np.array(list(costs.values())).T
        self.adds_up = all(tokenizer.is_anchor(a, b) for a in "0a" for b in " \n")
        sample = np.arange(min(len(costs), _CALIBRATION_LINES))
        self.line_tokens = tokenizer.count(self.lines(sample, sample)) / len(sample)

    def lines(self, sources: Indices, targets: Indices) -> str:
        halves = (self._sources[sources], self._targets[targets])
        return np.rec.fromarrays(halves).tobytes().decode()


def _layers(edges: Indices, start: int, depth: int) -> list[Indices]:
    seen, layers = np.zeros(len(edges), bool), [np.array([start])]
    for _ in range(depth):
        seen[layers[-1]] = True
        reached = np.unique(edges[layers[-1]])
        layers.append(reached[~seen[reached]])
    return layers


def _reached(
    edges: Indices, start: int, depth: int, size: int | None, sampler: Sampler
) -> Indices | None:
    """Given a `size`, the edges of the last step are redrawn to reach just so many nodes."""
    *inner, last = _layers(edges, start, depth)
    if size is None:
        return last
    seen, places = np.concatenate(inner), edges[inner[-1]].size
    unseen = np.setdiff1d(np.arange(len(edges)), seen)
    if size > min(places, len(unseen)):
        return None
    chosen = unseen[sampler.sample(range(len(unseen)), size)]
    targets = np.concatenate([chosen, seen[sampler.integers(len(seen), places - size)]])
    edges[inner[-1]] = targets[sampler.permutation(places)].reshape(-1, edges.shape[1])
    return chosen


def _parents(edges: Indices, node: int, size: int | None, sampler: Sampler) -> Indices | None:
    if size is not None:
        if size >= len(edges):
            return None
        edges[edges == node] = (node + 1) % len(edges)
        for step in sampler.sample(range(1, len(edges)), size):
            edges[(node + step) % len(edges), sampler.below(edges.shape[1])] = node
    return np.setdiff1d(np.flatnonzero(edges.ravel() == node) // edges.shape[1], [node])


class Graphs(GridTask[OnlyCell]):
    length_basis = PROMPT_AND_REPLY
    columns = (GraphColumns,)
    rows_share_text = False

    def __init__(self, setup: Setup, settings: GraphSettings, task: str) -> None:
        super().__init__(setup, settings, task, [OnlyCell(f"len{settings.length}")], 50)
        self.settings, self.tokenizer = settings, setup.tokenizer.load()
        salt = "" if settings.split == "test" else settings.split
        self.nodes = setup.cache.get(
            (Nodes, self.tokenizer, salt, settings.length),
            lambda: Nodes(self.tokenizer, salt, settings.length),
        )
        self.row_bytes = 2 * settings.length
        self.slack = SLACK + int(self.nodes.source_tokens.max() + self.nodes.target_tokens.max())
        self.shapes = self._shapes()
        self._overhead = count_prompt(self.tokenizer, self._frame(0, 1), [])
        for shape in self.shapes:
            self._node_count(*shape)

    def _shapes(self) -> list[tuple[int, int]]:
        """Out-degrees and depths. Unless told otherwise, those that keep an answer short."""
        settings, size = self.settings, self.settings.answer_size or 0
        degrees = [settings.out_degree] if settings.out_degree else range(1, 6)
        if self.task == "parents":
            return [(degree, 1) for degree in degrees]
        depths = [settings.depth] if settings.depth else range(1, 11)
        shapes = [(k, d) for k in degrees for d in depths if k**d >= size]
        if not shapes:
            raise LongneedleError(
                f"No BFS reaches {size} nodes with that out_degree and depth. Raise one of them."
            )
        usual = [(k, d) for k, d in shapes if 2 * size <= k**d <= max(_USUAL_ANSWER, 10 * size)]
        return usual or shapes

    def _room(self, degree: int, depth: int) -> int:
        length, line = self.settings.length, self.nodes.line_tokens
        size = self.settings.answer_size or min(degree**depth, length / line / degree / 2)
        usual = min(length // 4, _USUAL_ROOM)
        return self.settings.max_new_tokens or max(usual, round(0.7 * line * size))

    def _budget(self, degree: int, depth: int) -> int:
        return self.settings.length - self.headroom - self._room(degree, depth)

    def _node_count(self, degree: int, depth: int) -> int:
        """A little short of the budget, since a graph's count depends on its draws."""
        lines = (self._budget(degree, depth) - self._overhead) / self.nodes.line_tokens
        if (nodes := int(0.97 * lines - 2) // degree) < 3:
            raise too_short(round((3 - nodes) * degree * self.nodes.line_tokens))
        return nodes

    def _frame(self, node: int, depth: int) -> Frame:
        question = fill(_QUESTIONS[self.task], node=self.nodes.names[node], depth=depth)
        return Frame(_RULES, fill(_ENDING, question=question))

    def _prompt(
        self, edges: Indices, node: int, frame: Frame, budget: int, sampler: Sampler
    ) -> Prompt | None:
        """The rest is filled by nodes that no edge leads to, and that change no answer."""
        nodes, (size, degree) = self.nodes, edges.shape
        lines = min(int(1.15 * budget / nodes.line_tokens) + 8, len(nodes.names))
        more = (node + 1 + sampler.integers(size - 1, lines - edges.size)) % size
        sources, targets = np.arange(lines) // degree, np.concatenate([edges.ravel(), more])
        costs = running_total(nodes.source_tokens[sources] + nodes.target_tokens[targets])

        def attempt(kept: int) -> tuple[tuple[int, list[Part]], int]:
            first, rest = nodes.lines(sources[:1], targets[:1]), slice(1, max(kept, 1))
            body = nodes.lines(sources[rest], targets[rest])
            counted = Counted(body, int(costs[rest.stop] - costs[1]))
            parts: list[Part] = [first.lstrip(), counted if nodes.adds_up else body]
            return (kept, parts), count_prompt(self.tokenizer, frame, parts)

        (kept, parts), tokens = fit_count(costs, budget, self._overhead, attempt, SLACK)
        return make_prompt(frame, parts, tokens) if kept >= edges.size else None

    def row(self, cell: OnlyCell, sample: int) -> Draft:
        degree, depth = self.stream("shape", sample).choice(self.shapes)
        sampler, wanted = self.stream("graph", cell.label, sample), self.settings.answer_size
        size, room = self._node_count(degree, depth), self._room(degree, depth)
        for _ in range(_TRIES):
            edges = sampler.integers(size, size * degree).reshape(size, degree)
            node = sampler.below(size)
            if self.task == "bfs":
                found = _reached(edges, node, depth, wanted, sampler)
            else:
                found = _parents(edges, node, wanted, sampler)
            if found is None:
                continue
            answers = sorted(self.nodes.names[number] for number in found)
            needed = self.tokenizer.count(SET_F1.gold_reply(answers))
            if needed > room and not self.settings.max_new_tokens:
                continue
            frame, budget = self._frame(node, depth), self._budget(degree, depth)
            if prompt := self._prompt(edges, node, frame, budget, sampler):
                shape = GraphColumns(degree, depth if self.task == "bfs" else None, len(answers))
                return Draft(
                    prompt=prompt,
                    answers=answers,
                    metric=SET_F1,
                    max_new_tokens=room,
                    target_tokens=self.settings.length,
                    columns=[shape],
                )
            size = max(int(0.97 * size), 2)
        raise LongneedleError(
            f"No graph of {size} nodes was found with out-degree {degree}, depth {depth} and such "
            "an answer. Ask for a greater length, or a lower answer_size."
        )
