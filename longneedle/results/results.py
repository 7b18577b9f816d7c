"""`Results`: a scored run as users see it, in JSON, in pandas and in a notebook."""

from collections import Counter
from functools import cached_property
from typing import Any

from longneedle.core.columns import Record
from longneedle.core.rows import ScoredRow
from longneedle.models.base import Reply
from longneedle.results.scored_run import ScoredRun
from longneedle.results.verdict import verdicts
from longneedle.results.verdict_views import verdict_html, verdict_lines

_PLAIN_MEAN = "the plain mean of all rows; to quote a benchmark, use its headline under `suites`"
_ROW_COLUMNS = (
    "id",
    "suite",
    "config",
    "task",
    "language",
    "target_tokens",
    "n_tokens",
    "depth",
    "cluster",
    "answers",
    "prediction",
    "status",
    "detail",
    "answered",
    "score",
)
_REPLY_COLUMNS = ("reasoning", "prompt_tokens", "cached_tokens", "completion_tokens", "seconds")


class Results(ScoredRun):
    """What `run`, `eval` and `probe` give. Printed, or shown in a notebook, it is the verdict.

    Its public parts are `model`, which is the model's name, `summary` and `to_pandas`.
    """

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The dict that `score` gives. Quote `summary["suites"][name]["headline"]`."""
        flags = self.flag_counts()
        all_flags: Counter[str] = Counter()
        for counts in flags.values():
            all_flags.update(counts)
        suites = {
            name: {"headline": self.headlines[name].as_dict(), **summary.as_dict()}
            for name, summary in self.summaries.items()
        }
        configs = {
            figure.label: figure.as_dict() | {"flags": flags[figure.label]}
            for figure in self.config_means
        }
        statuses = self.statuses()
        summary = {
            "suites": suites,
            "label": _PLAIN_MEAN,
            "score": self.plain_mean.score,
            "low": self.plain_mean.low,
            "high": self.plain_mean.high,
            "rows": self.plain_mean.rows,
            "answered": sum(row.answered for row in self.rows),
            "missing": statuses["missing"],
            "statuses": dict(statuses),
            "flags": dict(all_flags),
            "signature": self.signature(),
            "notes": self.notes(),
            "configs": configs,
            "usage": self.usage._asdict(),
        }
        if self.price:
            summary["usage"] = self.usage._asdict() | {"cost": self.usage.cost(self.price)}
        if self.probe:
            summary["probe"] = self.probe.as_dict()
        return summary

    def to_pandas(self) -> Any:
        """Give a `pandas.DataFrame` with each row's reply, status, score and flags."""
        import pandas as pd

        replies = {reply.id: reply for reply in self.replies()}
        return pd.DataFrame([_frame_line(row, replies.get(row.id)) for row in self.rows])

    def __repr__(self) -> str:
        return "\n".join(verdict_lines(verdicts({self.model: self})))

    def _repr_html_(self) -> str:
        return verdict_html(verdicts({self.model: self}), linked=False)


def _frame_line(row: ScoredRow, reply: Reply | None) -> Record:
    reply = reply or Reply(row.id, "", "missing")
    line = {name: getattr(row, name) for name in _ROW_COLUMNS}
    line["reply"] = reply.prediction
    line["flags"] = list(row.flags)
    line |= {name: getattr(reply, name) for name in _REPLY_COLUMNS}
    for name, value in row.extra.items():
        if name not in _ROW_COLUMNS and not isinstance(value, dict | list):
            line[name] = value
    return line
