"""A fact with its question, and the built-in ones."""

from typing import NamedTuple

from longneedle.authoring import Sampler, fill

# Model-written. The values are drawn, so no model can know them.
BUILT_IN = {
    "How many lamps did {name} count in the cellar?": "{name} counted {value} lamps in the cellar.",
    "Which locker did {name} use?": "That winter {name} used locker {value}.",
    "How much did {name} pay for the boat?": "In the end {name} paid {value} for the boat.",
    "Which ticket did {name} draw?": "At the fair {name} drew ticket {value}.",
    "How many miles did {name} walk?": "Over two years {name} walked {value} miles.",
    "How many trees did {name} plant?": "Behind the mill {name} planted {value} trees.",
    "Which room was {name} given?": "On arrival {name} was given room {value}.",
    "How many letters did {name} keep?": "{name} kept {value} letters in a chest.",
    "How many votes did {name} win?": "In the second round {name} won {value} votes.",
    "How many bricks did {name} order?": "For the new wall {name} ordered {value} bricks.",
}
_GIVEN_NAMES = "Ada Boris Clara Dmitri Elsa Farid Greta Hugo Ines Jonas Kira Lars Mina Noel Olga"
_SURNAMES = "Alder Brandt Costa Dunne Ekberg Frost Garvey Holt Ibarra Joyce Kemp Lund Marsh Novak"
_SURNAMES_OF_SPLIT = {None: slice(None), "test": slice(0, None, 2), "train": slice(1, None, 2)}


class Fact(NamedTuple):
    text: str
    question: str
    answers: list[str]


def built_in_fact(number: int, sampler: Sampler, split: str | None) -> Fact:
    """With a `split`, it is about a person whom the other split never names."""
    question, text = list(BUILT_IN.items())[number]
    surnames = _SURNAMES.split()[_SURNAMES_OF_SPLIT[split]]
    name = f"{sampler.choice(_GIVEN_NAMES.split())} {sampler.choice(surnames)}"
    value = str(1000 + sampler.below(9000))
    return Fact(fill(text, name=name, value=value), fill(question, name=name), [value])
