"""A suite's way to its tokenizer and sources. It records what was used, for the manifest."""

import copy
import logging
import os
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from longneedle.errors import LongneedleError
from longneedle.options import Options, Recipe
from longneedle.rows import sha256
from longneedle.sources.files import file_sha256, find_files, read_text, suffix_of
from longneedle.sources.licences import BUILT_IN_LICENCE, UNSTATED, SourceRecord, known_licence
from longneedle.sources.official import Pin
from longneedle.sources.records import RECORD_SUFFIXES
from longneedle.sources.wording import Wording, checked_wording, data_toml, parse_toml
from longneedle.text.tokenizer import Tokenizer
from longneedle.text.tokenizer_loading import load_tokenizer

log = logging.getLogger("longneedle")
T = TypeVar("T")
Reader = Callable[[Sequence[Path]], T]


class MissingSource(LongneedleError):
    """No source gives this config any rows. A build of a glob leaves the config out."""


class Shared:
    """What the configs of one build load once, and say once."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}

    def cached(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._values:
            self._values[key] = make()
        return self._values[key]

    def say(self, message: str) -> None:
        self.cached(message, lambda: log.warning(message))


class Context:
    def __init__(
        self,
        name: str,
        recipe: Recipe,
        options: Options,
        shared: Shared,
        tokenizer: Tokenizer | str,
    ) -> None:
        self.name, self.recipe, self.options, self.shared = name, recipe, options, shared
        self._tokenizer = tokenizer
        self.used_tokenizer: Tokenizer | None = None
        self.used_sources: dict[str, SourceRecord] = {}
        self.notes: list[str] = []
        self._renamed: Mapping[str, str] = {}

    def renaming(self, **names: str) -> "Context":
        """A view for another suite's code, whose sources go by other names in this suite."""
        view, given = copy.copy(self), self.options.sources
        # A haystack given under its plain name serves every task that has no source of its own.
        shared = {"haystack"} & given.keys()
        view._renamed = {
            old: new for old, new in names.items() if new in given or old not in shared
        }
        return view

    def with_default_samples(self) -> "Context":
        view = copy.copy(self)
        view.recipe = msgspec.structs.replace(self.recipe, samples=None)
        return view

    def record(self, name: str) -> SourceRecord:
        return self.used_sources[self._renamed.get(name, name)]

    def note(self, message: str) -> None:
        """Something the user is told now, and the card tells later."""
        if message not in self.notes:
            self.notes.append(message)
        self.shared.say(message)

    def tokenizer(self, name: str | None = None) -> Tokenizer:
        """The tokenizer of the options or of a setting's `name`, else the suite's own."""
        chosen, chat = self._tokenizer, self.options.chat_template
        if isinstance(chosen, str):
            if name and (self.options.tokenizer or name) != name:
                raise LongneedleError(f"The settings name the tokenizer {name}. Drop --tokenizer.")
            name = os.fspath(self.options.tokenizer or name or chosen)
            chosen = self.shared.cached((name, chat), lambda: load_tokenizer(name, chat))
        self.used_tokenizer = chosen
        return chosen

    def optional_tokenizer(self) -> Tokenizer | None:
        """For tasks with no budget: a tokenizer only if one was asked for."""
        asked = self.options.tokenizer or self.options.chat_template or self.recipe.images
        return self.tokenizer() if asked or not isinstance(self._tokenizer, str) else None

    def asks_listed_questions(self, source: str) -> None:
        """A fixed list of questions has no train split, unless it is the user's own list."""
        if self.recipe.settings.get("split") != "train":
            return
        if self.record(source).place != "user":
            raise LongneedleError(
                f"A train split of {self.recipe.config} would repeat the test split's {source}. "
                f"Pass your own, with --source {source}=PATH."
            )
        self.note(f"The train split asks the questions of your {source}; do not test on those.")

    def has_file(self, name: str) -> bool:
        return self.recipe.official or name in self.options.sources

    def source(
        self,
        name: str,
        read: Reader[T],
        pin: Pin | None,
        *,
        suffixes: Collection[str] = RECORD_SUFFIXES,
        variant: Hashable = None,
    ) -> T | None:
        """The user's or the official source `name`, or None where the built-in one applies.

        `variant` tells apart readers that take different things from the same files.
        """
        name = self._renamed.get(name, name)
        if name in self.options.sources:
            location = os.fspath(self.options.sources[name])
        elif self.recipe.official and pin:
            location = None
        else:
            self.used_sources[name] = SourceRecord("built-in", BUILT_IN_LICENCE)
            return None

        def load() -> tuple[T, SourceRecord]:
            paths = find_files(location, suffixes) if location else pin.fetch(name)  # type: ignore[union-attr]
            value = read(paths)
            # The checksum is of what was read, so a change of encoding or line ends keeps it.
            content = msgspec.json.encode(value, enc_hook=lambda streamed: streamed.checksum)
            if self.used_tokenizer:
                self._warn_of_special_tokens(name, self.used_tokenizer, content.decode())
            return value, self._record(name, location, paths, pin, sha256(content))

        key = (name, location, pin and (pin.label, *pin.files), variant)
        value, self.used_sources[name] = self.shared.cached(key, load)
        return value

    def required_source(self, name: str, read: Reader[T], pin: Pin, **options: Any) -> T:
        if not self.has_file(name):
            raise MissingSource(
                f"{self.recipe.suite} has no built-in {name} source. "
                f"Pass --official, or --source {name}=PATH."
            )
        return self.source(name, read, pin, **options)  # type: ignore[return-value]

    def wording(
        self,
        file: str,
        table: str,
        placeholders: Mapping[str, str],
        pin: Pin | None = None,
        read_upstream: Reader[Wording] | None = None,
    ) -> Wording:
        """One table of templates: the user's TOML, upstream's files, or the built-in `file`."""
        builtin = data_toml(file)[table]

        def read(paths: Sequence[Path]) -> Wording:
            tomls = [path for path in paths if suffix_of(path) not in (".py", ".json")]
            if read_upstream and not tomls:
                tables = {table: read_upstream(paths)}
            elif len(tomls) == len(paths) == 1:
                tables = parse_toml(read_text(paths[0]), paths[0])
            else:
                raise LongneedleError("--source wording= takes one TOML file here. Name that file.")
            return checked_wording(tables, table, builtin, placeholders, paths[0])

        found = self.source(
            "wording", read, pin, suffixes=(".toml", ".py", ".json"), variant=(file, table)
        )
        return found or builtin

    def _record(
        self, name: str, location: str | None, paths: Sequence[Path], pin: Pin | None, checksum: str
    ) -> SourceRecord:
        # Upstream's own files keep their licence, however they arrive.
        if pin and (location is None or _holds_pinned(paths, pin)):
            return SourceRecord("official", pin.licence, checksum, pin.label, pin.credit)
        licence = known_licence(self.options.licences.get(name, UNSTATED))
        origin = location if location and location.startswith("hf://") else None
        return SourceRecord("user", licence, checksum, origin)

    def _warn_of_special_tokens(self, name: str, tokenizer: Tokenizer, text: str) -> None:
        if token := tokenizer.special_token_in(text):
            reading = "that token, as the chat template has it" if tokenizer.chat else "plain text"
            self.shared.say(
                f"The {name} source holds {token}, which looks like a special token. It is "
                f"counted as {reading}; a server may read it otherwise."
            )


def _holds_pinned(paths: Sequence[Path], pin: Pin) -> bool:
    """Whether these are the pinned files, and besides them only code, which is not data."""
    data = {path for path in paths if path.suffix != ".py"}
    if len(paths) < len(pin.files) or len(data) > len(pin.files):
        return False
    found = {path: file_sha256(path) for path in paths}
    pinned = set(pin.files.values())
    return pinned <= set(found.values()) and all(found[path] in pinned for path in data)
