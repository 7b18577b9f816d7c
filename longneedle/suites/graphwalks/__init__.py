"""GraphWalks: a search, or a node's parents, in a long list of edges."""

from collections.abc import Iterator, Sequence

import msgspec

from longneedle.authoring import (
    Clues,
    ConfigName,
    Curve,
    Recipe,
    Row,
    ScoredRow,
    Setup,
    Suite,
    Summary,
    Task,
    Unsolvable,
    mean,
    mismatches,
    points_by_length,
)
from longneedle.authoring.tools.figures import grouped
from longneedle.authoring.tools.metrics import SET_F1, is_unparsed
from longneedle.authoring.tools.solving import scored_by
from longneedle.suites.graphwalks.generator import GraphColumns, Graphs, GraphSettings
from longneedle.suites.graphwalks.official import OfficialGraphs
from longneedle.suites.graphwalks.paper import LONG_BAND, PAPER, SHORT_BAND, SHORT_BAND_TOKENS
from longneedle.suites.graphwalks.solver import read_problem

_LENGTHS = (*SHORT_BAND, *LONG_BAND)


def _plan(setup: Setup, settings: GraphSettings) -> Task:
    task = ConfigName.parse(setup.recipe.config).task
    if setup.sources.has_file("rows"):
        return OfficialGraphs(setup, settings, task)
    return Graphs(setup, settings, task)


def _solve(row: Row, clues: Clues) -> list[str]:
    problem = read_problem(row.messages[-1]["content"])
    expected = GraphColumns(problem.out_degree, problem.depth, len(row.answers))
    if row.columns(GraphColumns) != expected:
        raise Unsolvable("its out_degree, search_depth or answer_size is not the prompt's")
    return problem.answers()


def _check(row: Row, recipe: Recipe, clues: Clues) -> Iterator[str]:
    task = ConfigName.parse(recipe.config).task
    yield from mismatches(row, task=task, **scored_by(SET_F1))


def _summarize(rows: Sequence[ScoredRow]) -> Summary:
    by_task = grouped(rows, lambda row: row.task)
    summary = Summary([mean("mean F1", rows)])
    summary.curves.append(Curve("score by length", points_by_length(rows, 1024)))
    for task, own in by_task.items():
        bands = grouped(own, lambda row: (row.target_tokens or 0) > SHORT_BAND_TOKENS)
        for is_long, band in bands.items():
            side = "over" if is_long else "up to"
            summary.figures.append(mean(f"{task}, {side} 128k", band))
        if len(by_task) > 1:
            summary.curves.append(Curve(f"{task} by length", points_by_length(own, 1024)))
    unparsed = [
        msgspec.structs.replace(row, score=float(is_unparsed(row.prediction))) for row in rows
    ]
    summary.figures.append(mean("share of replies unparsed", unparsed))
    return summary


SUITE = Suite(
    name="graphwalks",
    settings=GraphSettings,
    title="GraphWalks",
    summary="a breadth-first search, or a node's parents, in a list of edges",
    configs=[f"{task}_{length}" for task in ("bfs", "parents") for length in _LENGTHS],
    config_forms="bfs_<length> or parents_<length>, at any length; 1k is 1,024 tokens",
    plan=_plan,
    solve=_solve,
    check=_check,
    summarize=_summarize,
    paper=PAPER,
    tasks={
        "bfs": "every node at exactly a given distance from one node",
        "parents": "every node with an edge into one node",
    },
    cluster=lambda row: row.id,  # Without `questions`, no two rows share a graph.
    sources={"rows": "upstream's rows, as Parquet or JSONL"},
    citation="OpenAI, GraphWalks (openai/graphwalks)",
    differences=[
        "Official rows are unchanged. Generated ones have our wording, and follow a recipe "
        "inferred from upstream's rows.",
        "A generated row's length includes the room for its reply, and its last few nodes have no "
        "parents.",
        "By default, a search's out-degree and depth allow at most 64 nodes in its answer.",
    ],
    kilo=1024,
)
