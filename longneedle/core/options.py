"""What the user asks of a build."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from typing import Annotated, Any

import msgspec

from longneedle.core.arguments import check_count, check_optional_count
from longneedle.core.errors import LongneedleError
from longneedle.core.limits import MAX_ROWS

DEFAULT_SEED = 42


class Recipe(msgspec.Struct, frozen=True):
    """With the sources and the tokenizer, everything that decides a config's rows.

    Attributes:
        suite: The suite's name.
        config: The config's name, as the suite spells it.
        seed: What all random draws start from.
        samples: The rows for each cell of the grid, or None for the suite's own number.
        official: Whether upstream's pinned files are used.
        images: Whether the context is drawn as pages too.
        settings: The settings that the user gave, by name.
        headroom: The tokens of each length that are left free.
    """

    suite: str
    config: str
    seed: int = DEFAULT_SEED
    samples: Annotated[int, msgspec.Meta(ge=1, le=MAX_ROWS)] | None = None
    official: bool = False
    images: bool = False
    settings: dict[str, Any] = {}
    headroom: int = 0


@dataclass(frozen=True)
class Options:
    """The options of `build` and `generate`. docs/reference/api.md explains each."""

    seed: int = DEFAULT_SEED
    samples: int | None = None
    tokenizer: object = None  # A name, a path or a tokenizer object.
    chat_template: bool = False
    official: bool = False
    images: bool = False
    sources: Mapping[str, str | os.PathLike[str]] = field(default_factory=dict)
    licences: Mapping[str, str] = field(default_factory=dict)
    name: str | None = None
    generator_version: int | None = None
    headroom: int = 0
    encoding: str | None = None  # The encoding of source files that are not Unicode.
    settings: Mapping[str, Any] = field(default_factory=dict)
    # The options from here on are not the user's to set.
    # A sweep and `rebuild` ask for the text form of a suite that is otherwise always drawn.
    as_text: bool = False
    # `eval` and `probe` ask for this headroom where rows can be cut, and for none elsewhere.
    suggested_headroom: int = 0
    # They ask for these settings where rows are drawn, so that pages count as for their model.
    suggested_drawing: Mapping[str, Any] = field(default_factory=dict)
    # `rebuild` names the sources that were read whole, with no file picked out of them.
    read_whole: Collection[str] = ()
    # `rebuild` gives the encoding that each source was read in, which `encoding` overrules.
    recorded_encodings: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if type(self.seed) is not int:
            raise LongneedleError(f"The seed must be a whole number, not {self.seed!r}.")
        check_optional_count("samples", self.samples, most=MAX_ROWS)
        check_count("headroom", self.headroom, least=0)
        check_optional_count("generator_version", self.generator_version)
        for name in ("sources", "licences", "settings"):
            if not isinstance(getattr(self, name), Mapping):
                raise LongneedleError(f"`{name}=` must be a dict of names and values.")

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> "Options":
        """Keywords that are not options are taken as the suite's settings."""
        option_names = {option.name for option in fields(cls)}
        options = {key: value for key, value in keywords.items() if key in option_names}
        settings = {key: value for key, value in keywords.items() if key not in option_names}
        options["settings"] = {**options.get("settings", {}), **settings}
        return cls(**options)
