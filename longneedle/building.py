"""Building configs into a dataset folder."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from longneedle.engines import Engine, make_engine
from longneedle.errors import LongneedleError, brief
from longneedle.options import Options
from longneedle.planning import Plan, plan_configs
from longneedle.progress import progress_bar
from longneedle.rows import content_hash
from longneedle.store import folder
from longneedle.store.disk import check_room
from longneedle.store.location import Location
from longneedle.store.lock import locked
from longneedle.store.manifest import Entry, Manifest, Shard, signature
from longneedle.store.shards import ShardJob, Span, spans


def build(
    suite: str,
    configs: str | Sequence[str] = (),
    *,
    out: str | os.PathLike[str],
    workers: int | None = None,
    engine: str = "local",
    ray_address: str | None = None,
    **options: Any,
) -> dict[str, dict[str, Any]]:
    """Build configs (names or globs; all, if none) into `out`, a folder or an fsspec URL.

    Gives each config's `rows`, `content_hash` and `signature`. `options` are those of `generate`.
    """
    patterns = [configs] if isinstance(configs, str) else list(configs)
    location, writer = open_output(out), make_engine(engine, workers, ray_address)
    plans = plan_configs(suite, patterns, Options.from_keywords(options))
    return write_plans(plans, location, writer)


def open_output(out: str | os.PathLike[str]) -> Location:
    location = Location(out)
    with _storage_errors(location):
        folder.read_manifest(location)
    return location


def write_plans(plans: list[Plan], location: Location, engine: Engine) -> dict[str, dict[str, Any]]:
    built = {}
    with _storage_errors(location), contextlib.ExitStack() as stack:
        manifest = folder.read_manifest(location)
        check_room(location, [(plan.task, _unwritten(plan, location, manifest)) for plan in plans])
        stack.enter_context(locked(location))
        stack.callback(engine.close)
        manifest = folder.read_manifest(location)
        for plan in plans:
            folder.check_replaceable(location, manifest, plan.name, plan.entry)
        while plans:
            plan = plans.pop(0)  # A finished task's memory is freed.
            entry = _write_config(plan, location, manifest, engine)
            built[plan.name] = {
                "rows": entry.rows,
                "content_hash": entry.content_hash,
                "signature": signature([entry]),
            }
        folder.write_card(location, manifest)
    return built


@contextlib.contextmanager
def _storage_errors(location: Location) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Each remote store has exceptions of its own, which share no base class.
        remote = not location.is_local and type(error).__module__ != "builtins"
        if isinstance(error, LongneedleError) or not (isinstance(error, OSError) or remote):
            raise
        raise LongneedleError(
            f"Cannot write to {location}: {brief(error)}. Mend that and run the same command "
            "again; finished configs and shards are kept."
        ) from None


def _already_built(plan: Plan, manifest: Manifest) -> Entry | None:
    old = manifest.configs.get(plan.name)
    return old if old and old.fingerprint() == plan.entry.fingerprint() else None


def _unwritten(plan: Plan, location: Location, manifest: Manifest) -> list[Span]:
    if _already_built(plan, manifest):
        return []
    staged = set(location.names(folder.staging_folder(plan.name, plan.entry)))
    return [span for span in spans(plan.task) if span.file not in staged]


def _write_config(plan: Plan, location: Location, manifest: Manifest, engine: Engine) -> Entry:
    staging = folder.staging_folder(plan.name, plan.entry)
    folder.drop_leftovers(location, plan.name, staging)
    old = _already_built(plan, manifest)
    if old and not folder.damaged_files(location, old):
        location.remove(staging)
        return old
    job = ShardJob(plan.name, plan.task, location, staging)
    every = spans(plan.task)
    missing = [span for span in every if not job.finished(span)]
    done = plan.entry.rows - sum(span.stop - span.start for span in missing)
    with progress_bar(plan.name, plan.entry.rows, done) as bar:
        engine.write(job, missing, bar.update)
    shards: list[Shard] = []

    def digests() -> Iterator[str]:
        for span in every:
            if not (marker := job.finished(span)):
                raise LongneedleError(
                    f"A worker's {span.file} did not reach {location}. Give --out a folder or URL "
                    "that every node shares."
                )
            shards.append(marker.shard)
            yield marker.row_digests

    entry = msgspec.structs.replace(plan.entry, content_hash=content_hash(digests()), files=shards)
    folder.commit(location, manifest, plan.name, entry, staging)
    return entry
