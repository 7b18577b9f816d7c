"""Checks a built dataset: its files, every row's count, and every row's answer."""

import hashlib
import logging
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

from longneedle.building.registry import SUITES
from longneedle.building.row_checks import RowChecker
from longneedle.core.errors import LongneedleError
from longneedle.core.progress import progress_bar
from longneedle.render.faces import versions
from longneedle.store.folder import damaged_files
from longneedle.store.reading import StoredDataset
from longneedle.text.tokenizer import Tokenizer
from longneedle.text.tokenizer_loading import recorded_tokenizer

log = logging.getLogger("longneedle")

_THREADS = min(os.cpu_count() or 1, 4)  # Tokenizers release the GIL.


def verify(
    dataset: str | os.PathLike[str],
    configs: str | Sequence[str] | None = None,
    *,
    tokenizer: object = None,
) -> dict[str, Any]:
    """Recount and re-solve every row.

    Gives `ok`, the `faults` (each with `config`, `id` and `problem`), and for each of the
    `configs` how many rows are `solved`, have their `evidence_present`, or come from a source
    that gives `no_evidence` for them. Rows of a suite that is not installed are `not_solved`.
    """
    stored = StoredDataset(dataset)
    faults: list[dict[str, str | None]] = []
    counts = {}
    tokenizers: dict[object, Tokenizer] = {}
    for name, entry in stored.select(configs).items():
        if entry.tokenizer and entry.tokenizer not in tokenizers:
            tokenizers[entry.tokenizer] = recorded_tokenizer(entry.tokenizer, tokenizer)
        if entry.recipe.images:
            versions()  # Says at once if the renderer is not installed.
        if not (suite := SUITES.find(entry.recipe.suite)):
            log.warning(
                f"The suite {entry.recipe.suite} is not installed, so {name} is not solved."
            )
        checker = RowChecker(suite, entry, tokenizers.get(entry.tokenizer))
        tally = Counter({"rows": 0, "solved": 0, "evidence_present": 0, "no_evidence": 0})
        faults += [
            {"config": name, "id": row_id, "problem": problem}
            for row_id, problem in _config_faults(stored, name, checker, tally)
        ]
        counts[name] = dict(tally)
    return {"ok": not faults, "configs": counts, "faults": faults}


def _config_faults(
    stored: StoredDataset, name: str, checker: RowChecker, tally: Counter[str]
) -> Iterator[tuple[str | None, str]]:
    entry = checker.entry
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
