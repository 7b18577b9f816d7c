"""The keys and values that RULER hides in a haystack: drawing them, and finding them again."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from longneedle.authoring import (
    Clues,
    LongneedleError,
    Needle,
    Row,
    Sampler,
    Unsolvable,
    fill,
    template,
)
from longneedle.authoring.tools.solving import one_of, pattern_source, read_prompt
from longneedle.authoring.tools.wording import Wording
from longneedle.suites.ruler.sources import VALUE_KINDS, WORD, Words

# A question has one answer or many, and each has its own wording.
NUMBERS = ("one", "many")
_LEAST_VALUE = 1_000_000
_TRIES_A_DRAW = 20


class Knobs(NamedTuple):
    """A task's settings, under upstream's names: `k` is keys, `v` values and `q` asked keys."""

    type_haystack: str = "essay"
    type_needle_k: str = "words"
    type_needle_v: str = "numbers"
    num_needle_k: int = 1
    num_needle_v: int = 1
    num_needle_q: int = 1


PRESETS = {
    "niah_single_1": Knobs("noise"),
    "niah_single_2": Knobs(),
    "niah_single_3": Knobs(type_needle_v="uuids"),
    "niah_multikey_1": Knobs(num_needle_k=4),
    "niah_multikey_2": Knobs("needle"),
    "niah_multikey_3": Knobs("needle", "uuids", "uuids"),
    "niah_multivalue": Knobs(num_needle_v=4),
    "niah_multiquery": Knobs(num_needle_k=4, num_needle_q=4),
}


class KeysAndValues(NamedTuple):
    needles: list[Needle]  # They have no depths yet.
    keys: list[str]
    answers: list[str]
    values: dict[str, str]  # For the prompt's placeholders.
    number: str  # "one" or "many"


def _uuid(sampler: Sampler) -> str:
    """A UUID of version 4. Its 122 random bits are drawn as 48, 26 and 48."""
    first, second = divmod(sampler.below(1 << 48), 1 << 16)
    third, fourth = divmod(sampler.below(1 << 26), 1 << 14)
    fifth = sampler.below(1 << 48)
    variant = 0x8000
    return f"{first:08x}-{second:04x}-4{third:03x}-{variant | fourth:x}-{fifth:012x}"


class PuzzleMaker:
    def __init__(self, knobs: Knobs, wording: Wording, words: Words | None) -> None:
        self.knobs = knobs
        self._wording = wording
        self._words = words
        plural = knobs.type_needle_v
        singular = plural.removesuffix("s")
        self._kind = {"kind": fill(wording[singular]), "kinds": fill(wording[plural])}

    def _draw(self, sampler: Sampler, kind: str) -> str:
        if kind == "words" and self._words:
            return f"{sampler.choice(self._words.adjectives)}-{sampler.choice(self._words.nouns)}"
        if kind == "numbers":
            return str(_LEAST_VALUE + sampler.below(9 * _LEAST_VALUE))
        return _uuid(sampler)

    def _distinct(self, sampler: Sampler, kind: str, count: int) -> list[str]:
        drawn: dict[str, None] = {}
        for _ in range(_TRIES_A_DRAW * count):
            drawn[self._draw(sampler, kind)] = None
            if len(drawn) == count:
                return list(drawn)
        raise LongneedleError(f"The words give too few pairs for {count:,} needles. Add words.")

    def line(self, key: str, value: str) -> str:
        return fill(self._wording["needle"], key=key, value=value, **self._kind)

    def opening(self) -> str:
        """What every needle starts with."""
        return self.line("\0", "\0").partition("\0")[0]

    def filler(self, sampler: Sampler) -> tuple[str, str]:
        """A key, and a needle about it."""
        key = self._draw(sampler, self.knobs.type_needle_k)
        return key, self.line(key, self._draw(sampler, self.knobs.type_needle_v))

    def puzzle(self, sampler: Sampler) -> KeysAndValues:
        return self.puzzles(sampler, 1)[0]

    def puzzles(self, sampler: Sampler, count: int) -> list[KeysAndValues]:
        """Puzzles on the same needles, each of which asks for other keys."""
        knobs = self.knobs
        n_keys = max(knobs.num_needle_k, count * knobs.num_needle_q)
        keys = self._distinct(sampler, knobs.type_needle_k, n_keys)
        values = self._distinct(sampler, knobs.type_needle_v, n_keys * knobs.num_needle_v)
        key_of_value = {value: keys[n // knobs.num_needle_v] for n, value in enumerate(values)}
        lines = {value: self.line(key, value) for value, key in key_of_value.items()}
        puzzles = []
        for first in range(0, count * knobs.num_needle_q, knobs.num_needle_q):
            asked = keys[first : first + knobs.num_needle_q]
            answers = [value for value in values if key_of_value[value] in asked]
            needles = [
                Needle(line, "target" if key_of_value[value] in asked else "distractor")
                for value, line in lines.items()
            ]
            placeholders = {"query": self._listed(asked), **self._kind}
            number = "one" if len(answers) == 1 else "many"
            puzzles.append(KeysAndValues(needles, keys, answers, placeholders, number))
        return puzzles

    def _listed(self, keys: list[str]) -> str:
        *others, last = keys
        if not others:
            return last
        joined = fill(self._wording["separator"]).join(others)
        return joined + fill(self._wording["last_separator"]) + last


def clues_of(wording: Wording, prompts: Mapping[str, str]) -> Clues:
    return {
        "prompts": dict(prompts),
        "needle": wording["needle"],
        "kinds": [fill(wording[kind]) for kind in VALUE_KINDS],
        "separators": [fill(wording[key]) for key in ("separator", "last_separator")],
    }


def solve(row: Row, clues: Clues) -> list[str]:
    _, fields = read_prompt(row, clues["prompts"])
    kinds = one_of(clues["kinds"])
    whole_word = ""
    if not template(clues["needle"]).literals[-1]:  # No text marks where the value ends.
        whole_word = f"(?!{WORD})"
    answers = []
    for key in re.split(one_of(clues["separators"]), fields["query"]):
        known = {"key": f"(?<![A-Za-z0-9-]){re.escape(key)}", "kind": kinds, "kinds": kinds}
        source = pattern_source(clues["needle"], known, WORD + "?") + whole_word
        values = [needle["value"] for needle in re.finditer(source, fields["context"])]
        if not values:
            raise Unsolvable(f"no needle gives a value for {key}")
        answers += values
    return answers
