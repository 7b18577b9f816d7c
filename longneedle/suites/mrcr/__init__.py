"""MRCR: in a long chat, give back the right one of several replies to the same request."""

import re
from collections.abc import Sequence
from typing import Any

from longneedle.authoring import (
    ConfigName,
    Curve,
    LongneedleError,
    ScoredRow,
    Setup,
    Suite,
    Summary,
    Task,
    mean,
    mean_of,
)
from longneedle.authoring.tools.declaring import ParsedName
from longneedle.authoring.tools.figures import Figure, grouped, points_by
from longneedle.authoring.tools.lengths import length_label
from longneedle.authoring.tools.metrics import distractor_texts
from longneedle.suites.mrcr.chats import (
    BIN_TOPS,
    NEEDLE_COUNTS,
    WORDING_FILE,
    MrcrColumns,
    MrcrSettings,
    bin_top,
)
from longneedle.suites.mrcr.checks import check, solve
from longneedle.suites.mrcr.filter import Filter
from longneedle.suites.mrcr.paper import PAPER
from longneedle.suites.mrcr.row_files import write_upstream_rows
from longneedle.suites.mrcr.shortcuts import SHORTCUTS
from longneedle.suites.mrcr.synthesizer import Synthesizer
from longneedle.suites.mrcr.versions import VERSIONS

_BINS = [length_label(top, 1024) for top in BIN_TOPS]
_TASKS = [f"{count}needle" for count in NEEDLE_COUNTS]
_ENDINGS = ["", *(f"_{label}" for label in _BINS)]


def _parse(config: str) -> ParsedName | None:
    """A name is `<n>needle` or `all`, with a length or without."""
    name = ConfigName.parse(config)
    spelled: dict[str, Any] = {}
    stem = config
    if name.task and name.length(1024):
        stem = name.task
        spelled["length"] = name.length(1024)
    counted = re.fullmatch("([1-9][0-9]{0,11})needle", stem)
    if counted:
        spelled["needle_count"] = [int(counted[1])]
    elif stem != "all":
        return None
    return MrcrSettings, spelled


def _plan(setup: Setup, settings: MrcrSettings) -> Task:
    if setup.sources.has_file("rows"):
        if settings.questions > 1:
            raise LongneedleError("Filtered rows have a chat each. Drop the setting questions.")
        return Filter(setup, settings)
    return Synthesizer(setup, settings)


def _by_bin(rows: Sequence[ScoredRow]) -> list[Figure]:
    return points_by(
        rows,
        lambda row: bin_top(row.columns(MrcrColumns).bin_index),
        lambda tokens: length_label(tokens, 1024),
    )


def _area(bins: Sequence[Figure]) -> Figure:
    """The area under the curve. A trapezoid rule gives each point the width of its two sides."""
    edges = [point.x or 0 for point in (bins[0], *bins, bins[-1])]
    widths = [right - left for left, right in zip(edges, edges[2:], strict=False)]
    return mean_of(f"area, {bins[0].label} to {bins[-1].label}", bins, widths)


def _summarize(rows: Sequence[ScoredRow]) -> Summary:
    summary = Summary()
    bins = _by_bin(rows)
    by_count = grouped(rows, lambda row: row.columns(MrcrColumns).n_needles)
    if len(bins) > 1:
        summary.figures.append(_area(bins))
    summary.figures += [mean(f"{count} needles", group) for count, group in by_count.items()]
    curves = {"score by bin": bins}
    if len(by_count) > 1:
        curves |= {f"{count} needles by bin": _by_bin(group) for count, group in by_count.items()}
    summary.curves += [Curve(title, points) for title, points in curves.items() if points]
    return summary


SUITE = Suite(
    name="mrcr",
    title="MRCR",
    summary="repeat the right one of several like replies in a long chat",
    configs=[task + ending for task in _TASKS for ending in _ENDINGS],
    config_forms="<n>needle or all, alone or with _<length>; 1k is 1,024 tokens",
    parse=_parse,
    plan=_plan,
    solve=solve,
    check=check,
    shortcuts=SHORTCUTS,
    versions=VERSIONS,
    distractor_values=distractor_texts,
    upstream_settings=["needle_count", "tik_enc"],
    summarize=_summarize,
    paper=PAPER,
    tasks={"mrcr": "the i-th reply to a repeated request, word for word, behind a given prefix"},
    sources={
        "rows": "upstream's rows to filter, as Parquet or JSONL",
        "writings": "for the synthesizer: JSONL with form, topic and text",
        "wording": "TOML",
    },
    wording=WORDING_FILE,
    citation="OpenAI, MRCR (openai/mrcr), after Vodrahalli et al., Michelangelo, arXiv:2409.12640",
    differences=[
        "Filtered rows are upstream's, unchanged. Bins have the edges of upstream's card, and a "
        "row outside them has no bin.",
        "Synthesized rows fill their bin to its upper end, and open with our own instruction.",
    ],
    kilo=1024,
    exports={"mrcr": write_upstream_rows},
)
