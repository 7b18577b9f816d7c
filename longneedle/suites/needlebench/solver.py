"""Answers a NeedleBench row from its prompt alone."""

import re
from collections.abc import Iterator

from longneedle.authoring import Clues, Row, Unsolvable, one_of, pattern, read_prompt, template
from longneedle.suites.needlebench.facts import PLACE
from longneedle.suites.needlebench.kinship import NAME, SENTENCE_MARKS

Links = dict[str, set[tuple[str, int]]]


def solve(row: Row, clues: Clues) -> list[str]:
    kind, fields = read_prompt(row, clues["prompts"])
    if "forms" in clues:
        return _look_up(fields.get("question") or fields["questions"], fields["context"], clues)
    up, down = _family(fields["context"], clues)
    line = _walk(fields["person"], down if kind == "nth_descendant" else up)
    if kind == "relationship_distance":
        line |= _walk(fields["person"], down)
        return [str(line[name]) for name in line if name == fields["other"]]
    if "generations" in fields:
        return [name for name in line if str(line[name]) == fields["generations"]]
    return list(line)[1:][-1:]


def _look_up(questions: str, document: str, clues: Clues) -> list[str]:
    answers: dict[int, set[str]] = {}
    for question_form, needle_form in clues["forms"]:
        for question in pattern(question_form, {"place": PLACE + "?"}).finditer(questions):
            place = question.groupdict().get("place", "").strip()
            before, after = template(needle_form).around("thing", {"place": place})
            answers.setdefault(question.end(), set()).update(
                _between(document, before, after, "padding" in clues)
            )
    for found in answers.values():
        if len(found) > 1:
            raise Unsolvable(f"one question has several answers: {sorted(found)}")
    return [answer for found in answers.values() for answer in found]


def _between(document: str, before: str, after: str, inline_only: bool) -> Iterator[str]:
    """What stands between the two texts, wherever a line holds both."""
    longer = max(before, after, key=len)
    inline = re.compile(f"{re.escape(before) or '^'}(.{{1,200}}?){re.escape(after) or '$'}")
    position = 0
    while longer and (hit := document.find(longer, position)) >= 0:
        position = document.find("\n", hit) % (len(document) + 1)
        line = document[document.rfind("\n", 0, hit) + 1 : position]
        if (
            not inline_only
            and line.startswith(before)
            and line.endswith(after)
            and line.count(longer) == 1
        ):
            yield line[len(before) : len(line) - len(after)]
        else:
            yield from inline.findall(line)


def _family(text: str, clues: Clues) -> tuple[Links, Links]:
    """Each person's stated elders and youngers, with the generations between."""
    terms = one_of(list(clues["spans"]))
    # The wordiest phrasing is tried first, so that a plainer one cannot take its words for a name.
    phrasings = sorted(clues["facts"], key=lambda fact: -len("".join(template(fact).literals)))
    patterns = [pattern(fact, {"term": terms}, clues.get("name", NAME + "?")) for fact in phrasings]
    # Where names have a known form, a fact may follow a quotation mark or a heading.
    ending = [re.compile(("(?s:.*?)" if "name" in clues else "") + p.pattern) for p in patterns]
    mentions_kin = re.compile(terms).search
    up: Links = {}
    down: Links = {}
    for sentence in re.findall(f"[^{SENTENCE_MARKS}]+[{SENTENCE_MARKS}]?", text):
        if mentions_kin(sentence):
            matches = (candidate.fullmatch(sentence.strip()) for candidate in ending)
            if fact := next(filter(None, matches), None):
                span = clues["spans"][fact["term"]]
                up.setdefault(fact["younger"], set()).add((fact["elder"], span))
                down.setdefault(fact["elder"], set()).add((fact["younger"], span))
    return up, down


def _walk(person: str, links: Links) -> dict[str, int]:
    """Everyone reached from `person`, in order, with their distance in generations."""
    line = {person: 0}
    while person in links:
        if len(links[person]) > 1:
            raise Unsolvable(f"the line forks at {person}")
        [(relative, span)] = links[person]
        if relative in line:
            raise Unsolvable(f"the line loops at {relative}")
        line[relative] = line[person] + span
        person = relative
    return line
