"""Reads a graph and its question from a prompt, ours or upstream's."""

import re
from collections import defaultdict
from typing import NamedTuple

from longneedle.authoring import Unsolvable

_EDGE = re.compile(r"^(\S+) -> (\S+)$", re.MULTILINE)


class Problem(NamedTuple):
    span: tuple[int, int]  # Of the edges in the prompt.
    targets: dict[str, list[str]]
    node: str
    depth: int | None  # None asks for parents.

    def answers(self) -> list[str]:
        if self.depth is None:
            return [s for s, own in self.targets.items() if self.node in own and s != self.node]
        seen, layer = {self.node}, {self.node}
        for _ in range(self.depth):
            layer = {target for source in layer for target in self.targets.get(source, ())} - seen
            seen |= layer
        return list(layer)


def read_problem(prompt: str) -> Problem:
    start, end = prompt.find("<end example>"), prompt.rfind("Operation:")
    asked = re.search(r"(parents of|BFS from) node (\w+)(?:.*?depth\D*(\d+))?", prompt[end:])
    targets, first, last = defaultdict(list), 0, 0
    for edge in _EDGE.finditer(prompt, start, end):
        targets[edge[1]].append(edge[2])
        first, last = first or edge.start(), edge.end()
    if min(start, end) < 0 or not asked or not targets or (asked[1] == "BFS from" and not asked[3]):
        raise Unsolvable("the prompt has no graph and operation")
    return Problem((first, last), targets, asked[2], int(asked[3]) if "BFS" in asked[1] else None)
