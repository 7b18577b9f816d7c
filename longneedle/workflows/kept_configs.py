"""The configs in an `eval` folder that it goes on with, though it would now build other rows.

Its own choices change between releases, and with what can be downloaded: the generator, the
tokenizer and the headroom. The user asked for none of those changes.
"""

import logging
from collections.abc import Mapping

from longneedle.authoring.suite import Suite
from longneedle.building.planning import Plan
from longneedle.building.replacing import differing_options
from longneedle.core.errors import some
from longneedle.core.options import Options
from longneedle.core.version import __version__
from longneedle.store.manifest import Entry

log = logging.getLogger("longneedle")


class KeptConfigs:
    def __init__(self, suite: Suite, stored: Mapping[str, Entry], has_replies: bool) -> None:
        own = {name: entry for name, entry in stored.items() if entry.recipe.suite == suite.name}
        self._earlier = {name: entry for name, entry in own.items() if entry.release != __version__}
        # With no replies, nothing shows that this release's rows were built for this model.
        self._entries = own if has_replies else self._earlier

    def generator_version(self) -> int | None:
        """Rows that are added match those that an earlier release made."""
        return max((entry.generator_version for entry in self._earlier.values()), default=None)

    def default_configs(self) -> list[str]:
        """An earlier release chose other configs for a user who names none."""
        if not self._earlier:
            return []
        configs = list(dict.fromkeys(entry.recipe.config for entry in self._entries.values()))
        log.warning(f"Going on with the configs that an earlier release chose: {some(configs)}.")
        return configs

    def stands_for(self, plan: Plan, given: Options) -> bool:
        """Whether the stored config is all that the user asked for with `given`."""
        entry = self._entries.get(plan.name)
        if entry is None or entry.fingerprint() == plan.entry.fingerprint():
            return False  # The build then checks the config's files, and leaves them.
        differing = set(differing_options(entry, plan.entry))
        if differing - _left_open(given) or not (differing or plan.name in self._earlier):
            return False
        if differing:
            log.warning(
                f"{plan.name} stays as it was built, with its own {some(sorted(differing))}."
            )
        return True


def _left_open(given: Options) -> set[str]:
    """The options that `eval` chooses, since the user gave none."""
    names = set()
    if not given.tokenizer:
        names |= {"tokenizer", "chat_template"}
    if not given.headroom:
        names.add("headroom")
    if not given.generator_version:
        names.add("generator_version")
    if "visual_tokens" not in given.settings:
        names |= {"visual_tokens", "visual_token_options"}
    return names
