"""The dataset folder: claiming it, and making a staged config appear in it whole."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from longneedle.core.errors import LongneedleError, some
from longneedle.core.names import natural_order
from longneedle.sources.files import stream_sha256
from longneedle.store.card import render_card, split_card
from longneedle.store.hub import HubFiles
from longneedle.store.location import WORK_FOLDER, Location
from longneedle.store.lock import LOCK
from longneedle.store.manifest import (
    CARD,
    MANIFEST,
    SHARD_NAME,
    Entry,
    Manifest,
    Shard,
    parse_manifest,
)
from longneedle.store.metric_modules import METRICS_FOLDER, has_module, module_files

_HARMLESS = {".git", ".gitattributes", ".gitignore", ".DS_Store", "lost+found", WORK_FOLDER}


class Staged(NamedTuple):
    """A finished config, whose shards wait in `folder`."""

    entry: Entry
    folder: str


def read_manifest(location: Location) -> Manifest:
    """The manifest of a folder to build into. A folder that is not ours is refused."""
    if location.fs.isfile(location.root):
        raise LongneedleError(f"{location} is a file. Give `out=` a new or empty folder.")
    data = location.read(MANIFEST)
    if data is not None:
        return parse_manifest(data, f"{location}/{MANIFEST}")
    foreign = [name for name in location.names() if name not in _HARMLESS]
    if foreign:
        raise LongneedleError(
            f"{location} holds files that longneedle did not write ({some(foreign)}). "
            "Give `out=` a new or empty folder."
        )
    return Manifest(configs={})


def check_no_foreign_shards(location: Location, manifest: Manifest, names: Iterable[str]) -> None:
    """A build that was killed leaves shards that no manifest lists, but a staging folder too."""
    staged = {file.partition(".")[0] for file in location.names(WORK_FOLDER)}
    for name in {*names} & {*location.names()} - manifest.configs.keys() - staged:
        foreign = _shards_in(location, name)
        if foreign:
            raise LongneedleError(
                f"{location}/{name} holds files that longneedle did not write ({some(foreign)}). "
                "Move them away, or add `name=`."
            )


def _shards_in(location: Location, name: str) -> list[str]:
    return [file for file in location.names(name) if re.fullmatch(SHARD_NAME, file)]


def damaged_files(location: Location | HubFiles, entry: Entry) -> list[str]:
    """The files that are missing, or are not what the manifest says."""
    return [shard.path for shard in entry.files if not _is_intact(location, shard)]


def _is_intact(location: Location | HubFiles, shard: Shard) -> bool:
    if location.size(shard.path) != shard.bytes:
        return False
    with location.open(shard.path) as file:
        return stream_sha256(file) == shard.sha256


def staging_folder(name: str, entry: Entry) -> str:
    """Where a config's shards wait. Its name keeps a resumed build from mixing two recipes."""
    return f"{WORK_FOLDER}/{name}.{entry.fingerprint()[:16]}"


def drop_leftovers(location: Location, entries: Mapping[str, Entry]) -> None:
    """Remove half-written files, and what other recipes staged for these configs."""
    wanted = {staging_folder(name, entry) for name, entry in entries.items()}
    for file in location.names(WORK_FOLDER):
        path = f"{WORK_FOLDER}/{file}"
        name, _, ending = file.partition(".")
        is_of_another_recipe = name in entries and path not in wanted and path != LOCK
        if is_of_another_recipe or ending == "partial":
            location.remove(path)


def _write_if_changed(location: Location, name: str, content: bytes) -> None:
    if location.read(name) != content:
        location.write(name, content)


def write_card(location: Location, manifest: Manifest) -> None:
    kept_text = split_card(location.read(CARD))[1]
    _write_if_changed(location, CARD, render_card(manifest, {}, kept_text).encode())


def finish(location: Location, manifest: Manifest) -> None:
    """Write the manifest, the card, and the `evaluate` modules that the card's code loads."""
    for name in filter(has_module, manifest.headline_metrics()):
        for file, content in module_files(name).items():
            _write_if_changed(location, f"{METRICS_FOLDER}/{name}/{file}", content)
    _write_if_changed(location, MANIFEST, manifest.encode())
    write_card(location, manifest)


def commit(location: Location, manifest: Manifest, staged: Mapping[str, Staged]) -> None:
    """Move configs in. At no moment do the card or manifest name a file that is not right."""
    others = {name: entry for name, entry in manifest.configs.items() if name not in staged}
    without_them = Manifest(configs=others, suites=manifest.suites)
    if len(others) < len(manifest.configs):
        # A config that is being replaced is unlisted before its old files go.
        write_card(location, without_them)
        location.write(MANIFEST, without_them.encode())
    elif not manifest.configs:
        # The manifest comes first in a new folder, since it is what marks the folder as ours.
        location.write(MANIFEST, without_them.encode())
    for name, (entry, staging) in staged.items():
        for file in _shards_in(location, name):
            location.remove(f"{name}/{file}")
        for shard in entry.files:
            location.move(f"{staging}/{shard.path.partition('/')[2]}", shard.path)
    configs = others | {name: config.entry for name, config in staged.items()}
    manifest.configs = dict(sorted(configs.items(), key=lambda item: natural_order(item[0])))
    location.write(MANIFEST, manifest.encode())
    write_card(location, manifest)
    for config in staged.values():
        location.remove(config.folder)
