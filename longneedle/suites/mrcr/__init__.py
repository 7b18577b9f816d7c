"""MRCR: in a long chat, give back the right one of several replies to the same request."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from longneedle.authoring import (
    LENGTH,
    Clues,
    Curve,
    ParsedName,
    Row,
    ScoredRow,
    Setup,
    Suite,
    Summary,
    Task,
    Unsolvable,
    data_toml,
    fill,
    grouped,
    length_label,
    mean,
    mean_of,
    parse_length,
    pattern,
    points_by,
)
from longneedle.suites.mrcr.chats import BIN_TOPS, WORDING_FILE, MrcrColumns, MrcrSettings
from longneedle.suites.mrcr.filter import Filter
from longneedle.suites.mrcr.row_files import write_upstream_rows
from longneedle.suites.mrcr.synthesizer import Synthesizer

_BINS = [length_label(top, 1024) for top in BIN_TOPS]
_UPSTREAM_QUESTION = re.compile(
    r"Prepend (?P<prefix>\S+) to the (?P<position>[0-9]+)\w* \(1 indexed\) (?P<subject>.+)\. Do not"
)


def _parse(config: str) -> ParsedName | None:
    name = re.fullmatch(f"(?:([1-9][0-9]{{0,11}})needle|all)(?:_({LENGTH}))?", config)
    if not name:
        return None
    spelled: dict[str, Any] = {"needle_count": [int(name[1])]} if name[1] else {}
    return MrcrSettings, spelled | ({"length": parse_length(name[2], 1024)} if name[2] else {})


def _plan(setup: Setup, settings: MrcrSettings) -> Task:
    return (Filter if setup.sources.has_file("rows") else Synthesizer)(setup, settings)


def _solve(row: Row, clues: Clues) -> list[str] | None:
    *chat, question = (message["content"] for message in row.messages)
    columns = row.columns(MrcrColumns)
    wording = clues or data_toml(WORDING_FILE)["mrcr"]
    if asked := pattern(wording["question"], {"position": "[0-9]+"}).fullmatch(question):
        requests = [fill(wording["request"], **asked.groupdict())]
    elif asked := _UPSTREAM_QUESTION.match(question):
        requests = [f"write {article} {asked['subject']}" for article in ("a", "an")]
    elif clues:
        raise Unsolvable("the last message does not ask the task's question")
    else:  # Somebody else's wording: only the row's own pointer can be checked.
        reply = chat[columns.desired_msg_index + 1]
        if row.answers != [columns.random_string_to_prepend + reply]:
            raise Unsolvable("the answer is not the prefix and the reply after desired_msg_index")
        return None
    replies = [reply for request, reply in pairwise(chat) if request in requests]
    if len(replies) != columns.n_needles:
        raise Unsolvable(f"the request occurs {len(replies)} times, not {columns.n_needles}")
    position = int(asked["position"])
    return [asked["prefix"] + reply for reply in replies[position - 1 : position]]


def _summarize(rows: Sequence[ScoredRow]) -> Summary:
    def bin_top(row: ScoredRow) -> int | None:
        index = row.columns(MrcrColumns).bin_index
        return None if index is None else BIN_TOPS[index]

    def by_bin(group: Sequence[ScoredRow]) -> list:
        return points_by(group, bin_top, lambda tokens: length_label(tokens, 1024))

    summary = Summary([mean("mean", rows)])
    bins, by_count = by_bin(rows), grouped(rows, lambda row: row.columns(MrcrColumns).n_needles)
    if len(bins) > 1:
        # A trapezoid rule gives each point the width of its two sides.
        edges = [point.x for point in (bins[0], *bins, bins[-1])]
        widths = [right - left for left, right in zip(edges, edges[2:], strict=False)]
        summary.figures.append(mean_of(f"area, {bins[0].label} to {bins[-1].label}", bins, widths))
    summary.figures += [mean(f"{count} needles", group) for count, group in by_count.items()]
    curves = {"score by bin": bins}
    if len(by_count) > 1:
        curves |= {f"{count} needles by bin": by_bin(group) for count, group in by_count.items()}
    summary.curves += [Curve(title, points) for title, points in curves.items() if points]
    summary.note_missing("the mean", _BINS, [point.label for point in bins])
    summary.note_missing(
        "the mean", [f"{n}needle" for n in (2, 4, 8)], [f"{n}needle" for n in by_count]
    )
    return summary


SUITE = Suite(
    name="mrcr",
    title="MRCR",
    summary="repeat the right one of several like replies in a long chat",
    configs=[f"{n}needle{size}" for n in (2, 4, 8) for size in ("", *(f"_{b}" for b in _BINS))],
    config_forms="<n>needle or all, alone or with _<length>; 1k is 1,024 tokens",
    parse=_parse,
    plan=_plan,
    solve=_solve,
    summarize=_summarize,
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
