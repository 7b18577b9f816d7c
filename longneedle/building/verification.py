"""Checks a built dataset: its files, every row's count, and every row's answer."""

import contextlib
import hashlib
import logging
import os
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from typing import Any

from longneedle.authoring.build_state import BuildCache
from longneedle.building.build import make_engine
from longneedle.building.engine import in_order
from longneedle.building.planning import Plan
from longneedle.building.rebuilding import plan_again
from longneedle.building.registry import SUITES
from longneedle.building.row_checks import RowChecker
from longneedle.core.columns import Record
from longneedle.core.errors import LongneedleError, some
from longneedle.core.progress import progress_bar
from longneedle.core.sampler import Sampler
from longneedle.render.faces import versions
from longneedle.store.folder import damaged_files
from longneedle.store.reading import StoredDataset
from longneedle.text.tokenizer_loading import recorded_tokenizer

log = logging.getLogger("longneedle")

_THREADS = min(os.cpu_count() or 1, 4)  # Tokenizers release the GIL.
_MAKING = threading.Lock()  # A haystack grows as rows are made.
_TOKENS_A_BATCH = 128_000
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


def verify(
    dataset: str | os.PathLike[str],
    configs: str | Sequence[str] | None = None,
    *,
    tokenizer: object = None,
    workers: int | None = None,
    engine: str = "local",
    ray_address: str | None = None,
    sample: int | None = None,
) -> dict[str, Any]:
    """Recount and re-solve every row, and check its other columns.

    Gives `ok`, the `faults` (each with `config`, `id` and `problem`), and for each of the
    `configs` how many rows are `solved`, have their `evidence_present`, or come from a source
    that gives `no_evidence` for them. Rows of a suite that is not installed are `not_solved`.
    With `sample`, only that many rows of each config are checked, and `sampled` is true.
    """
    if sample is not None and (type(sample) is not int or sample < 1):
        raise LongneedleError(f"--sample must be 1 or more rows, not {sample!r}.")
    with contextlib.closing(make_engine(engine, workers, ray_address)) as spread:
        check_all = _in_threads if workers is None and engine == "local" else spread.map
        return _verify(StoredDataset(dataset), configs, tokenizer, check_all, sample)


def _in_threads(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    with ThreadPoolExecutor(_THREADS) as pool:
        started = (pool.submit(function, item) for item in items)
        yield from in_order(started, lambda future: future.result(), 2 * _THREADS)


def _verify(
    stored: StoredDataset,
    configs: str | Sequence[str] | None,
    tokenizer: object,
    check_all: Mapper,
    sample: int | None,
) -> dict[str, Any]:
    faults: list[dict[str, str | None]] = []
    counts = {}
    cache, sampled = BuildCache(), False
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
        chosen: Collection[int] = range(entry.rows)
        if sample and sample < entry.rows:
            sampled, chosen = (
                True,
                set(Sampler(entry.content_hash).sample(range(entry.rows), sample)),
            )
        faults += [
            {"config": name, "id": row_id, "problem": problem}
            for row_id, problem in _config_faults(
                stored, checker, _plan_again(checker, cache), tally, check_all, chosen
            )
        ]
        counts[name] = dict(tally)
    return {"ok": not faults, "configs": counts, "faults": faults} | (
        {"sampled": True} if sampled else {}
    )


def _plan_again(checker: RowChecker, cache: BuildCache) -> Plan | None:
    """What makes the recipe's rows, where that takes no file and no download."""
    entry = checker.entry
    if not checker.suite or any(source.place != "built-in" for source in entry.sources.values()):
        return None
    try:
        return plan_again(checker.name, entry, {}, None, cache)
    except LongneedleError as error:
        log.warning(f"{checker.name} is not compared with its recipe. {error}")
        return None


def _made(plan: Plan, index: int) -> Record:
    with _MAKING:
        return plan.record(index, images=False)


def _check_batch(
    checker: RowChecker, plan: Plan | None, batch: list[tuple[int, Record]]
) -> list[tuple[str, str, str, list[str]]]:
    results = []
    for index, row in batch:
        digest, verdict, problems = checker(row)
        if plan and index < plan.entry.rows:
            made = _made(plan, index)
            if differing := [name for name, value in made.items() if row.get(name) != value]:
                problems.append(f"its {some(differing)} is not what its recipe makes")
        results.append((str(row.get("id")), digest, verdict, problems))
    return results


def _batches(rows: Iterator[tuple[int, Record]]) -> Iterator[list[tuple[int, Record]]]:
    """Short rows go together, since handing over work costs as much as checking one."""
    for first in rows:
        tokens = first[1].get("n_tokens")
        size = _TOKENS_A_BATCH // max(tokens, 2000) if isinstance(tokens, int) else 1
        yield [first, *islice(rows, 0 if "images" in first[1] else max(size - 1, 0))]


def _config_faults(
    stored: StoredDataset,
    checker: RowChecker,
    plan: Plan | None,
    tally: Counter[str],
    check_all: Mapper,
    chosen: Collection[int],
) -> Iterator[tuple[str | None, str]]:
    name, entry = checker.name, checker.entry
    for path in damaged_files(stored.files, entry):
        yield None, f"{path} is missing, or does not match its checksum"
    seen, total, whole = set(), hashlib.sha256(), len(chosen) == entry.rows
    rows = (pair for pair in enumerate(stored.records(name)) if whole or pair[0] in chosen)
    checked = check_all(partial(_check_batch, checker, plan), _batches(rows))
    with progress_bar(name, len(chosen)) as bar:
        try:
            for row_id, digest, verdict, problems in chain.from_iterable(checked):
                if row_id in seen:
                    problems.append("the id is repeated")
                seen.add(row_id)
                total.update(digest.encode())
                tally.update(["rows"] if problems else ["rows", verdict])
                if problems:
                    yield row_id, "; ".join(problems)
                bar.update()
        except LongneedleError as error:
            yield None, str(error)
    if tally["rows"] != len(chosen):
        yield None, f"it has {tally['rows']} rows, and the manifest says {len(chosen)}"
    elif whole and total.hexdigest() != entry.content_hash:
        yield None, "the rows do not match the manifest's content hash"
