"""Plain paragraphs about everyday work, with no name or number in them.

MRCR's replies are made of them. They were also the haystack of text version 1.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from longneedle.core.sampler import Sampler
from longneedle.sources.wording import Template, data_toml


@cache
def _grammar(language: str) -> dict[str, Any]:
    return data_toml(Path(__file__).parent / "data" / f"workshop_{language}.toml")


@cache
def _sentences(language: str, kind: str) -> list[Template]:
    return [Template(text) for text in _grammar(language)[kind]]


def themes(language: str) -> list[str]:
    return list(_grammar(language)["themes"])


def themed_sentences(sampler: Sampler, language: str, theme: str, count: int) -> list[str]:
    """An opening, a middle and a closing, all about one place of work."""
    grammar = _grammar(language)
    words = grammar["words"] | grammar["themes"][theme]
    choice = sampler.choice
    words["place"] = [choice(words["place"])]
    written = []
    for sentence in (
        choice(_sentences(language, "openings")),
        *sampler.sample(_sentences(language, "middles"), count - 2),
        choice(_sentences(language, "closings")),
    ):
        text = sentence.fill({name: choice(words[name]) for name in sentence.names})
        written.append(text[0].upper() + text[1:] if language == "en" else text)
    return written


@dataclass(frozen=True)
class WorkshopProse:
    """Document `number` of an endless series."""

    key: str
    language: str
    paragraph_break: str

    def __call__(self, number: int) -> str:
        sampler = Sampler("prose", self.key, self.language, number)
        theme = sampler.choice(themes(self.language))
        space = " " if self.language == "en" else ""
        return self.paragraph_break.join(
            space.join(themed_sentences(sampler, self.language, theme, 4 + sampler.below(5)))
            for _ in range(3)
        )
