"""Finds a story's facts in any text, and answers its question from them."""

import re
from collections.abc import Sequence
from itertools import pairwise

from longneedle.authoring import Unsolvable

_PERSON = "Mary|John|Daniel|Sandra|Bill|Fred|Jeff|Julie"
_ROOM = "bathroom|bedroom|garden|hallway|kitchen|office|cinema|park|school"
_THING = "apple|football|milk"
FACT = re.compile(
    rf"(?P<who>{_PERSON}) (?:"
    rf"(?:(?:moved|went|went back|journeyed|travelled) to|is in) the (?P<room>{_ROOM})"
    rf"|(?:got|took|grabbed|picked up) the (?P<taken>{_THING})(?: there)?"
    rf"|(?:dropped|left|discarded|put down) the (?P<dropped>{_THING})(?: there)?"
    rf"|(?:gave|handed|passed) the (?P<given>{_THING}) to (?P<receiver>{_PERSON})"
    rf"|is (?:not|no longer) in the (?P<not_in>{_ROOM})"
    rf"|is either in the (?P<either>{_ROOM}) or the (?P<or>{_ROOM}))\."
    rf"|The (?P<one>{_ROOM}) is (?P<side>north|south|east|west) of the (?P<other>{_ROOM})\."
)
Facts = Sequence[re.Match[str]]
_SIDES = ("north", "east", "south", "west")
_GIVING = {
    r"Who gave the (?P<given>\w+)(?: to (?P<receiver>\w+))?": "who",
    r"Who received the (?P<given>\w+)": "receiver",
    r"Who did (?P<who>\w+) give the (?P<given>\w+) to": "receiver",
    r"What did (?P<who>\w+) give to (?P<receiver>\w+)": "given",
}


def _replay(facts: Facts, thing: str) -> tuple[str | None, list[str]]:
    """Who holds a thing at the end, and the rooms that it has been in."""
    rooms: dict[str, str] = {}
    holder = None
    trail: list[str] = []
    for fact in facts:
        if fact["room"]:
            rooms[fact["who"]] = fact["room"]
        elif thing in (fact["taken"], fact["given"], fact["dropped"]):
            holder = None if fact["dropped"] else fact["receiver"] or fact["who"]
        if holder in rooms and trail[-1:] != [rooms[holder]]:
            trail.append(rooms[holder])
    return holder, trail


def _whether(facts: Facts, who: str, room: str) -> str:
    last = [f for f in facts if f["who"] == who and (f["room"] or f["not_in"] or f["either"])][-1]
    if last["not_in"] not in (None, room):
        raise Unsolvable(f"the story does not say whether {who} is in the {room}")
    return (
        "yes" if last["room"] == room else "maybe" if room in (last["either"], last["or"]) else "no"
    )


def _on_the_map(facts: Facts, question: str) -> str:
    for fact in filter(lambda fact: fact["side"], facts):
        reverse = fact["other"], _SIDES[_SIDES.index(fact["side"]) - 2], fact["one"]
        for one, side, other in (fact.group("one", "side", "other"), reverse):
            if question == f"What is {side} of the {other}":
                return one
            if question == f"What is the {one} {side} of":
                return other
    raise Unsolvable("no fact answers the question")


def _answer(facts: Facts, question: str) -> str:
    if asked := re.fullmatch(r"Where is (the )?(\w+)", question):
        if asked[1]:
            return _replay(facts, asked[2])[1][-1]
        return [fact["room"] for fact in facts if fact["who"] == asked[2] and fact["room"]][-1]
    if asked := re.fullmatch(r"Where was the (\w+) before the (\w+)", question):
        trail = _replay(facts, asked[1])[1]
        return [before for before, room in pairwise(trail) if room == asked[2]][-1]
    if asked := re.fullmatch(r"Is (\w+) in the (\w+)", question):
        return _whether(facts, asked[1], asked[2])
    if asked := re.fullmatch(r"(What|How many objects) is (\w+) carrying", question):
        held = [thing for thing in _THING.split("|") if _replay(facts, thing)[0] == asked[2]]
        if asked[1] == "What":
            return ",".join(held) or "nothing"
        return ("none", "one", "two", "three")[len(held)]
    for form, wanted in _GIVING.items():
        if asked := re.fullmatch(form, question):
            named = [(name, value) for name, value in asked.groupdict().items() if value]
            gives = [f for f in facts if f["given"] and all(f[n] == value for n, value in named)]
            return gives[-1][wanted]
    return _on_the_map(facts, question)


def answer(text: str, question: str) -> str:
    try:
        return _answer(list(FACT.finditer(text)), question.strip(" ?"))
    except IndexError:
        raise Unsolvable("no fact answers the question") from None
