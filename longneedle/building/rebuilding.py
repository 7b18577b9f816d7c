"""Builds a dataset again from its manifest, and says what differs if it cannot be the same."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import msgspec

from longneedle.authoring.build_state import BuildCache
from longneedle.building.build import open_output, write_plans
from longneedle.building.engines import make_engine
from longneedle.building.planning import Plan, plan_config
from longneedle.building.registry import SUITES
from longneedle.core.errors import LongneedleError, some, unknown
from longneedle.core.options import Options
from longneedle.sources.licences import SourceRecord
from longneedle.sources.public_domain import PUBLIC_DOMAIN
from longneedle.store.manifest import Entry
from longneedle.store.reading import StoredDataset
from longneedle.text.tokenizer_loading import recorded_tokenizer

Sources = Mapping[str, str | os.PathLike[str]]


def rebuild(
    dataset: str | os.PathLike[str],
    configs: str | Sequence[str] | None = None,
    *,
    out: str | os.PathLike[str],
    sources: Sources | None = None,
    tokenizer: object = None,
    workers: int | None = None,
    encoding: str | None = None,
) -> dict[str, dict[str, Any]]:
    """Build a dataset again from its manifest, with the same hashes.

    Args:
        dataset: A folder, a URL or a Hub id. Its manifest is enough.
        configs: A name, a glob or a list of them. The default is all.
        out: A folder or an fsspec URL.
        sources: Your own files that it was built from, by the source's name.
        tokenizer: Where its tokenizer is now, if that was a file.
        workers: How many processes to use. This changes only the speed.
        encoding: That of your files, where they are not Unicode. The default is the manifest's.

    Returns:
        For each config, its `rows`, `content_hash` and `signature`.

    Raises:
        LongneedleError: If a source or the tokenizer is missing or differs, or the rows do.
    """
    location = open_output(out)
    engine = make_engine("local", workers)
    entries = StoredDataset(dataset).select(configs)
    sources = sources or {}
    _check_sources_given(entries, sources)
    cache = BuildCache()
    plans = [
        plan_again(name, entry, sources, tokenizer, cache, encoding)
        for name, entry in entries.items()
    ]
    built = write_plans(plans, location, engine, advice_on_loss="Give `out=` another folder.")
    differing = [
        name for name in built if built[name]["content_hash"] != entries[name].content_hash
    ]
    if differing:
        raise LongneedleError(
            f"The rows in {location} differ from the manifest's, though their sources and "
            f"tokenizer are the same: {some(differing)}. Check the original with `verify`."
        )
    return built


def _check_sources_given(entries: Mapping[str, Entry], sources: Sources) -> None:
    used = {name for entry in entries.values() for name in entry.sources}
    for name in sources.keys() - used:
        raise unknown("source", name, sorted(used))
    wanted = set()
    for entry in entries.values():
        for name, source in entry.sources.items():
            was_a_copy = source.place == "official" and not entry.recipe.official
            if name not in sources and (source.place == "user" or was_a_copy):
                content = f"content SHA-256 {source.sha256}, from {source.origin or 'a user'}"
                wanted.add(f"`sources['{name}']` ({content})")
    if wanted:
        raise LongneedleError(
            f"This dataset was built from files. Pass {some(sorted(wanted), 20)}."
        )


def plan_again(
    name: str,
    entry: Entry,
    sources: Sources,
    given_tokenizer: object,
    cache: BuildCache,
    encoding: str | None = None,
) -> Plan:
    """The plan that makes a manifest entry's rows."""
    recipe = entry.recipe
    suite = SUITES.get(recipe.suite)
    newest = suite.newest_version(recipe.config)
    if not 1 <= entry.generator_version <= newest:
        raise LongneedleError(
            f"{name} was made by version {entry.generator_version} of the {suite.name} generator, "
            f"and this longneedle has versions up to {newest}. Install the release that made it."
        )
    tokenizer = None
    if entry.tokenizer:
        load = partial(recorded_tokenizer, entry.tokenizer, given_tokenizer)
        tokenizer = cache.get(entry.tokenizer, load)
    options = Options(
        tokenizer=tokenizer,
        generator_version=entry.generator_version,
        seed=recipe.seed,
        samples=recipe.samples,
        official=recipe.official,
        images=recipe.images,
        as_text=not recipe.images,
        sources=_locations(entry, sources),
        name=name,
        headroom=recipe.headroom,
        encoding=encoding,
        settings=recipe.settings,
        read_whole=[key for key, source in entry.sources.items() if _was_read_whole(source)],
        recorded_encodings=_recorded_encodings(entry),
    )
    plan = plan_config(suite, recipe.config, options, cache)
    for key, source in plan.entry.sources.items():
        _check_same_content(f"The source {key} of {name}", source, entry.sources.get(key))
    # The same content keeps the licence and credit that it was published with.
    as_recorded = msgspec.structs.replace(
        plan.entry,
        sources=entry.sources,
        tokenizer=entry.tokenizer,
        audit=entry.audit,
        reasons=entry.reasons,
    )
    return plan._replace(entry=as_recorded)


def _locations(entry: Entry, given: Sources) -> Sources:
    """A source that was built-in stays so, whatever is given for another config."""
    locations = {}
    for name, source in entry.sources.items():
        if name in given and source.place != "built-in":
            locations[name] = given[name]
        elif source.place == PUBLIC_DOMAIN:
            locations[name] = PUBLIC_DOMAIN
    return locations


def _was_read_whole(source: SourceRecord) -> bool:
    return source.place == "user" and not source.picked


def _recorded_encodings(entry: Entry) -> dict[str, str]:
    """A source whose files were in several older encodings has each detected again."""
    encodings = {}
    for name, source in entry.sources.items():
        older = [encoding for encoding in source.encodings if not encoding.startswith("utf-")]
        if len(older) == 1:
            encodings[name] = older[0]
    return encodings


def _check_same_content(what: str, found: SourceRecord, recorded: SourceRecord | None) -> None:
    recorded = recorded or SourceRecord("built-in", found.licence)
    if found.sha256 == recorded.sha256:
        return
    sentences = [
        f"{what} differs: its content has SHA-256 {found.sha256}, and the manifest has "
        f"{recorded.sha256}."
    ]
    if found.encodings:
        sentences.append(
            f"It was read now as {some(found.encodings)}. If it was built in another encoding, "
            "name that one with `encoding=`."
        )
    if found.readers and found.readers != recorded.readers:
        then = some(recorded.readers) if recorded.readers else "a version that was not recorded"
        sentences.append(
            f"It was read now by {some(found.readers)}, and then by {then}, which may find other "
            "text in it. Install that version."
        )
    sentences.append(
        "Give the original. If configs were built from different files, rebuild them one at a time."
    )
    raise LongneedleError(" ".join(sentences))
