"""The rows that the page can show, as data for its script."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from longneedle.core.rows import ScoredRow
from longneedle.core.settings import length_label
from longneedle.evaluation.excerpts import Excerpt
from longneedle.evaluation.judging import FLAGS
from longneedle.evaluation.report.grids import depth_band
from longneedle.evaluation.report.verdict import Models, kilo_of, pairing_key
from longneedle.evaluation.results import Results

_MOST_REPLIES, _MOST_ROWS = 30_000, 8_000
_KEPT_OF_A_FAILING_CELL = 2
_REPLY, _NEEDLE = 500, 400
Line = list[ScoredRow | None]  # One row, as each model met it.


def clipped(text: str, most: int) -> str:
    """Both ends are kept, since an answer is often last."""
    if len(text) <= most:
        return text
    return f"{text[: most // 2]} […{len(text) - most:,} characters…] {text[-most // 2 :]}"


def _first(line: Line) -> ScoredRow:
    return next(filter(None, line))


def _chosen(lines: list[Line], decimals: Mapping[tuple[str, str], int]) -> list[Line]:
    """Every cell in which a model fails keeps such a row. Then disagreements come first."""
    most = min(_MOST_ROWS, _MOST_REPLIES // len(lines[0]))
    if len(lines) <= most:
        return lines
    failures: Counter[object] = Counter()
    taken: Counter[object] = Counter()
    needed, ranks = [], []
    for index, line in enumerate(lines):
        row = _first(line)
        cell = (row.suite, row.task, row.language, row.target_tokens, depth_band(row, decimals))
        failing = [(cell, number) for number, own in enumerate(line) if own and own.score < 1]
        if any(failures[key] < _KEPT_OF_A_FAILING_CELL for key in failing):
            failures.update(failing)
            needed.append(index)
            continue
        interest = 2 if not failing else len(failing) == len(line)
        taken[cell, interest] += 1
        ranks.append((taken[cell, interest] * (1 + interest), index))
    more = [index for _, index in sorted(ranks)[: max(most - len(needed), 0)]]
    return [lines[index] for index in sorted(needed + more)]


def _shown(rows: Iterable[ScoredRow | None], results: Results) -> list[Any]:
    rows = list(rows)
    wanted = {row.id for row in rows if row}
    texts = {
        reply.id: (
            clipped(reply.prediction, _REPLY),
            clipped(reply.reasoning or reply.detail, _REPLY // 2),
        )
        for reply in results.replies()
        if reply.id in wanted
    }
    return [
        row
        and [round(row.score, 4), row.answered, row.status, row.flags, *texts.get(row.id, ("", ""))]
        for row in rows
    ]


def browser_data(models: Models, decimals: Mapping[tuple[str, str], int]) -> dict[str, Any]:
    paired: dict[int, Line] = {}
    for number, results in enumerate(models.values()):
        for row in results.rows:
            paired.setdefault(pairing_key(row), [None] * len(models))[number] = row
    lines = _chosen(list(paired.values()), decimals)
    excerpts: dict[int, Excerpt] = {}
    for number, results in enumerate(models.values()):
        lacking = {
            own.id: n for n, line in enumerate(lines) if n not in excerpts and (own := line[number])
        }
        if lacking:
            excerpts |= {lacking[excerpt.id]: excerpt for excerpt in results.excerpts(set(lacking))}
    replies = [
        _shown((line[n] for line in lines), results) for n, results in enumerate(models.values())
    ]
    rows = []
    for index, first in enumerate(map(_first, lines)):
        excerpt = excerpts.get(index) or Excerpt(
            first.id, "", str(first.extra.get("question") or ""), "", ""
        )
        needles = [needle.text for needle in first.targets] or [""]
        rows.append(
            {
                "id": first.id,
                "suite": first.suite,
                "task": first.task,
                "language": first.language,
                "length": first.target_tokens or 0,
                "label": length_label(first.target_tokens, kilo_of(first.suite))
                if first.target_tokens
                else "any",
                "depth": depth_band(first, decimals),
                "question": excerpt.question,
                "needle": [excerpt.before, clipped(needles[0], _NEEDLE), excerpt.after],
                "others": clipped("\n".join(needles[1:]), _NEEDLE),
                "gold": clipped(" | ".join(first.answers), _NEEDLE),
                "replies": [own[index] for own in replies],
            }
        )
    return {"models": list(models), "flags": FLAGS, "total": len(paired), "rows": rows}
