"""MRCR: in a long chat, give back the right one of several replies to the same request."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from longneedle.rows import Row
from longneedle.scoring.aggregate import Curve, Summary, grouped, mean, mean_of, points_by
from longneedle.sources.wording import data_toml, fill
from longneedle.suites.base import Clues, Suite, Task, Unsolvable
from longneedle.suites.context import Context
from longneedle.suites.mrcr.chats import BIN_TOPS, MrcrSettings
from longneedle.suites.mrcr.filter import Filter
from longneedle.suites.mrcr.row_files import write_upstream_rows
from longneedle.suites.mrcr.synthesizer import Synthesizer
from longneedle.suites.reading import pattern
from longneedle.suites.settings import LENGTH, Settings, length_label, parse_length

_BINS = [length_label(top, 1024) for top in BIN_TOPS]
_UPSTREAM_QUESTION = re.compile(
    r"Prepend (?P<prefix>\S+) to the (?P<position>[0-9]+)\w* \(1 indexed\) (?P<subject>.+)\. Do not"
)


def _parse(config: str) -> tuple[type[Settings], dict[str, Any]] | None:
    name = re.fullmatch(f"(?:([1-9][0-9]{{0,11}})needle|all)(?:_({LENGTH}))?", config)
    if not name:
        return None
    spelled: dict[str, Any] = {"needle_count": [int(name[1])]} if name[1] else {}
    return MrcrSettings, spelled | ({"length": parse_length(name[2], 1024)} if name[2] else {})


def _plan(context: Context, settings: MrcrSettings) -> Task:
    return (Filter if context.has_file("rows") else Synthesizer)(context, settings)


def _solve(row: Row, clues: Clues) -> list[str] | None:
    *chat, question = (message["content"] for message in row["messages"])
    wording = clues or data_toml("mrcr_wording.toml")["mrcr"]
    if asked := pattern(wording["question"], {"position": "[0-9]+"}).fullmatch(question):
        requests = [fill(wording["request"], **asked.groupdict())]
    elif asked := _UPSTREAM_QUESTION.match(question):
        requests = [f"write {article} {asked['subject']}" for article in ("a", "an")]
    elif clues:
        raise Unsolvable("the last message does not ask the task's question")
    else:  # Somebody else's wording: only the row's own pointer can be checked.
        reply = chat[row["desired_msg_index"] + 1]
        if row["answers"] != [row["random_string_to_prepend"] + reply]:
            raise Unsolvable("the answer is not the prefix and the reply after desired_msg_index")
        return None
    replies = [reply for request, reply in pairwise(chat) if request in requests]
    if len(replies) != row["n_needles"]:
        raise Unsolvable(f"the request occurs {len(replies)} times, not {row['n_needles']}")
    position = int(asked["position"])
    return [asked["prefix"] + reply for reply in replies[position - 1 : position]]


def _summarize(rows: Sequence[Row]) -> Summary:
    def by_bin(group: Sequence[Row]) -> list:
        binned = [row for row in group if row["bin_index"] is not None]
        return points_by(
            binned, lambda r: BIN_TOPS[r["bin_index"]], lambda n: length_label(n, 1024)
        )

    summary = Summary([mean("mean", rows)])
    bins, by_count = by_bin(rows), grouped(rows, "n_needles")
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
    version=1,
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
    wording_file="mrcr_wording.toml",
    citation="OpenAI, MRCR (openai/mrcr), after Vodrahalli et al., Michelangelo, arXiv:2409.12640",
    differences=[
        "Filtered rows are upstream's, unchanged. Bins have the edges of upstream's card, and a "
        "row outside them has no bin.",
        "Synthesized rows fill their bin to its upper end, and open with our own instruction.",
    ],
    kilo=1024,
    exports={"mrcr": write_upstream_rows},
)
