"""The facts of the retrieval tasks: invented ones, or those of a needles file."""

import logging
import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from longneedle.authoring import (
    LongneedleError,
    Sampler,
    Setup,
    as_written_in,
    data_toml,
    escape,
    fill,
    read_all,
    some,
)
from longneedle.suites.needlebench.sources import FACTS_FILE, LANGUAGE_NAMES, NEEDLES

# A place with punctuation could not be told from the text around it, so it stays literal.
PLACE = r"[^\n.,:;?!'、，。：；？！]{1,80}"


class Fact(NamedTuple):
    needle: str
    full_question: str
    place: str
    keyword: str
    question: str  # Without the request for a format.
    format: str


_QUESTION_AND_FORMAT = re.compile("([^?？]*.?)[^']*'?([^.。]*)", re.DOTALL)
_CODES = {spell(name): code for code, name in LANGUAGE_NAMES.items() for spell in (str, str.lower)}
_split = cache(str.split)


def _fact(needle: str, full_question: str, place: str, keyword: str) -> Fact:
    question, form = _QUESTION_AND_FORMAT.findall(full_question)[0]
    return Fact(needle, full_question, place, keyword, question, form.removesuffix("'"))


class _Line(msgspec.Struct):
    needle: str
    retrieval_question: str
    arg2: str | int
    arg1: str | int = ""
    language: str | None = None


def _read(paths: Sequence[Path], language: str, lenient: bool) -> list[Fact]:
    lines = read_all(paths, _Line)

    def code(line: _Line) -> str:
        name = line.language or language
        spelled = re.split("[-_]", name.strip().lower())[0] if lenient else name
        if not lenient and name in ("english", "chinese"):
            return name
        return _CODES.get(spelled, spelled) or language

    if strange := [line.language for line in lines if code(line) not in LANGUAGE_NAMES]:
        logging.getLogger("longneedle").warning(
            f"{len(strange)} needles are left out, as their language is neither English nor "
            f"Chinese: {some(sorted(set(map(repr, strange))))}. The suite niah takes any language."
        )
    return [
        _fact(
            " ".join(line.needle.strip().split("\n")),
            line.retrieval_question.strip(),
            str(line.arg1).strip(),
            as_written_in(line.needle, str(line.arg2).strip())
            if lenient
            else str(line.arg2).strip(),
        )
        for line in lines
        if code(line) == language and (lenient or line.language != "")
    ]


class Facts:
    def __init__(self, setup: Setup, language: str) -> None:
        self._language = language
        read = partial(_read, language=language, lenient=setup.version >= 2)
        listed = setup.sources.load("needles", read, NEEDLES, variant=(language, setup.version))
        if listed is not None:
            setup.check_train_split("needles")
        self._listed = None if listed is None else _answerable(setup, listed, language)

    def _candidates(self, sampler: Sampler) -> Iterator[Fact]:
        if self._listed:
            yield from (self._listed[index] for index in sampler.distinct(len(self._listed)))
            return
        table = data_toml(FACTS_FILE)[self._language]
        starts, ends = _split(table["place_starts"]), _split(table["place_ends"])
        for number in sampler.distinct(len(starts) * len(ends)):
            place = starts[number % len(starts)] + ends[number // len(starts)]
            needle, question, form, things = sampler.choice(table["kinds"])
            quality = sampler.choice(_split(table["qualities"]))
            thing = quality + table["joiner"] + sampler.choice(_split(things))
            asked = fill(fill(table["format"], question=question, format=form), place=place)
            yield _fact(fill(needle, place=place, thing=thing), asked, place, thing)

    def draw(self, sampler: Sampler, count: int) -> list[Fact]:
        """Facts that share no question, place or keyword."""
        drawn: list[Fact] = []
        for fact in self._candidates(sampler):
            if not any(_clash(fact, other) for other in drawn):
                drawn.append(fact)
            if len(drawn) == count:
                return drawn
        raise LongneedleError(
            f"A row needs {count} facts with different questions and keywords, and the needles "
            f"give only {len(drawn)}. Add needles, or ask for fewer depths."
        )

    def forms(self) -> list[list[str]]:
        """Each way in which a question and its needle are phrased, with {place} and {thing}."""
        if not self._listed:
            kinds = data_toml(FACTS_FILE)[self._language]["kinds"]
            return [[question, needle] for needle, question, *_ in kinds]
        return [list(form) for form in sorted({_form(fact) for fact in self._listed})]


def _answerable(setup: Setup, facts: list[Fact], language: str) -> list[Fact]:
    kept = [f for f in facts if f.keyword and f.keyword in f.needle and f.full_question]
    if not kept:
        raise LongneedleError(
            f"The needles source has no {LANGUAGE_NAMES[language]} line whose needle holds its "
            "keyword (arg2). Add such lines."
        )
    if len(kept) < len(facts):
        setup.notes.add(
            f"{len(facts) - len(kept)} needles lack their own keyword, and are left out."
        )
    return kept


def _clash(one: Fact, other: Fact) -> bool:
    return (
        one.question == other.question
        or bool(one.place and one.place == other.place)
        or one.keyword in other.needle
        or other.keyword in one.needle
    )


def _form(fact: Fact) -> tuple[str, str]:
    before, _, after = fact.needle.rpartition(fact.keyword)
    pieces = [fact.question, before, after]
    if re.fullmatch(PLACE, fact.place) and fact.place in fact.question[1:]:
        question, before, after = ("{place}".join(map(escape, p.split(fact.place))) for p in pieces)
    else:
        question, before, after = map(escape, pieces)
    return question, f"{before}{{thing}}{after}"
