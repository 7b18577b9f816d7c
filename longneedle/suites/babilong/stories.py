"""Stories, told by acting them out, each with a question that has one answer."""

from collections.abc import Callable
from typing import NamedTuple

from longneedle.authoring import Sampler

_ROOMS = ("bathroom", "bedroom", "garden", "hallway", "kitchen", "office")
_OBJECTS = ("apple", "football", "milk")
_PEOPLE = ("Mary", "John", "Daniel", "Sandra")
_OTHER_PEOPLE = {"qa5": ("Mary", "Bill", "Fred", "Jeff"), "qa10": ("Mary", "Bill", "Fred", "Julie")}
_TOWN = ("bedroom", "cinema", "kitchen", "office", "park", "school")
_MOVES = ("moved", "went", "went back", "journeyed", "travelled")
_TAKES = ("got", "took", "grabbed", "picked up")
_DROPS = ("dropped", "left", "discarded", "put down")
_GIVES = ("gave", "handed", "passed")
_OPPOSITE = {"north": "south", "south": "north", "east": "west", "west": "east"}
_MEDIAN_FACTS = {"qa2": 14, "qa3": 42, "qa5": 16, "qa7": 12, "qa8": 10}
Asked = tuple[str, str]  # A question and its answer.


class Story(NamedTuple):
    facts: list[str]
    question: str
    answer: str


class World:
    def __init__(self, task: str, sampler: Sampler) -> None:
        self.task, self.sampler, self.choose = task, sampler, sampler.choice
        self.people = _OTHER_PEOPLE.get(task, _PEOPLE)
        self.rooms = _TOWN if task == "qa10" else _ROOMS
        self.facts: list[str] = []
        self.room: dict[str, str] = {}
        self.maybe_in: dict[str, list[str]] = {}
        self.not_in: dict[str, str] = {}
        self.holder: dict[str, str] = {}
        self.trail: dict[str, list[str]] = {}  # The rooms that each object has been in.
        self.gives: list[tuple[str, str, str]] = []

    def held_by(self, person: str) -> list[str]:
        return [thing for thing, holder in self.holder.items() if holder == person]

    def step(self) -> None:
        person, chance = self.choose(self.people), self.sampler.random()
        if self.task in ("qa9", "qa10") and chance < 0.4:
            self._hint(person)
        elif self.task in ("qa1", "qa9", "qa10") or chance < 0.4 or not self._handle(person):
            self._move(person)

    def _forget(self, person: str) -> None:
        for known in (self.room, self.maybe_in, self.not_in):
            known.pop(person, None)

    def _move(self, person: str) -> None:
        room = self.choose([room for room in self.rooms if room != self.room.get(person)])
        self._forget(person)
        self.room[person] = room
        for thing in self.held_by(person):
            self.trail[thing].append(room)
        stated = self.task in ("qa9", "qa10") and self.sampler.below(2)
        self.facts.append(
            f"{person} {'is in' if stated else self.choose(_MOVES) + ' to'} the {room}."
        )

    def _hint(self, person: str) -> None:
        was, rooms = self.room.get(person), self.sampler.sample(self.rooms, 2)
        self._forget(person)
        if self.task == "qa10":
            self.maybe_in[person] = rooms
            self.facts.append(f"{person} is either in the {rooms[0]} or the {rooms[1]}.")
        else:
            self.not_in[person] = was or rooms[0]
            self.facts.append(
                f"{person} is {'no longer' if was else 'not'} in the {was or rooms[0]}."
            )

    def _handle(self, person: str) -> bool:
        if not (room := self.room.get(person)):
            return False
        free = [
            o for o in _OBJECTS if o not in self.holder and self.trail.get(o, [room])[-1] == room
        ]
        if not (things := free + self.held_by(person)):
            return False
        thing = self.choose(things)
        near = [other for other in self.people if other != person and self.room.get(other) == room]
        if thing in free:
            self.holder[thing] = person
            self.trail.setdefault(thing, [room])
            self.facts.append(
                f"{person} {self.choose(_TAKES)} the {thing}{self.choose(('', ' there'))}."
            )
        elif near and self.task in ("qa5", "qa7"):
            self.holder[thing] = receiver = self.choose(near)
            self.gives.append((person, thing, receiver))
            self.facts.append(f"{person} {self.choose(_GIVES)} the {thing} to {receiver}.")
        else:
            del self.holder[thing]
            self.facts.append(f"{person} {self.choose(_DROPS)} the {thing}.")
        return True


def _where_before(world: World) -> list[Asked]:
    return [
        (f"Where was the {thing} before the {room}?", trail[place])
        for thing, trail in world.trail.items()
        for place, room in enumerate(trail[1:])
        if trail.count(room) == 1
    ]


def _giving(world: World) -> list[Asked]:
    answers: dict[str, set[str]] = {}
    for giver, thing, receiver in world.gives:
        for question, answer in (
            (f"Who gave the {thing}?", giver),
            (f"Who gave the {thing} to {receiver}?", giver),
            (f"Who received the {thing}?", receiver),
            (f"Who did {giver} give the {thing} to?", receiver),
            (f"What did {giver} give to {receiver}?", thing),
        ):
            answers.setdefault(question, set()).add(answer)
    return [(question, own.pop()) for question, own in answers.items() if len(own) == 1]


def _whether(world: World) -> list[Asked]:
    answers = dict.fromkeys(world.not_in.items(), "no")
    for person, room in world.room.items():
        answers |= {(person, other): "yes" if other == room else "no" for other in world.rooms}
    for person, rooms in world.maybe_in.items():
        answers |= {(person, other): "maybe" if other in rooms else "no" for other in world.rooms}
    return [(f"Is {person} in the {room}?", answer) for (person, room), answer in answers.items()]


def _how_many(world: World) -> list[Asked]:
    """Never `none`, which upstream's rule cannot score as right."""
    words = ("one", "two", "three")
    return [
        (f"How many objects is {person} carrying?", words[len(held) - 1])
        for person in world.room
        if (held := world.held_by(person))
    ]


_QUESTIONS: dict[str, Callable[[World], list[Asked]]] = {
    "qa1": lambda world: [(f"Where is {person}?", room) for person, room in world.room.items()],
    "qa2": lambda world: [(f"Where is the {o}?", trail[-1]) for o, trail in world.trail.items()],
    "qa3": _where_before,
    "qa5": _giving,
    **dict.fromkeys(("qa6", "qa9", "qa10"), _whether),
    "qa7": _how_many,
    "qa8": lambda world: [
        (f"What is {person} carrying?", ",".join(sorted(world.held_by(person))) or "nothing")
        for person in world.room
    ],
}
# Each of these is the answer equally often, so that no fixed reply does well.
_EVEN_ANSWERS = {
    "qa6": ("yes", "no"),
    "qa7": ("one", "two", "three"),
    "qa9": ("yes", "no"),
    "qa10": ("yes", "no", "maybe"),
}


def _map(sampler: Sampler) -> Story:
    rooms, way = sampler.sample(_ROOMS, 3), sampler.choice(list(_OPPOSITE))
    back = _OPPOSITE[way]
    pairs = [((a, way, b), (b, back, a)) for a, b in (rooms[:2], rooms[1:])]
    facts = ["The {} is {} of the {}.".format(*sampler.choice(pair)) for pair in pairs]
    one, side, other = sampler.choice(sampler.choice(pairs))
    asked = [(f"What is {side} of the {other}?", one), (f"What is the {one} {side} of?", other)]
    return Story(sampler.shuffled(facts), *sampler.choice(asked))


def tell_story(task: str, sampler: Sampler, most_facts: int) -> Story:
    if task == "qa4":
        return _map(sampler)
    median, wanted = _MEDIAN_FACTS.get(task, 6), sampler.choice(_EVEN_ANSWERS.get(task, ("",)))
    while True:
        world = World(task, sampler)
        for _ in range(min(median // 2 + sampler.below(median + 1), most_facts)):
            world.step()
        asked = _QUESTIONS[task](world)
        if answers := sorted({answer for _, answer in asked if wanted in ("", answer)}):
            answer = sampler.choice(answers)
            return Story(world.facts, *sampler.choice([one for one in asked if one[1] == answer]))
