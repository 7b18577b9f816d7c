"""The reward for training. The `evaluate` module `reward` carries a copy of this file."""

import importlib
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .babi_labels import babilong_match
from .boxed import boxed_match
from .commitment import Asked, commits
from .contains import (
    contains_all,
    contains_all_cased,
    contains_any,
    contains_any_cased,
    contains_word,
)
from .inputs import as_prediction, as_references, check_needed_option
from .mrcr import mrcr_score
from .mrcr_v2 import mrcr_v2_score
from .node_sets import set_f1
from .overlap import locomo_f1, rouge_l
from .reasoning import opens_reasoning, split_reasoning

_OUR_FUNCTIONS: tuple[Callable[..., float], ...] = (
    babilong_match,
    boxed_match,
    contains_all,
    contains_all_cased,
    contains_any,
    contains_any_cased,
    contains_word,
    locomo_f1,
    mrcr_score,
    mrcr_v2_score,
    rouge_l,
    set_f1,
)
SCORE_FUNCTIONS = {function.__name__: function for function in _OUR_FUNCTIONS}
_NEEDED_COLUMNS = ("answers", "metric")
_HELPFUL_COLUMNS = ("metric_kwargs", "needles", "question", "answer_prefix", "prompts")
REWARD_COLUMNS = _NEEDED_COLUMNS + _HELPFUL_COLUMNS


def reward(completions: Sequence[Any], **columns: Any) -> list[float]:
    """Score replies for training: by each row's metric, but only if they commit to an answer.

    A list of candidates, an echo of the prompt and unfinished reasoning get 0. TRL's `GRPOTrainer`
    takes this function as it is, in `reward_funcs`.

    Args:
        completions: The replies, as texts or as chats.
        **columns: The dataset's columns, as lists with one value for each reply. It needs `answers`
            and `metric`, and uses `metric_kwargs`, `needles`, `question` and `answer_prefix`.

    Returns:
        A reward from 0 to 1 for each reply.

    Raises:
        ValueError: If a column is missing or has another length, or a metric is not installed.
    """
    if isinstance(completions, str):
        raise ValueError("Give `completions` as a list, with one reply for each row.")
    for name in _NEEDED_COLUMNS:
        if columns.get(name) is None:
            raise ValueError(f"The reward needs the column `{name}`. Keep the dataset's columns.")
    names = [name for name in REWARD_COLUMNS if columns.get(name) is not None]
    values = {name: _column(name, columns[name], len(completions)) for name in names}
    return [
        _reward_of(completion, {name: values[name][index] for name in names})
        for index, completion in enumerate(completions)
    ]


def _column(name: str, given: Any, size: int) -> list[Any]:
    if isinstance(given, str) and name != "answers":
        return [given] * size
    if isinstance(given, str) or len(given) != size:
        raise ValueError(f"Give `{name}` as a list, with one value for each of {size} replies.")
    return list(given)


def _reward_of(completion: Any, row: Mapping[str, Any]) -> float:
    reply = as_prediction(completion)
    if isinstance(row.get("prompts"), str):  # The prompt's template may have opened the reasoning.
        reply = opens_reasoning(row["prompts"]) + reply
    options = row.get("metric_kwargs") or {}
    if isinstance(options, str):
        options = json.loads(options)
    answers = as_references(row["answers"], may_be_none=True)
    function = _score_function(row["metric"])
    check_needed_option(function, options)
    score = float(function(reply, answers, **options))
    answer, _ = split_reasoning(reply)
    if not score or not answer.strip():
        return 0.0
    needles = row.get("needles") or ()
    asked = Asked(
        answers=answers,
        options={**(getattr(function, "__kwdefaults__", None) or {}), **options},
        question=str(row.get("question") or ""),
        answer_prefix=row.get("answer_prefix") or "",
        targets=[needle["text"] for needle in needles if needle["role"] == "target"],
        distractors=[needle["text"] for needle in needles if needle["role"] != "target"],
    )
    if commits(row["metric"], answer, asked):
        return score
    return 0.0


def _score_function(name: str) -> Callable[..., float]:
    if name in SCORE_FUNCTIONS:
        return SCORE_FUNCTIONS[name]
    try:  # A copy of this file may run without longneedle, which alone knows others' metrics.
        registry = importlib.import_module("longneedle.scoring.metric").METRICS
    except ImportError:
        raise ValueError(f"The metric {name} needs longneedle and its own package.") from None
    return registry.get(name).function
