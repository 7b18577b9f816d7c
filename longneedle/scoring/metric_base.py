"""Turns a score function into an `evaluate` module. The modules carry a copy of this file."""

import importlib
import inspect
import json
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, ClassVar

import datasets
import evaluate

from .inputs import as_prediction, as_references, check_needed_option, prediction_or_none
from .reasoning import split_reasoning

Options = dict[str, Any]
# `evaluate.combine` hands every module the options of all, so a sibling's are let pass.
_ALL_OPTIONS = {
    "category",
    "ignore_case",
    "metric_kwargs",
    "normalize",
    "prefix",
    "prefix_filter",
    "question",
    "refusal_choice",
    "strip_end",
    "strip_reasoning",
    "task",
    "whole_word",
    # These are the reward's.
    "answer_prefix",
    "metric",
    "needles",
    "prompts",
}


class RuleMetric:
    """A mixin for `evaluate.Metric`. It is no subclass, or `evaluate` would load it instead."""

    rule: ClassVar[Callable[..., Any]]
    may_have_no_references: ClassVar[bool] = False
    # `longneedle metrics install` sets this, so that an upgrade leaves no module behind.
    follows_library: ClassVar[bool] = False

    def _info(self) -> Any:
        text = datasets.Value("large_string")
        return evaluate.MetricInfo(
            description=inspect.getdoc(type(self).rule),
            citation="",
            inputs_description="predictions: texts. references: for each, a text or a list.",
            features=datasets.Features({"predictions": text, "references": datasets.List(text)}),
        )

    def add_batch(self, *, predictions: Any = None, references: Any = None, **options: Any) -> None:
        """Add predictions with their references. An option is one value, or one for each."""
        self._add(predictions, references, options or _options_that_combine_drops())

    def add(self, *, prediction: Any = None, reference: Any = None, **options: Any) -> None:
        """Add one prediction with its references and options."""
        # `evaluate.combine` passes the plural keywords.
        predictions = [options.pop("predictions", prediction)]
        references = [options.pop("references", reference)]
        options = options or _options_that_combine_drops()
        self._add(predictions, references, {name: [value] for name, value in options.items()})

    def answered(self, predictions: Sequence[Any]) -> list[bool]:
        """Tell which predictions are answers. A missing one is not, nor is reasoning alone."""
        texts = map(prediction_or_none, predictions)
        return [text is not None and not _is_all_reasoning(text) for text in texts]

    def _add(self, predictions: Any, references: Any, options: Mapping[str, Any]) -> None:
        # `evaluate` checks only a batch's first row, and splits a later string into characters.
        if predictions is None or references is None or isinstance(predictions, str):
            raise ValueError("Give `predictions` and `references`, as two lists.")
        replies = [as_prediction(prediction) for prediction in predictions]
        golds = [as_references(reference, self.may_have_no_references) for reference in references]
        if not replies or len(replies) != len(golds):
            raise ValueError(
                f"Got {len(replies)} predictions and {len(golds)} references. "
                "Give at least one, and as many of each."
            )
        # `evaluate` keeps only inputs that every call must give, so a row's options are stored
        # as the first of its references.
        by_row = zip(self._options_by_row(options, len(replies)), golds, strict=True)
        stored = [[json.dumps(own, default=_as_builtin), *gold] for own, gold in by_row]
        super().add_batch(predictions=replies, references=stored)  # type: ignore[misc]

    def _compute(
        self, predictions: Any, references: Any, use_aggregator: bool = True, **options: Any
    ) -> dict[str, Any]:
        rule = self._current_rule()
        by_row = self._options_by_row(options, len(predictions))
        scores = []
        for prediction, (added, *golds), own in zip(predictions, references, by_row, strict=True):
            scores.append(float(self._score(rule, prediction, golds, json.loads(added) | own)))
        if not use_aggregator:
            return {rule.__name__: scores}
        return {rule.__name__: sum(scores) / len(scores)}

    def _score(
        self, rule: Callable[..., Any], prediction: str, golds: list[str], given: Options
    ) -> float:
        options = _parsed(given.pop("metric_kwargs", None)) | given
        known = inspect.signature(rule).parameters
        self._check_known(options, known)
        check_needed_option(rule, options)
        return rule(prediction, golds, **{name: options[name] for name in options if name in known})

    def _current_rule(self) -> Callable[..., Any]:
        own = type(self).rule
        if not self.follows_library:
            return own
        try:
            return getattr(importlib.import_module("longneedle.scoring"), own.__name__, own)
        except ImportError:  # The cache is shared with environments that lack longneedle.
            return own

    def _options_by_row(self, options: Mapping[str, Any], rows: int) -> list[Options]:
        self._check_known(options, inspect.signature(self._current_rule()).parameters)
        by_row: list[Options] = [{} for _ in range(rows)]
        for name, value in options.items():
            is_list = hasattr(value, "__len__") and not isinstance(value, str | Mapping)
            values = list(value) if is_list else [value] * rows
            if len(values) != rows:
                raise ValueError(f"Give `{name}` as one value, or one for each prediction.")
            for own, each in zip(by_row, values, strict=True):
                own[name] = each
        return by_row

    def _check_known(self, names: Collection[str], known: Collection[str]) -> None:
        unknown = sorted(set(names) - _ALL_OPTIONS - set(known))
        if unknown:
            name = type(self).rule.__name__
            raise ValueError(f"{name} has no option {unknown[0]!r}. See its card.")


def _options_that_combine_drops() -> Options:
    """What a combined module was given for `add` or `add_batch`, if that is our caller's caller.

    It passes on only predictions and references, and has no hook by which to ask for more.
    """
    caller = sys._getframe(2).f_locals
    if not isinstance(caller.get("self"), evaluate.CombinedEvaluations):
        return {}
    return {name: value for name, value in caller["kwargs"].items() if name in _ALL_OPTIONS}


def _is_all_reasoning(text: str) -> bool:
    answer, _ = split_reasoning(text)
    return answer != text and not answer.strip()


def _as_builtin(value: Any) -> Any:
    """A column may hold numpy's numbers and arrays."""
    if not hasattr(value, "tolist"):
        raise ValueError(f"An option cannot be a {type(value).__name__}.")
    return value.tolist()


def _parsed(metric_kwargs: Any) -> Options:
    try:
        if isinstance(metric_kwargs, str):
            return dict(json.loads(metric_kwargs))
        return dict(metric_kwargs or {})
    except (TypeError, ValueError):
        raise ValueError("Each value of `metric_kwargs` must be a JSON object or a dict.") from None
