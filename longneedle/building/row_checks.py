"""What `verify` checks of one row."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

from longneedle.authoring.length_bases import COMMON_BASES
from longneedle.authoring.reading import Unsolvable
from longneedle.authoring.suite import Suite
from longneedle.core.columns import Record
from longneedle.core.errors import brief
from longneedle.core.hashing import row_digest
from longneedle.core.rows import Row
from longneedle.render.drawn_rows import drawing_problems
from longneedle.scoring.metric import METRICS
from longneedle.store.manifest import Entry
from longneedle.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class RowChecker:
    suite: Suite | None  # None if it is not installed.
    entry: Entry
    tokenizer: Tokenizer | None

    def __call__(self, record: Record) -> tuple[str, str, list[str]]:
        """The row's digest, its verdict, and what is wrong with it."""
        digest = ""
        problems: list[str] = []
        try:
            digest, row = row_digest(record), Row.from_record(record)
            problems += self._layout_problems(row)
            problems += self._length_problems(row)
            if self.entry.recipe.images and self.tokenizer:
                problems += drawing_problems(record, self.tokenizer)
            if not self.suite:
                return digest, "not_solved", problems
            found = self.suite.solve(row, self.entry.clues) if self.suite.solve else None
            if found is not None and sorted(found) != sorted(row.answers):
                problems.append(f"the prompt gives {found}, but the answers are {row.answers}")
            unsolved = "evidence_present" if row.needles else "no_evidence"
            return digest, unsolved if found is None else "solved", problems
        except Unsolvable as error:
            return digest, "", [*problems, str(error)]
        except (LookupError, TypeError, ValueError, AttributeError, re.error) as error:
            return digest, "", [*problems, f"the row or its manifest is malformed: {brief(error)}"]

    def _layout_problems(self, row: Row) -> Iterator[str]:
        for needle in row.needles:
            if row.messages[needle.message]["content"][needle.start : needle.end] != needle.text:
                yield f"the needle {needle.text[:60]!r} is not at its offsets"
                break
        if self.suite:
            METRICS.get(row.metric).check_options(row.metric_options)

    def _length_problems(self, row: Row) -> Iterator[str]:
        tokenizer = self.tokenizer
        n_tokens = tokenizer.count_messages(row.messages) if tokenizer else None
        if n_tokens != row.n_tokens:
            yield f"n_tokens is {row.n_tokens}, but a recount gives {n_tokens}"
        bases = [*COMMON_BASES, *(self.suite.length_bases if self.suite else ())]
        basis = {basis.name: basis for basis in bases}.get(self.entry.length_basis or "")
        if self.suite and self.entry.length_basis and not basis:
            yield f"its length basis {self.entry.length_basis!r} is unknown"
        if not tokenizer or not basis or row.target_tokens is None:
            return
        recounted = msgspec.structs.replace(row, n_tokens=n_tokens)
        used = basis.measure(recounted, tokenizer, self.entry.clues)
        if used is not None and not 0 <= row.target_tokens - used <= self.entry.slack:
            yield f"it spends {used} tokens of a budget of {row.target_tokens}"
