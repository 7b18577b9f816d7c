"""Whether a build would lose rows that its folder holds, and which option is the cause."""

from collections.abc import Sequence

import msgspec

from longneedle.building.planning import Plan
from longneedle.core.errors import LongneedleError, some
from longneedle.core.hashing import row_digest
from longneedle.core.sweeps import value_label
from longneedle.store import folder
from longneedle.store.location import Location
from longneedle.store.manifest import Entry, Manifest
from longneedle.store.reading import shard_records

_CHECKSUM_SHOWN = 8


def check_nothing_is_lost(
    plans: Sequence[Plan], location: Location, manifest: Manifest, way_on: str
) -> None:
    """A config may be built again or grow, but each of its rows must stay as it is."""
    for plan in plans:
        old = manifest.configs.get(plan.name)
        if old is None or old.fingerprint() == plan.entry.fingerprint():
            continue
        if _would_lose_rows(plan, old, location):
            raise LongneedleError(
                f"{location} has other rows of {plan.name}: {_cause(old, plan.entry)}. {way_on}"
            )


def differing_options(old: Entry, new: Entry) -> list[str]:
    before = _options_of(old)
    after = _options_of(new)
    return [name for name in before | after if before.get(name) != after.get(name)]


def _would_lose_rows(plan: Plan, old: Entry, location: Location) -> bool:
    """Options do not tell, since another value may only add rows, as more samples do."""
    if any(plan.entry.splits.get(split, 0) < rows for split, rows in old.splits.items()):
        return True
    if folder.damaged_files(location, old):  # The manifest is then all that is left of the rows.
        return bool(set(differing_options(old, plan.entry)) - {"samples"})
    planned = plan.records_without_images()
    digests: dict[str, str] = {}  # Those of the planned rows that came before their turn.
    for shard in old.files:
        for stored in shard_records(location, shard.path, without=["images"]):
            while stored["id"] not in digests:
                record = next(planned, None)
                if record is None:
                    return True
                digests[record["id"]] = row_digest(record)
            if digests.pop(stored["id"]) != row_digest(stored):
                return True
    return False


def _cause(old: Entry, new: Entry) -> str:
    names = differing_options(old, new)
    if not names:
        return "they were built with the same options, by other code"
    before = _options_of(old)
    after = _options_of(new)
    then = [f"{name}={value_label(before.get(name))}" for name in names]
    now = [f"{name}={value_label(after.get(name))}" for name in names]
    return f"they were built with {some(then)}, and this build has {some(now)}"


def _options_of(entry: Entry) -> dict[str, object]:
    options = msgspec.structs.asdict(entry.recipe)
    options |= options.pop("settings")
    for name, source in entry.sources.items():
        options[f"source {name}"] = _with_checksum(source.place, source.sha256)
    if entry.tokenizer:
        options["tokenizer"] = _with_checksum(entry.tokenizer.name, entry.tokenizer.sha256)
        template = entry.tokenizer.chat_template_sha256
        options["chat_template"] = _with_checksum("true", template) if template else False
    options["generator_version"] = entry.generator_version
    return options


def _with_checksum(name: str, checksum: str | None) -> str:
    return f"{name}@{checksum[:_CHECKSUM_SHOWN]}" if checksum else name
