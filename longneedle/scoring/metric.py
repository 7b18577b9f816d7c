"""A metric: a score function, with its options and its gold reply."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from numbers import Real
from typing import Any

from longneedle.core.errors import LongneedleError, unknown
from longneedle.core.plugins import Registry
from longneedle.scoring import lenient


def _first(answers: Sequence[str]) -> str:
    return answers[0]


def _never(reply: str, answers: Sequence[str]) -> bool:
    return False


def _no_answers(answers: Sequence[str]) -> bool:
    return False


@dataclass(frozen=True)
class Metric:
    name: str
    # From a reply and its references to 0..1. Its parameters with defaults are the options.
    function: Callable[..., float]
    # From the references to the shortest reply that scores 1.
    gold_reply: Callable[[Sequence[str]], str] = _first
    _: KW_ONLY
    # These three set a row's flags. Whether a reply is right, however it is written:
    right_but_for_format: Callable[[str, Sequence[str]], bool] = _never
    # The part of a reply that is its answer:
    final_answer: Callable[[str], str] = str
    # Whether that part gives a value, with both in lower case and plain spacing:
    names_value: Callable[[str, str], bool] = lenient.names_value
    # Whether upstream's rule gives 0 to every reply for these references:
    cannot_be_met: Callable[[Sequence[str]], bool] = _no_answers

    @cached_property
    def defaults(self) -> dict[str, Any]:
        parameters = list(inspect.signature(self.function).parameters.values())[2:]
        return {each.name: each.default for each in parameters if each.default is not each.empty}

    def check_options(self, options: Mapping[str, Any]) -> None:
        for name, value in options.items():
            if name not in self.defaults:
                raise unknown(f"option of {self.name}:", name, self.defaults)
            wanted = type(default := self.defaults[name])
            if (
                default is not None
                and type(value) is not wanted
                and ((wanted, type(value)) not in ((float, int), (tuple, list)))
            ):
                raise LongneedleError(
                    f"The option {name} of {self.name} must be {wanted.__name__}, not {value!r}."
                )

    def score(self, reply: str, answers: Sequence[str], options: Mapping[str, Any]) -> float:
        self.check_options(options)
        score = self.function(reply, answers, **options)
        if not isinstance(score, Real) or not 0 <= float(score) <= 1:
            raise LongneedleError(f"{self.name} must give a number from 0 to 1, not {score!r}.")
        return score if isinstance(score, float) else float(score)


METRICS = Registry("longneedle.metrics", Metric)
