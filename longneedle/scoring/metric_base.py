"""Turns a score function into an `evaluate` module. The modules carry a copy of this file."""

import inspect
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

    def _info(self) -> Any:
        text = datasets.Value("large_string")
        return evaluate.MetricInfo(
            description=type(self).rule.__doc__,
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
        golds = [as_references(reference) for reference in references]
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
        self, predictions: Any, references: Any, use_aggregator: bool = True, **options: Any
    ) -> dict[str, Any]:
        rule = type(self).rule
        # `evaluate.combine` hands every module the options of all, so a sibling's are let pass.
        if strange := sorted(options.keys() - _ALL_OPTIONS):
            raise ValueError(f"{rule.__name__} has no option {strange[0]!r}. See its card.")
        options = {k: v for k, v in options.items() if k in inspect.signature(rule).parameters}
        by_row = {
            name: list(options.pop(name))
            for name in self.row_options
            if hasattr(options.get(name), "__len__") and not isinstance(options[name], str)
        }
        for name, values in by_row.items():
            if len(values) != len(predictions):
                raise ValueError(f"Give `{name}` as one value, or one for each prediction.")
        scores = [
            rule(prediction, golds, **options, **{name: by_row[name][row] for name in by_row})
            for row, (prediction, golds) in enumerate(zip(predictions, references, strict=True))
        ]
        return {rule.__name__: sum(scores) / len(scores) if use_aggregator else scores}


_ALL_OPTIONS = {
    "ignore_case",
    "whole_word",
    "strip_reasoning",
    "category",
    "prefix",
    "prefix_filter",
}
