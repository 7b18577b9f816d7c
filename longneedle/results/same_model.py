"""Whether two runs are shown to be of one model, asked in one way. A name is no evidence."""

from collections.abc import Iterator, Mapping, Set
from typing import Any, NamedTuple

from msgspec.structs import asdict

from longneedle.core.errors import some
from longneedle.results.run_record import RunRecord

# The values of these keys of an identity would tell a user nothing.
_WORDS_FOR_KEY = {
    "sampled_weights": "a checkpoint that an earlier release knew by only a sample of its weights",
    "weights": "other weights",
    "config": "another config.json",
    "chat_template": "another chat template",
    "tokenizer": "another tokenizer",
    "path": "another path in its URL",
}
_NO_NAME = "a function with no name given, so nothing shows which model it called"


class Difference(NamedTuple):
    text: str  # It completes "This folder is a run with".
    may_be_same_model: bool  # The user can then vouch for it, with `same_model=True`.


def first_difference(old: RunRecord, new: RunRecord, same_model: bool) -> Difference | None:
    """What stands against adding the replies of `new` to those of `old`."""
    in_identity = next(_differences_in_identity(old, new), None)
    in_settings = list(_differences(asdict(old.asking), asdict(new.asking)))
    # An older folder's settings were read from its identity, so they differ only if that does.
    if in_identity or "generation" not in [*old.unrecorded, *new.unrecorded]:
        in_settings += _differences(_generation_of(old), _generation_of(new))
    if in_settings:
        return Difference(in_settings[0], may_be_same_model=False)
    if in_identity and not same_model:
        return Difference(in_identity, may_be_same_model=True)
    return None


def difference_in_reported_names(old: Set[str], new: Set[str]) -> Difference | None:
    """A server names a model in each reply, which may not be the one that was asked for."""
    if not old or not new or old & new:
        return None
    text = f"a server that reported the model {some(sorted(old))}, not {some(sorted(new))}"
    return Difference(text, may_be_same_model=True)


def _differences_in_identity(old: RunRecord, new: RunRecord) -> Iterator[str]:
    if old.request.get("unnamed") or new.request.get("unnamed"):
        yield f"{_NO_NAME} (`models.Function(f, name)` gives one)"
    if "sampled_weights" in new.request:  # Of two folders to join, either may be the older.
        old, new = new, old
    skipped = {*old.unrecorded, *new.unrecorded, *old.asking.__struct_fields__}
    old_identity, new_identity = (_identity_of(record, skipped) for record in (old, new))
    is_same_host = "host" in old_identity and old_identity["host"] == new_identity.get("host")
    if is_same_host and _lists_its_model(old_identity) and not _lists_its_model(new_identity):
        yield f"a server that listed {old_identity.get('served')}, and is down or lists it no more"
    yield from _differences(old_identity, new_identity)


def _identity_of(record: RunRecord, skipped: Set[str]) -> dict[str, Any]:
    """An empty value is left out, since an earlier release may not have had its key."""
    return {key: value for key, value in record.request.items() if value and key not in skipped}


def _lists_its_model(identity: Mapping[str, Any]) -> bool:
    return "served_files" in identity or identity.get("served") not in (None, identity.get("model"))


def _generation_of(record: RunRecord) -> dict[str, Any]:
    settings = asdict(record.generation)
    return settings.pop("options") | settings


def _differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    for key in dict.fromkeys([*old, *new]):
        if old.get(key) != new.get(key):
            yield _WORDS_FOR_KEY.get(key) or f"{key}={old.get(key)!r}, not {new.get(key)!r}"
