"""A metric: a score function, with its options and its gold reply."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from numbers import Real
from typing import Any

from longneedle.core.code_digest import code_digest
from longneedle.core.errors import LongneedleError, unknown
from longneedle.core.plugins import Registry
from longneedle.scoring import lenient

# Options are stored as JSON, where these types may come back as others.
_AS_JSON_GIVES_IT = {float: int, tuple: list}


def _first(answers: Sequence[str]) -> str:
    return answers[0]


def _never(reply: str, answers: Sequence[str]) -> bool:
    return False


def _nothing_to_add(reply: str, answers: Sequence[str]) -> str:
    return ""


def _no_answers(answers: Sequence[str]) -> bool:
    return False


@dataclass(frozen=True)
class Metric:
    """A score function, with what `verify` and a row's flags need to know of it.

    Attributes:
        name: The name that rows store.
        function: From a reply and its references to a score from 0 to 1. Its parameters with
            defaults are the metric's options.
        gold_reply: From the references to the shortest reply that scores 1.
        version: A run folder keeps a score until this changes. The default is a checksum of the
            function's code, so give one only where an edit should not score every reply again.
        right_but_for_format: For flags: whether a reply is right, however it is written.
        final_answer: For flags: the part of a reply that is its answer.
        names_value: For flags: whether that part gives a value. Both come in lower case, with
            plain spacing.
        cannot_be_met: Whether upstream's rule gives 0 to every reply for these references.
        explain: For the report: from a wrong reply and its references to how they differ, in words.
    """

    name: str
    function: Callable[..., float]
    gold_reply: Callable[[Sequence[str]], str] = _first
    _: KW_ONLY
    version: str = ""
    right_but_for_format: Callable[[str, Sequence[str]], bool] = _never
    final_answer: Callable[[str], str] = str
    names_value: Callable[[str, str], bool] = lenient.names_value
    cannot_be_met: Callable[[Sequence[str]], bool] = _no_answers
    explain: Callable[[str, Sequence[str]], str] = _nothing_to_add

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """The metric's options, with their defaults."""
        parameters = list(inspect.signature(self.function).parameters.values())[2:]
        return {each.name: each.default for each in parameters if each.default is not each.empty}

    @cached_property
    def stored_version(self) -> str:
        """Its `version`, or else the checksum that stands for one."""
        return self.version or code_digest(self.function, "scoring")[:16]

    def check_options(self, options: Mapping[str, Any]) -> None:
        """Raise a `LongneedleError` for an option that is unknown or of the wrong type."""
        for name, value in options.items():
            if name not in self.defaults:
                raise unknown(f"option of {self.name}:", name, self.defaults)
            if self.defaults[name] is None:
                continue
            wanted = type(self.defaults[name])
            if type(value) not in (wanted, _AS_JSON_GIVES_IT.get(wanted)):
                raise LongneedleError(
                    f"The option {name} of {self.name} must be {wanted.__name__}, not {value!r}."
                )

    def score(self, reply: str, answers: Sequence[str], options: Mapping[str, Any]) -> float:
        """Score one reply from 0 to 1, with its options and its result checked."""
        self.check_options(options)
        score = self.function(reply, answers, **options)
        if not isinstance(score, Real) or not 0 <= float(score) <= 1:
            raise LongneedleError(f"{self.name} must give a number from 0 to 1, not {score!r}.")
        if isinstance(score, float):  # An `UpperBound` must keep its type.
            return score
        return float(score)


METRICS = Registry("longneedle.metrics", Metric)
