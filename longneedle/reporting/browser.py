"""The rows that the page can show, as data for its script."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec

from longneedle.core.rows import RowId, ScoredRow, Status
from longneedle.core.sweeps import unswept_name
from longneedle.models.base import Reply
from longneedle.render.drawn_rows import is_drawn
from longneedle.results.excerpts import Excerpt
from longneedle.results.heat_maps import DepthBands, length_tick
from longneedle.results.needle_pages import NeedlePage, in_turns_by_cell
from longneedle.results.pairing import content_key
from longneedle.results.row_scores import FLAGS, explanation
from longneedle.results.scored_run import Models, ScoredRun
from longneedle.results.verdict import Verdict

_MOST_REPLIES = 30_000
_MOST_ROWS = 8_000
_MOST_PAGES = 60  # Each adds about 350 kB.
_KEPT_OF_A_FAILING_CELL = 2
# These two are in characters.
_LONGEST_REPLY = 500
_LONGEST_NEEDLE = 400

Line = list[ScoredRow | None]  # One row, as each column's model met it.


class _Column(NamedTuple):
    """A model, or one variant of its sweep."""

    run: ScoredRun
    rows: list[ScoredRow]


class _ShownReply(NamedTuple):
    """The script reads this as a list, which keeps the page small."""

    score: float
    answered: bool
    status: Status
    flags: tuple[str, ...]
    text: str
    aside: str  # The reasoning, or what the server said.
    explanation: str  # How a wrong reply differs from the gold.
    page: int | None  # Its place in the list of pages.


class _ShownRow(msgspec.Struct):
    id: str
    suite: str
    task: str
    language: str
    tokens: int
    length: str  # Suites differ in their 1k, and their rows of one label are filtered together.
    depth: int | None
    metric: str
    question: str
    needle: tuple[str, str, str]  # The text before the first needle, the needle, and that after.
    others: str
    dates: list[str]
    gold: str
    replies: list[_ShownReply | None]


class BrowserData(msgspec.Struct):
    models: list[str]
    flags: dict[str, str]
    total: int
    rows: list[_ShownRow]
    pages: list[NeedlePage]


def browser_data(models: Models, verdict: Verdict, bands: DepthBands) -> BrowserData:
    columns_by_name = _columns(models, verdict)
    columns = list(columns_by_name.values())
    all_lines = _paired_lines(columns)
    lines = _lines_to_show(all_lines, bands)
    rows_by_column = [[line[number] for line in lines] for number in range(len(columns))]
    excerpts = _excerpts(rows_by_column, columns)
    pages = _pages(rows_by_column, columns)
    page_numbers = {key: number for number, key in enumerate(pages)}
    replies_by_column = [
        _shown_replies(rows, column.run, page_numbers)
        for rows, column in zip(rows_by_column, columns, strict=True)
    ]
    rows = []
    for index, line in enumerate(lines):
        replies = [own[index] for own in replies_by_column]
        rows.append(_shown_row(line, excerpts.get(index), replies, bands))
    return BrowserData(list(columns_by_name), FLAGS, len(all_lines), rows, list(pages.values()))


def _columns(models: Models, verdict: Verdict) -> dict[str, _Column]:
    columns: dict[str, _Column] = {}
    standings = [standing for suite in verdict.suites for standing in suite.standings]
    for model, run in models.items():
        for standing in standings:
            if standing.model == model:
                column = columns.setdefault(standing.name, _Column(run, []))
                column.rows.extend(standing.variant.rows)
    return columns


def _paired_lines(columns: Sequence[_Column]) -> list[Line]:
    lines: dict[int, Line] = {}
    for number, column in enumerate(columns):
        for row in column.rows:
            key = content_key(row)
            if key not in lines:
                lines[key] = [None] * len(columns)
            lines[key][number] = row
    return list(lines.values())


def _any_row(line: Line) -> ScoredRow:
    return next(filter(None, line))


def _lines_to_show(lines: list[Line], bands: DepthBands) -> list[Line]:
    """Every cell in which a model fails keeps such rows. All cells share the other places."""
    most_replies_a_row = max(len(list(filter(None, line))) for line in lines)
    most = min(_MOST_ROWS, _MOST_REPLIES // most_replies_a_row)
    if len(lines) <= most:
        return lines
    failures_kept: Counter[object] = Counter()
    seen: Counter[object] = Counter()
    needed = []
    ranked = []
    for index, line in enumerate(lines):
        row = _any_row(line)
        cell = (row.suite, row.task, row.language, row.target_tokens, bands.percent(row))
        failures = [(cell, number) for number, own in enumerate(line) if own and own.score < 1]
        if any(failures_kept[failure] < _KEPT_OF_A_FAILING_CELL for failure in failures):
            failures_kept.update(failures)
            needed.append(index)
        else:
            weight = _dullness(len(failures), len(list(filter(None, line))))
            seen[cell, weight] += 1
            ranked.append((weight * seen[cell, weight], index))
    places_left = max(most - len(needed), 0)
    others = [index for _, index in sorted(ranked)[:places_left]]
    return [lines[index] for index in sorted(needed + others)]


def _dullness(failures: int, models: int) -> int:
    """Rows on which the models disagree are shown three times as often as those that all pass."""
    if failures == 0:
        return 3
    if failures == models:
        return 2
    return 1


def _excerpts(rows_by_column: Sequence[Line], columns: Sequence[_Column]) -> dict[int, Excerpt]:
    """The excerpt for each line's index, from the first model that has one."""
    excerpts: dict[int, Excerpt] = {}
    for rows, column in zip(rows_by_column, columns, strict=True):
        index_of_id = {
            row.id: index for index, row in enumerate(rows) if row and index not in excerpts
        }
        if index_of_id:
            for excerpt in column.run.excerpts(set(index_of_id)):
                excerpts[index_of_id[excerpt.id]] = excerpt
    return excerpts


def _is_wrong(row: ScoredRow) -> bool:
    return row.answered and row.score < 1


def _page_key(row: ScoredRow) -> tuple[int, str]:
    """Equal for the same page in two models' results."""
    return content_key(row), repr(row.extra.get("style"))


def _pages(
    rows_by_column: Sequence[Line], columns: Sequence[_Column]
) -> dict[tuple[int, str], NeedlePage]:
    """The pages of wrong rows, shared out evenly among the columns that have such rows."""
    wrong_by_column = [
        [row for row in rows if row and is_drawn(row) and _is_wrong(row)] for rows in rows_by_column
    ]
    columns_with_pages = sum(map(bool, wrong_by_column))
    pages = {}
    for wrong_rows, column in zip(wrong_by_column, columns, strict=True):
        if not wrong_rows:
            continue
        share = max(_MOST_PAGES // columns_with_pages, 1)
        chosen = {row.id: row for _, row in in_turns_by_cell(wrong_rows)[:share]}
        for page in column.run.needle_pages(set(chosen)):
            pages[_page_key(chosen[page.id])] = page
    return pages


def _shown_replies(
    rows: Line, run: ScoredRun, page_numbers: Mapping[tuple[int, str], int]
) -> list[_ShownReply | None]:
    wanted = {row.id: row for row in rows if row}
    shown = {}
    for reply in run.replies():
        if reply.id in wanted:
            shown[reply.id] = _shown_reply(wanted[reply.id], reply, page_numbers)
    for row_id in wanted.keys() - shown.keys():
        shown[row_id] = _shown_reply(wanted[row_id], Reply(row_id, ""), page_numbers)
    return [shown[row.id] if row else None for row in rows]


def _shown_reply(
    row: ScoredRow, reply: Reply, page_numbers: Mapping[tuple[int, str], int]
) -> _ShownReply:
    how_it_differs = ""
    page = None
    if _is_wrong(row):
        how_it_differs = explanation(row, reply.prediction)
        page = page_numbers.get(_page_key(row))
    return _ShownReply(
        # A near miss must not be rounded up to a right reply.
        score=min(round(row.score, 3), 0.999) if row.score < 1 else 1,
        answered=row.answered,
        status=row.status,
        flags=row.flags,
        text=_clipped(reply.prediction, _LONGEST_REPLY),
        aside=_clipped(reply.reasoning or reply.detail, _LONGEST_REPLY // 2),
        explanation=_clipped(how_it_differs, _LONGEST_REPLY),
        page=page,
    )


def _shown_row(
    line: Line, excerpt: Excerpt | None, replies: list[_ShownReply | None], bands: DepthBands
) -> _ShownRow:
    row = _any_row(line)
    row_id = row.id
    if any(other and other.id != row_id for other in line):  # It is in several configs of a sweep.
        row_id = str(RowId(unswept_name(row.config), row.key))
    excerpt = excerpt or Excerpt(row.id, "", str(row.extra.get("question") or ""), "", "")
    first_needle, *other_needles = [needle.text for needle in row.targets] or [""]
    length = length_tick(row.suite, row.target_tokens)
    return _ShownRow(
        id=row_id,
        suite=row.suite,
        task=row.task,
        language=row.language,
        tokens=length.value,
        length=length.label,
        depth=bands.percent(row),
        metric=row.metric,
        question=excerpt.question,
        needle=(excerpt.before, _clipped(first_needle, _LONGEST_NEEDLE), excerpt.after),
        others=_clipped("\n".join(other_needles), _LONGEST_NEEDLE),
        dates=excerpt.dates,
        gold=_clipped(" | ".join(row.answers), _LONGEST_NEEDLE),
        replies=replies,
    )


def _clipped(text: str, most: int) -> str:
    """Both ends of a long text are kept, since an answer often comes last."""
    if len(text) <= most:
        return text
    return f"{text[: most // 2]} […{len(text) - most:,} characters…] {text[-most // 2 :]}"
