"""`Results`: a scored run as users see it, in JSON, in pandas and in a notebook."""

from collections import Counter
from functools import cached_property
from typing import Any

from longneedle.building.variants import settings_of, with_variant
from longneedle.core.columns import Record
from longneedle.core.rows import ScoredRow
from longneedle.core.sweeps import value_label
from longneedle.models.base import Reply, missing_reply
from longneedle.results.comparisons import Comparison, within_a_sweep
from longneedle.results.row_scores import strictly_scored
from longneedle.results.scored_run import ScoredRun
from longneedle.results.variant import Variant, lead_of
from longneedle.results.verdict import verdict_of
from longneedle.results.verdict_views import verdict_html, verdict_lines
from longneedle.scoring.aggregate import as_dicts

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
        suites = {suite: self._suite_record(suite) for suite in self.variants}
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
            "answered": self.plain_mean.answered,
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
        """Give a `pandas.DataFrame` with each row's reply, status, score, flags and settings."""
        import pandas as pd

        replies = {reply.id: reply for reply in self.replies()}
        settings = self._settings_by_config()
        lines = [_frame_line(row, replies.get(row.id)) | settings[row.config] for row in self.rows]
        return pd.DataFrame(lines)

    def __repr__(self) -> str:
        return "\n".join(verdict_lines(verdict_of({self.model: self})))

    def _repr_html_(self) -> str:
        return verdict_html(verdict_of({self.model: self}))

    def _suite_record(self, suite: str) -> dict[str, Any]:
        """The figures of the lead variant. Those of a sweep's others are under `variants`."""
        variants = self.variants[suite]
        record = _variant_record(lead_of(variants))
        record["curves"] += [each.curve.as_dict() for each in self.setting_curves[suite]]
        record["variants"] = []
        if len(variants) == 1:
            return record
        comparisons = within_a_sweep("", variants)
        for variant in variants:
            own: Record = {"label": variant.label, "settings": variant.values}
            own["configs"] = list(variant.entries)
            own["difference"] = _difference_record(comparisons.get(variant))
            record["variants"].append(own | _variant_record(variant))
        return record

    def _settings_by_config(self) -> dict[str, Record]:
        """Each config's value of every setting that any config was built with, or is an axis."""
        variants = [variant for own in self.variants.values() for variant in own]
        keys = [key for variant in variants for key in variant.values]
        keys += [key for entry in self.entries.values() for key in entry.recipe.settings]
        text_only = variants[0].text_only
        # A setting such as GraphWalks' `depth` has the name of a column that means another thing.
        taken = {*_ROW_COLUMNS, *(name for row in self.rows for name in row.extra)}
        by_config = {}
        for config, entry in self.entries.items():
            settings = settings_of(entry.recipe, text_only)
            by_config[config] = {
                f"set_{key}" if key in taken else key: _as_cell(settings[key])
                for key in keys
                if key in settings
            }
        return by_config


def _variant_record(variant: Variant) -> dict[str, Any]:
    headline = variant.headline.as_dict()
    headline["label"] = with_variant(headline["label"], variant.values)
    by_length = as_dicts(variant.by_length)
    return {"headline": headline, **variant.summary.as_dict(), "by_length": by_length}


def _difference_record(comparison: Comparison | None) -> dict[str, Any] | None:
    if comparison is None or comparison.overall is None:
        return None
    return {"against": comparison.baseline_name, **comparison.overall.as_dict()}


def _as_cell(value: Any) -> Any:
    """pandas cannot group by a list."""
    if isinstance(value, list | dict):
        return value_label(value)
    return value


def _frame_line(row: ScoredRow, reply: Reply | None) -> Record:
    reply = reply or missing_reply(row.id)
    line = {name: getattr(row, name) for name in _ROW_COLUMNS}
    line["reply"] = reply.prediction
    line["strict_score"] = strictly_scored(row).score
    line["flags"] = list(row.flags)
    line |= {name: getattr(reply, name) for name in _REPLY_COLUMNS}
    for name, value in row.extra.items():
        if name not in _ROW_COLUMNS and not isinstance(value, dict | list):
            line[name] = value
    return line
