"""Checks a built dataset: its files, every row's count, and every row's answer."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import Any

from longneedle import scoring
from longneedle.errors import LongneedleError, brief
from longneedle.progress import progress_bar
from longneedle.render.drawn_rows import drawing_problems
from longneedle.render.faces import versions
from longneedle.rows import Row, encoded_contents, row_digest, split_context
from longneedle.store.folder import damaged_files
from longneedle.store.manifest import Entry
from longneedle.store.reading import StoredDataset
from longneedle.suites import get_suite
from longneedle.suites.base import Suite, Unsolvable
from longneedle.text.budget import Padding, unplant
from longneedle.text.tokenizer import Tokenizer
from longneedle.text.tokenizer_loading import recorded_tokenizer

_THREADS = min(os.cpu_count() or 1, 4)  # Tokenizers release the GIL.


def verify(
    dataset: str | os.PathLike[str],
    configs: str | Sequence[str] | None = None,
    *,
    tokenizer: str | os.PathLike[str] | None = None,
) -> dict[str, Any]:
    """Recount and re-solve every row.

    Gives `ok`, the `faults` (each with `config`, `id` and `problem`), and for each of the
    `configs` how many rows are `solved`, have their `evidence_present`, or come from a source
    that gives `no_evidence` for them.
    """
    stored = StoredDataset(dataset)
    faults: list[dict[str, str | None]] = []
    counts = {}
    tokenizers: dict[object, Tokenizer] = {}
    for name, entry in stored.select(configs).items():
        if entry.tokenizer and entry.tokenizer not in tokenizers:
            given = os.fspath(tokenizer) if tokenizer else None
            tokenizers[entry.tokenizer] = recorded_tokenizer(entry.tokenizer, given)
        if entry.recipe.images:
            versions()  # Says at once if the renderer is not installed.
        checker = _Checker(get_suite(entry.recipe.suite), entry, tokenizers.get(entry.tokenizer))
        tally = Counter({"rows": 0, "solved": 0, "evidence_present": 0, "no_evidence": 0})
        faults += [
            {"config": name, "id": row_id, "problem": problem}
            for row_id, problem in _config_faults(stored, name, checker, tally)
        ]
        counts[name] = dict(tally)
    return {"ok": not faults, "configs": counts, "faults": faults}


@dataclass(frozen=True)
class _Checker:
    suite: Suite
    entry: Entry
    tokenizer: Tokenizer | None

    def __call__(self, row: Row) -> tuple[str, str, list[str]]:
        """The row's digest, its verdict, and what is wrong with it."""
        digest = ""
        problems: list[str] = []
        try:
            digest = row_digest(row, encoded_contents(row))
            problems += self._layout_problems(row)
            problems += self._length_problems(row)
            if self.entry.recipe.images and self.tokenizer:
                problems += drawing_problems(row, self.tokenizer)
            found = self.suite.solve(row, self.entry.clues)
            if found is not None and sorted(found) != sorted(row["answers"]):
                problems.append(f"the prompt gives {found}, but the answers are {row['answers']}")
            unsolved = "evidence_present" if row["needles"] else "no_evidence"
            return digest, unsolved if found is None else "solved", problems
        except Unsolvable as error:
            return digest, "", [*problems, str(error)]
        except (LookupError, TypeError, ValueError, AttributeError, re.error) as error:
            return digest, "", [*problems, f"the row or its manifest is malformed: {brief(error)}"]

    def _layout_problems(self, row: Row) -> Iterator[str]:
        for needle in row["needles"]:
            content = row["messages"][needle["message"]]["content"]
            if content[needle["start"] : needle["end"]] != needle["text"]:
                yield f"the needle {needle['text'][:60]!r} is not at its offsets"
                break
        if (
            row["metric"] not in scoring.__all__
            or type(json.loads(row["metric_kwargs"])) is not dict
        ):
            yield f"the metric {row['metric']!r} or its options are unknown"

    def _length_problems(self, row: Row) -> Iterator[str]:
        tokenizer, basis = self.tokenizer, self.entry.length_basis
        n_tokens = tokenizer.count_messages(row["messages"]) if tokenizer else None
        if n_tokens != row["n_tokens"]:
            yield f"n_tokens is {row['n_tokens']}, but a recount gives {n_tokens}"
        if not tokenizer or not basis or n_tokens is None or row["target_tokens"] is None:
            return
        if basis == "prompt_and_reply":
            spent: int | None = (
                n_tokens + tokenizer.count(row["answer_prefix"]) + row["max_new_tokens"]
            )
        elif basis == "prompt_and_answer":
            spent = n_tokens + tokenizer.count(row["answers"][0])
        elif basis == "haystack":
            before, context, _ = split_context(row)
            spans = [(n["start"] - len(before), n["end"] - len(before)) for n in row["needles"]]
            spent = tokenizer.count(unplant(context, spans, Padding(*self.entry.clues["padding"])))
        else:
            spent = self.suite.spent[basis](row, tokenizer, self.entry.clues)
        if spent is not None and not 0 <= row["target_tokens"] - spent <= self.entry.slack:
            yield f"it spends {spent} tokens of a budget of {row['target_tokens']}"


def _config_faults(
    stored: StoredDataset, name: str, checker: _Checker, tally: Counter[str]
) -> Iterator[tuple[str | None, str]]:
    entry = checker.entry
    for path in damaged_files(stored.files, entry):
        yield None, f"{path} is missing, or does not match its checksum"
    seen, total = set(), hashlib.sha256()
    rows = stored.rows(name)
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
