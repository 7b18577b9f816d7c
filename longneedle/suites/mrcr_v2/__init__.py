"""DeepMind's MRCR v2: give back the i-th reply to a request, from one long transcript."""

import re
from collections.abc import Iterator, Sequence

from longneedle.authoring import (
    Clues,
    ConfigName,
    Curve,
    Probing,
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
from longneedle.authoring.tools.declaring import ParsedName
from longneedle.authoring.tools.figures import grouped
from longneedle.authoring.tools.metrics import MRCR_V2_SCORE, distractor_texts
from longneedle.authoring.tools.solving import Guess, scored_by
from longneedle.suites.mrcr.shortcuts import one_other_of, stock_phrases
from longneedle.suites.mrcr_v2.generator import (
    BINS_TO_128K,
    TranscriptColumns,
    Transcripts,
    TranscriptSettings,
)
from longneedle.suites.mrcr_v2.official import OfficialTranscripts
from longneedle.suites.mrcr_v2.paper import PAPER
from longneedle.suites.mrcr_v2.versions import VERSIONS
from longneedle.suites.mrcr_v2.wording import MARK_LENGTH, ORDINALS

_BINS = ("8k", "16k", "32k", "64k", "128k", "256k", "512k", "1m")
_REPLY_MARK = "\n\nAssistant: "
_QUESTION = re.compile(
    rf"\b(?P<mark>[A-Za-z0-9]{{{MARK_LENGTH}}})\b.*? (?P<ordinal>{'|'.join(ORDINALS)}) "
    r"(?P<subject>[^.]+)"
)


def _parse(config: str) -> ParsedName | None:
    name = ConfigName.parse(config)
    task = re.fullmatch("(?P<needles>[0-9])needle(?P<cumulative>_upto)?", name.task)
    length = name.length(1024)
    if not task or not length:
        return None
    cumulative = bool(task["cumulative"])
    if cumulative and name.ending != "128k":
        return None
    spelled = {"needles": int(task["needles"]), "length": length, "cumulative": cumulative}
    return TranscriptSettings, spelled


def _plan(setup: Setup, settings: TranscriptSettings) -> Task:
    if setup.sources.has_file("rows"):
        return OfficialTranscripts(setup, settings)
    return Transcripts(setup, settings)


def _words(text: str) -> list[str]:
    return [word for word in re.findall(r"\w+", text.lower()) if word not in ("a", "an")]


def _turns(row: Row) -> list[str]:
    """Each request with its reply, after the worked examples. The last is the question."""
    _, _, transcript = row.messages[-1]["content"].partition("EXAMPLE 3")
    return transcript.split("User: ")


def other_reply(row: Row, clues: Clues) -> Guess | None:
    """a reply to some other request"""
    return one_other_of(row, [turn.partition(_REPLY_MARK)[2] for turn in _turns(row)[1:-1]])


def _solve(row: Row, clues: Clues) -> list[str]:
    *turns, last = _turns(row)
    asked = _QUESTION.search(last)
    if not asked:
        raise Unsolvable("the last turn does not ask for a reply")
    subject = _words(asked["subject"])
    replies = []
    for turn in turns:
        request, _, reply = turn.partition(_REPLY_MARK)
        if _words(request)[1:] == subject:  # The request's first word is "write".
            replies.append(reply)
    wanted = row.columns(TranscriptColumns).n_needles
    if len(replies) != wanted:
        raise Unsolvable(f"the request occurs {len(replies)} times, not {wanted}")
    answer = asked["mark"] + replies[ORDINALS.index(asked["ordinal"])]
    if row.answers[0].strip() == answer.strip():
        return row.answers
    return [answer]


def _check(row: Row, recipe: Recipe, clues: Clues) -> Iterator[str]:
    task = f"{row.columns(TranscriptColumns).n_needles}needle"
    yield from mismatches(row, task=task, depth=None, **scored_by(MRCR_V2_SCORE))


def _summarize(rows: Sequence[ScoredRow]) -> Summary:
    by_task = grouped(rows, lambda row: row.task)
    summary = Summary([mean("mean", rows)], [Curve("score by bin", points_by_length(rows, 1024))])
    for task, own in by_task.items():
        short = [row for row in own if (row.target_tokens or 0) <= BINS_TO_128K[-1]]
        if short:
            summary.figures.append(mean(f"{task}, up to 128k", short))
        if len(by_task) > 1:
            summary.curves.append(Curve(f"{task} by bin", points_by_length(own, 1024)))
    summary.notes.append("When you quote this, say whether the model could run code.")
    return summary


SUITE = Suite(
    name="mrcr_v2",
    title="MRCR v2 (DeepMind)",
    summary="repeat the i-th reply to a request, from a transcript that many rows share",
    configs=[f"{count}needle_{size}" for count in (2, 4, 8) for size in _BINS],
    config_forms="<n>needle_<bin's upper end>, to 10m, or <n>needle_upto_128k; 1k is 1,024 tokens",
    parse=_parse,
    plan=_plan,
    solve=_solve,
    check=_check,
    shortcuts=(stock_phrases, other_reply),
    versions=VERSIONS,
    summarize=_summarize,
    paper=PAPER,
    tasks={
        f"{count}needle": f"the i-th of {count} replies to one request, behind a given mark"
        for count in range(2, len(ORDINALS) + 1)
    },
    probing=Probing(shortest="8k"),
    cluster=lambda row: row.columns(TranscriptColumns).transcript_id,
    distractor_values=distractor_texts,
    sources={"rows": "upstream's CSV files"},
    citation="Vodrahalli et al., Michelangelo, arXiv:2409.12640",
    differences=[
        "Official rows are unchanged. Generated ones have our wording, and replies from templates.",
        "A generated bin has many transcripts, each at its upper end and never past it.",
        "Filler shares topics with the needles, and may come last.",
    ],
    kilo=1024,
)
