"""A dataset's configs in other tools' formats."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from longneedle.errors import LongneedleError, unknown
from longneedle.store.reading import StoredDataset
from longneedle.suites import get_suite


def export(dataset: str, configs: Sequence[str], form: str, out: str | os.PathLike[str]) -> Path:
    stored = StoredDataset(dataset)
    entries = stored.select(configs)
    suites = [get_suite(entry.recipe.suite) for entry in entries.values()]
    own = {
        name: write
        for name, write in suites[0].exports.items()
        if all(name in s.exports for s in suites)
    }
    if form not in own:
        raise unknown("format for these configs:", form, own)
    target = Path(out)
    if target.exists() and (target.is_file() or any(target.iterdir())):
        raise LongneedleError(f"{target} exists. Give --out a new path, or remove it.")
    target.parent.mkdir(parents=True, exist_ok=True)
    # Written beside the target and then renamed, so that a failure leaves nothing.
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".export-") as scratch:
        partial = Path(scratch, "out")
        own[form]((row for name in entries for row in stored.rows(name)), partial)
        partial.replace(target)
    return target
