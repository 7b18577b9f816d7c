"""Checks a built dataset: its files, every row's count, and every row's answer."""

import hashlib
import logging
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from typing import Any

from longneedle.authoring.build_state import BuildCache
from longneedle.building.rebuilding import plan_again
from longneedle.building.registry import SUITES
from longneedle.building.row_checks import RowChecker
from longneedle.core.columns import Record
from longneedle.core.errors import LongneedleError, some
from longneedle.core.progress import progress_bar
from longneedle.render.faces import versions
from longneedle.store.folder import damaged_files
from longneedle.store.reading import StoredDataset
from longneedle.text.tokenizer_loading import recorded_tokenizer

log = logging.getLogger("longneedle")

_THREADS = min(os.cpu_count() or 1, 4)  # Tokenizers release the GIL.


def verify(
    dataset: str | os.PathLike[str],
    configs: str | Sequence[str] | None = None,
    *,
    tokenizer: object = None,
) -> dict[str, Any]:
    """Recount and re-solve every row, and check its other columns.

    Gives `ok`, the `faults` (each with `config`, `id` and `problem`), and for each of the
    `configs` how many rows are `solved`, have their `evidence_present`, or come from a source
    that gives `no_evidence` for them. Rows of a suite that is not installed are `not_solved`.
    """
    stored = StoredDataset(dataset)
    faults: list[dict[str, str | None]] = []
    counts = {}
    cache = BuildCache()
    for name, entry in stored.select(configs).items():
        record = entry.tokenizer
        counter = (
            cache.get(record, partial(recorded_tokenizer, record, tokenizer)) if record else None
        )
        if entry.recipe.images:
            versions()  # Says at once if the renderer is not installed.
        if not (suite := SUITES.find(entry.recipe.suite)):
            log.warning(
                f"The suite {entry.recipe.suite} is not installed, so {name} is not solved."
            )
        checker = RowChecker(name, entry, suite, counter)
        tally = Counter({"rows": 0, "solved": 0, "evidence_present": 0, "no_evidence": 0})
        faults += [
            {"config": name, "id": row_id, "problem": problem}
            for row_id, problem in _config_faults(
                stored, checker, _made_again(checker, cache), tally
            )
        ]
        counts[name] = dict(tally)
    return {"ok": not faults, "configs": counts, "faults": faults}


def _made_again(checker: RowChecker, cache: BuildCache) -> Iterator[Record]:
    """The rows that the recipe makes, where that takes no file and no download."""
    entry = checker.entry
    if not checker.suite or any(source.place != "built-in" for source in entry.sources.values()):
        return
    try:
        rows = plan_again(checker.name, entry, {}, None, cache).rows
        for split, size in rows.splits.items():
            yield from rows.records_without_images(split, 0, size)
    except LongneedleError as error:
        log.warning(f"{checker.name} is not compared with its recipe. {error}")


def _differing_columns(stored: Record, made: Record) -> list[str]:
    return [name for name, value in made.items() if stored.get(name) != value]


def _config_faults(
    stored: StoredDataset, checker: RowChecker, made: Iterator[Record], tally: Counter[str]
) -> Iterator[tuple[str | None, str]]:
    name, entry = checker.name, checker.entry
    for path in damaged_files(stored.files, entry):
        yield None, f"{path} is missing, or does not match its checksum"
    seen, total = set(), hashlib.sha256()
    rows = stored.records(name)
    with ThreadPoolExecutor(_THREADS) as pool, progress_bar(name, entry.rows) as bar:
        try:
            while batch := list(islice(rows, 4 * _THREADS)):
                for row, (digest, verdict, problems) in zip(
                    batch, pool.map(checker, batch), strict=True
                ):
                    row_id = str(row.get("id"))
                    if differing := _differing_columns(row, next(made, {})):
                        problems.append(f"its {some(differing)} is not what its recipe makes")
                    if row_id in seen:
                        problems.append("the id is repeated")
                    seen.add(row_id)
                    total.update(digest.encode())
                    tally.update(["rows"] if problems else ["rows", verdict])
                    if problems:
                        yield row_id, "; ".join(problems)
                bar.update(len(batch))
        except LongneedleError as error:
            yield None, str(error)
    if tally["rows"] != entry.rows:
        yield None, f"it has {tally['rows']} rows, and the manifest says {entry.rows}"
    elif total.hexdigest() != entry.content_hash:
        yield None, "the rows do not match the manifest's content hash"
