"""Family lines: distinct names, and one fact for each step from elder to younger."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

from longneedle.authoring import (
    LongneedleError,
    Sampler,
    Setup,
    Wording,
    data_toml,
    fill,
    read_json,
)
from longneedle.suites.needlebench.sources import FACTS_FILE, LANGUAGE_NAMES, NAMES

SENTENCE_MARKS = ".!?。！？\n"
NAME = f"[^{SENTENCE_MARKS},;，；]{{1,80}}"
_BUILT_IN_NAMES = {
    "en": r"\b[A-Z][a-z]+ [A-Z][a-z]+(?:-[A-Z][a-z]+)?\b",
    "zh": "[\u4e00-\u9fa5]{3}",
}
DECOY_LINES = 3
_GENDERS = ("male", "female")


class Line(NamedTuple):
    """From the eldest down. `facts[i]` links people `i` and `i + 1`, `spans[i]` generations."""

    names: list[str]
    facts: list[str]
    spans: list[int]


def _read_names(paths: Sequence[Path], language: str) -> list[str]:
    names: list[str] = []
    for path in paths:
        table = read_json(path, dict[str, str | list[str]])
        listed = table.get(LANGUAGE_NAMES[language], table.get(language))
        if listed is None:
            raise LongneedleError(f'{path} has no "{LANGUAGE_NAMES[language]}" names. Add them.')
        names += re.split("[,，]", listed) if isinstance(listed, str) else listed
    return list(dict.fromkeys(filter(None, map(str.strip, names))))


class Kinship:
    def __init__(self, setup: Setup, language: str, wording: Wording) -> None:
        for fact in wording["facts"]:
            if not re.fullmatch(f"[^{SENTENCE_MARKS}]+[{SENTENCE_MARKS[:-1]}]", fact):
                raise LongneedleError(
                    f"The fact {fact!r} must be one sentence, with its full stop."
                )
        self._language, self._wording = language, wording
        self._examples = "\n".join(text for text in wording.values() if isinstance(text, str))
        self._listed = setup.sources.load(
            "names", partial(_read_names, language=language), NAMES, variant=language
        )
        if self._listed is not None:
            plain = [name for name in self._listed if re.fullmatch(NAME, name)]
            if left_out := len(self._listed) - len(plain):
                setup.notes.add(f"{left_out} names hold punctuation, and are left out.")
            self._listed = plain
        # Built-in names never run out, and a solver can tell them from the words around them.
        self.has_decoys = setup.version >= 2 and self._listed is None

    def _people(self, sampler: Sampler) -> Iterator[tuple[str, str]]:
        if self._listed is not None:
            for index in sampler.distinct(len(self._listed)):
                yield self._listed[index], sampler.choice(_GENDERS)
            return
        table = data_toml(FACTS_FILE)[self._language]
        surnames = table["surnames"].split()
        given = [(name, gender) for gender in _GENDERS for name in table[gender].split()]
        if self._language == "zh":
            given = [(a + b, gender) for a, gender in given for b in table[gender].split()]
            families = [surnames]
        else:
            # Double surnames are used only once the plain ones have run out.
            families = [surnames, [f"{a}-{b}" for a in surnames[:8] for b in surnames[8:]]]
        for family_names in families:
            for number in sampler.distinct(len(given) * len(family_names)):
                name, gender = given[number % len(given)]
                surname = family_names[number // len(given)]
                yield surname + name if self._language == "zh" else f"{name} {surname}", gender

    def draw(self, sampler: Sampler, sizes: Sequence[int]) -> list[Line]:
        """Unrelated lines, with these numbers of facts."""
        people, wanted = [], sum(sizes) + len(sizes)
        for person in self._people(sampler):
            if person[0] not in self._examples:
                people.append(person)
            if len(people) == wanted:
                break
        else:
            raise LongneedleError(
                f"{sum(sizes):,} facts need {wanted:,} names, and there are {len(people):,}. "
                "Ask for fewer, or pass more with --source names=PATH."
            )
        edges = [0, *accumulate(size + 1 for size in sizes)]
        return [self._line(sampler, people[start:stop]) for start, stop in pairwise(edges)]

    def _line(self, sampler: Sampler, people: Sequence[tuple[str, str]]) -> Line:
        line = Line([name for name, _ in people], [], [])
        for (elder, gender), younger in zip(people, line.names[1:], strict=False):
            # Upstream's terms are four parents to six grandparents.
            span = 1 if sampler.random() < 0.4 else 2
            terms = self._wording[f"{'parent' if span == 1 else 'grandparent'}_{gender}"]
            fact = sampler.choice(self._wording["facts"])
            line.facts.append(fill(fact, elder=elder, younger=younger, term=sampler.choice(terms)))
            line.spans.append(span)
        return line

    def clues(self) -> dict[str, object]:
        spans = {
            term: span
            for key, span in (("parent", 1), ("grandparent", 2))
            for gender in _GENDERS
            for term in self._wording[f"{key}_{gender}"]
        }
        name = {"name": _BUILT_IN_NAMES[self._language]} if self.has_decoys else {}
        return {"facts": self._wording["facts"], "spans": spans, **name}
