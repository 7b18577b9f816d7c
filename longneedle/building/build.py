"""Building configs into a dataset folder."""

import contextlib
import os
from collections.abc import Iterator, Sequence

import msgspec

from longneedle.authoring.suite import Suite
from longneedle.building.build_checks import (
    check_every_row_fits,
    warn_of_missed_depths,
)
from longneedle.building.describing import describe_suites, outline_configs
from longneedle.building.engines import Engine
from longneedle.building.planning import Plan, plan_configs
from longneedle.building.replacing import check_nothing_is_lost
from longneedle.building.sizes import check_room, packed_bytes
from longneedle.core.columns import Record
from longneedle.core.errors import LongneedleError, brief
from longneedle.core.hashing import content_hash
from longneedle.core.options import Options
from longneedle.core.progress import progress_bar
from longneedle.core.sweeps import Sweep
from longneedle.store import folder
from longneedle.store.location import Location
from longneedle.store.lock import locked
from longneedle.store.manifest import Entry, Manifest, Shard, signature
from longneedle.store.shards import ShardJob, ShardRange, shard_ranges

Built = dict[str, Record]  # For each config, its `rows`, `content_hash` and `signature`.


_MOST_WAITING_BYTES = 100 << 20
_TO_REPLACE = (
    "Pass the same options, keep both with `name=` or `sweep=`, or replace them with "
    "`overwrite=True`."
)


def build_configs(
    suite: str | Suite,
    configs: str | Sequence[str],
    options: Options,
    out: str | os.PathLike[str],
    engine: Engine,
    sweep: Sweep | None = None,
    overwrite: bool = False,
) -> Built:
    location = open_output(out)
    plans = plan_configs(suite, configs, options, sweep=sweep)
    return build_plans(plans, location, engine, overwrite)


def build_plans(plans: list[Plan], location: Location, engine: Engine, overwrite: bool) -> Built:
    for plan in plans:
        check_every_row_fits(plan)
    built = write_plans(plans, location, engine, None if overwrite else _TO_REPLACE)
    warn_of_missed_depths(location.address, list(built))
    return built


def size_configs(
    suite: str | Suite,
    configs: str | Sequence[str],
    options: Options,
    out: str | os.PathLike[str] | None,
    sweep: Sweep | None = None,
    overwrite: bool = False,
) -> dict[str, Record]:
    """Each config's `rows`, whether they are `drawn`, and about how many `bytes` they take."""
    location = None if out is None else open_output(out)
    plans = plan_configs(suite, configs, options, sweep=sweep)
    if location and not overwrite:
        check_nothing_is_lost(plans, location, folder.read_manifest(location), _TO_REPLACE)
    return {
        plan.name: {
            "rows": plan.entry.rows,
            "drawn": plan.entry.recipe.images,
            "bytes": packed_bytes(plan.rows),
        }
        for plan in plans
    }


def open_output(out: str | os.PathLike[str]) -> Location:
    """Refuse a folder that holds other files, before any time is spent on rows."""
    location = Location(out)
    with _storage_errors(location):
        folder.read_manifest(location)
    return location


def write_plans(
    plans: list[Plan], location: Location, engine: Engine, advice_on_loss: str | None
) -> Built:
    """Write each plan's config. `plans` is emptied, so that a finished task's memory is freed.

    A build that would lose stored rows is refused with `advice_on_loss`. With None, it goes ahead.
    """
    names = [plan.name for plan in plans]
    with _storage_errors(location), contextlib.ExitStack() as stack:
        checked = folder.read_manifest(location)
        folder.check_no_foreign_shards(location, checked, names)
        if advice_on_loss:
            check_nothing_is_lost(plans, location, checked, advice_on_loss)
        check_room(location, [(plan.rows, _unwritten(plan, location, checked)) for plan in plans])
        stack.enter_context(locked(location))
        stack.callback(engine.close)
        manifest = folder.read_manifest(location)
        if advice_on_loss and manifest != checked:  # Another build has changed it meanwhile.
            check_nothing_is_lost(plans, location, manifest, advice_on_loss)
        describe_suites(manifest, *(plan.entry.recipe.suite for plan in plans))
        folder.drop_leftovers(location, {plan.name: plan.entry for plan in plans})
        _write_configs(plans, location, manifest, engine)
        outline_configs(manifest, location)
        describe_suites(manifest)
        folder.finish(location, manifest)
    return {name: _summary_of(manifest.configs[name]) for name in names}


def _summary_of(entry: Entry) -> Record:
    return {"rows": entry.rows, "content_hash": entry.content_hash, "signature": signature([entry])}


@contextlib.contextmanager
def _storage_errors(location: Location) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Each remote store has exceptions of its own, which share no base class.
        is_remote = not location.is_local and type(error).__module__ != "builtins"
        is_storage_error = isinstance(error, OSError) or is_remote
        if isinstance(error, LongneedleError) or not is_storage_error:
            raise
        raise LongneedleError(
            f"Cannot write to {location}: {brief(error)}. Mend that and run the same command "
            "again; finished configs and shards are kept."
        ) from None


def _already_built(plan: Plan, manifest: Manifest) -> Entry | None:
    old = manifest.configs.get(plan.name)
    if old and old.fingerprint() == plan.entry.fingerprint():
        return old
    return None


def _unwritten(plan: Plan, location: Location, manifest: Manifest) -> int:
    if _already_built(plan, manifest):
        return 0
    staged = set(location.names(folder.staging_folder(plan.name, plan.entry)))
    return sum(part.rows for part in shard_ranges(plan.rows) if part.file not in staged)


def _write_configs(
    plans: list[Plan], location: Location, manifest: Manifest, engine: Engine
) -> None:
    """A commit writes the card of all configs, so small ones are committed in growing batches."""
    waiting: dict[str, folder.Staged] = {}
    waiting_bytes = 0
    while plans:
        plan = plans.pop(0)
        staging = folder.staging_folder(plan.name, plan.entry)
        old = _already_built(plan, manifest)
        if old and not folder.damaged_files(location, old):
            location.remove(staging)
        else:
            entry = _write_shards(plan, ShardJob(plan.name, plan.rows, location, staging), engine)
            waiting[plan.name] = folder.Staged(entry, staging)
            waiting_bytes += sum(shard.bytes for shard in entry.files)
        is_due = len(waiting) > len(manifest.configs) or waiting_bytes > _MOST_WAITING_BYTES
        if waiting and (is_due or not plans):
            folder.commit(location, manifest, waiting)
            waiting = {}
            waiting_bytes = 0


def _write_shards(plan: Plan, job: ShardJob, engine: Engine) -> Entry:
    parts = shard_ranges(plan.rows)
    missing = [part for part in parts if not job.finished(part)]
    done = plan.entry.rows - sum(part.rows for part in missing)
    with progress_bar(plan.name, plan.entry.rows, done) as bar:
        engine.write(job, missing, bar.update)
    return _with_shards(plan.entry, job, parts)


def _with_shards(entry: Entry, job: ShardJob, parts: Sequence[ShardRange]) -> Entry:
    """The entry with its files and content hash. One shard's digests are in memory at a time."""
    shards: list[Shard] = []

    def digests() -> Iterator[str]:
        for part in parts:
            marker = job.finished(part)
            if marker is None:
                raise LongneedleError(
                    f"A worker's {part.file} did not reach {job.location}. Give `out=` a folder or "
                    "URL that every node shares."
                )
            shards.append(marker.shard)
            yield marker.row_digests

    rows_hash = content_hash(digests())
    return msgspec.structs.replace(entry, content_hash=rows_hash, files=shards)
