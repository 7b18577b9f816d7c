"""Turns a score function into an `evaluate` module. The modules carry a copy of this file."""

import inspect
import json
import warnings
from collections.abc import Callable
from typing import Any, ClassVar

import datasets
import evaluate

from .inputs import as_prediction, as_references


class RuleMetric:
    """A mixin for `evaluate.Metric`. It is no subclass, or `evaluate` would load it instead."""

    rule: ClassVar[Callable[..., float]]
    # Options that may be a list with one value for each row.
    row_options: ClassVar[tuple[str, ...]] = ()
    # An option whose default misleads, and the warning for leaving it out.
    needed_option: ClassVar[tuple[str, str] | None] = None
    may_have_no_references: ClassVar[bool] = False

    def _info(self) -> Any:
        text = datasets.Value("large_string")
        return evaluate.MetricInfo(
            description=inspect.getdoc(type(self).rule),
            citation="",
            inputs_description="predictions: texts. references: for each, a text or a list.",
            features=datasets.Features({"predictions": text, "references": datasets.List(text)}),
        )

    # `evaluate` checks only a batch's first row, and splits a later string into characters.
    def add_batch(self, *, predictions: Any = None, references: Any = None, **_: Any) -> None:
        """Add predictions with their references."""
        if predictions is None or references is None or isinstance(predictions, str):
            raise ValueError("Give `predictions` and `references`, as two lists.")
        replies = [as_prediction(prediction) for prediction in predictions]
        golds = [as_references(reference, self.may_have_no_references) for reference in references]
        if not replies or len(replies) != len(golds):
            raise ValueError(
                f"Got {len(replies)} predictions and {len(golds)} references. "
                "Give at least one, and as many of each."
            )
        super().add_batch(predictions=replies, references=golds)  # type: ignore[misc]

    def add(self, *, prediction: Any = None, reference: Any = None, **plural: Any) -> None:
        """Add one prediction with its references."""
        # `evaluate.combine` passes the plural keywords.
        self.add_batch(
            predictions=[plural.get("predictions", prediction)],
            references=[plural.get("references", reference)],
        )

    def _compute(
        self,
        predictions: Any,
        references: Any,
        use_aggregator: bool = True,
        metric_kwargs: Any = None,
        **options: Any,
    ) -> dict[str, Any]:
        rule = type(self).rule
        by_row = _rows_own_options(metric_kwargs, len(predictions))
        for name, value in options.items():
            values = [value] * len(by_row)
            is_list = hasattr(value, "__len__") and not isinstance(value, str)
            if name in self.row_options and is_list:
                values = list(value)
            if len(values) != len(by_row):
                raise ValueError(f"Give `{name}` as one value, or one for each prediction.")
            for own, each in zip(by_row, values, strict=True):
                own[name] = each
        # `evaluate.combine` hands every module the options of all, so a sibling's are let pass.
        unknown = sorted(set().union(*by_row) - _ALL_OPTIONS)
        if unknown:
            raise ValueError(f"{rule.__name__} has no option {unknown[0]!r}. See its card.")
        if self.needed_option:
            needed, warning = self.needed_option
            if any(needed not in own for own in by_row):
                warnings.warn(warning, stacklevel=3)
        known = inspect.signature(rule).parameters
        scores = []
        for prediction, golds, own in zip(predictions, references, by_row, strict=True):
            own_options = {name: value for name, value in own.items() if name in known}
            scores.append(float(rule(prediction, golds, **own_options)))
        if not use_aggregator:
            return {rule.__name__: scores}
        return {rule.__name__: sum(scores) / len(scores)}


def _rows_own_options(metric_kwargs: Any, rows: int) -> list[dict[str, Any]]:
    """Each row's options, from a dataset's column or from one value of it for all the rows."""
    if metric_kwargs is None or isinstance(metric_kwargs, str | dict):
        values = [metric_kwargs] * rows
    else:
        values = list(metric_kwargs)
    if len(values) != rows:
        raise ValueError("Give `metric_kwargs` as one value, or one for each prediction.")
    try:
        return [dict(json.loads(each) if isinstance(each, str) else each or {}) for each in values]
    except (TypeError, ValueError):
        raise ValueError("Each value of `metric_kwargs` must be a JSON object or a dict.") from None


_ALL_OPTIONS = {
    "ignore_case",
    "whole_word",
    "strip_reasoning",
    "category",
    "refusal_choice",
    "prefix",
    "prefix_filter",
    "normalize",
    "strip_end",
    "task",
    "question",
}
