"""Which tokenizer counts a config: the user's, a setting's, or the suite's own."""

import os
from dataclasses import dataclass

from longneedle.authoring.build_state import BuildCache
from longneedle.core.errors import LongneedleError
from longneedle.text.tokenizer import Tokenizer
from longneedle.text.tokenizer_loading import load_tokenizer


@dataclass
class TokenizerChoice:
    given: object  # By the user: a name, a path, a tokenizer object, or None.
    default: str
    chat_template: bool
    drawn: bool
    cache: BuildCache
    used: Tokenizer | None = None

    def load(self, name: str | None = None) -> Tokenizer:
        """`name` is a setting's choice, which the user's must not contradict."""
        chosen = os.fspath(self.given) if isinstance(self.given, os.PathLike) else self.given
        if isinstance(chosen, Tokenizer):  # Found again from a manifest.
            self.used = chosen
            return chosen
        if name and chosen not in (None, "", name):
            raise LongneedleError(f"The settings name the tokenizer {name}. Drop --tokenizer.")
        if chosen is None or chosen == "":
            chosen = name or self.default
        key = (chosen if isinstance(chosen, str) else id(chosen), self.chat_template)
        self.used = self.cache.get(key, lambda: load_tokenizer(chosen, self.chat_template))
        return self.used

    def if_asked(self) -> Tokenizer | None:
        """For tasks with no budget: a tokenizer only where the options call for one."""
        asked = self.given not in (None, "") or self.chat_template or self.drawn
        return self.load() if asked else None
