"""What `verify` checks of one row."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

from longneedle.authoring.checks import mismatches
from longneedle.authoring.length_bases import COMMON_BASES
from longneedle.authoring.reading import Unsolvable
from longneedle.authoring.suite import Suite
from longneedle.building.depth_checks import depth_problems
from longneedle.core.columns import Record
from longneedle.core.errors import brief
from longneedle.core.hashing import row_digest
from longneedle.core.rows import Row, RowId
from longneedle.render.drawn_rows import drawing_problems
from longneedle.scoring.metric import METRICS
from longneedle.store.manifest import Entry
from longneedle.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class RowChecker:
    """Checks a row against its own text and its manifest entry, with no help from the generator."""

    name: str
    entry: Entry
    suite: Suite | None  # None if it is not installed.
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
            verdict = self._verdict(row)
            problems += depth_problems(row, self.tokenizer, self.entry.slack)
            problems += self._gold_problems(row)
            if self.suite and self.suite.check:
                problems += self.suite.check(row, self.entry.recipe, self.entry.clues)
            return digest, verdict, problems
        except Unsolvable as error:
            return digest, "", [*problems, str(error)]
        except (LookupError, TypeError, ValueError, AttributeError, re.error) as error:
            return digest, "", [*problems, f"the row or its manifest is malformed: {brief(error)}"]

    def _verdict(self, row: Row) -> str:
        if not self.suite:
            return "not_solved"
        found = self.suite.solve(row, self.entry.clues) if self.suite.solve else None
        if found is None:
            return "evidence_present" if row.needles else "no_evidence"
        if sorted(found) != sorted(row.answers):
            raise Unsolvable(f"the prompt gives {found}, but the answers are {row.answers}")
        return "solved"

    def _layout_problems(self, row: Row) -> Iterator[str]:
        yield from mismatches(row, suite=self.entry.recipe.suite, config=self.name)
        if RowId.parse(row.id).config != self.name:
            yield f"its id does not start with {self.name}"
        roles, span = [message["role"] for message in row.messages], row.context_span
        if roles[-1:] != ["user"] or "system" in roles[1:]:
            yield "its last message must be the user's, and only its first the system's"
        if span and not 0 <= span.start <= span.end <= len(row.messages[span.message]["content"]):
            yield "its context_span is outside its message"
        for needle in row.needles:
            content = row.messages[needle.message]["content"]
            if (
                min(needle.message, needle.start) < 0
                or needle.end != needle.start + len(needle.text)
                or (content[needle.start : needle.end] != needle.text)
            ):
                yield f"the needle {needle.text[:60]!r} is not at its offsets"
                break
            if span and not span.start <= needle.start <= needle.end <= span.end:
                yield f"the needle {needle.text[:60]!r} is outside the context"
                break
        if row.needles and not row.targets:
            yield "none of its needles is a target"

    def _length_problems(self, row: Row) -> Iterator[str]:
        tokenizer = self.tokenizer
        n_tokens = tokenizer.count_messages(row.messages) if tokenizer else None
        if n_tokens != row.n_tokens:
            yield f"n_tokens is {row.n_tokens}, but a recount gives {n_tokens}"
        bases = [*COMMON_BASES, *(self.suite.length_bases if self.suite else ())]
        basis = {basis.name: basis for basis in bases}.get(self.entry.length_basis or "")
        if self.suite and self.entry.length_basis and not basis:
            yield f"its length basis {self.entry.length_basis!r} is unknown"
        if row.target_tokens is None:
            if row.depth is not None:
                yield "it has a depth, and no target_tokens"
        elif not self.entry.length_basis:
            yield "it has target_tokens, and its config has no budget"
        elif tokenizer and basis:
            recounted = msgspec.structs.replace(row, n_tokens=n_tokens)
            used = basis.measure(recounted, tokenizer, self.entry.clues)
            budget = row.target_tokens - self.entry.recipe.headroom
            if used is not None and not 0 <= budget - used <= self.entry.slack:
                yield f"it spends {used} tokens of a budget of {budget}"

    def _gold_problems(self, row: Row) -> Iterator[str]:
        if not (metric := METRICS.get(row.metric) if self.suite else METRICS.find(row.metric)):
            return
        gold, options = metric.gold_reply(row.answers), row.metric_options
        if metric.score(gold, row.answers, options) != 1 and not metric.cannot_be_met(row.answers):
            yield f"its gold reply {gold[:60]!r} does not score 1"
        if "completion" in row.extra:
            yield from mismatches(row, completion=[{"role": "assistant", "content": gold}])
        count = self.tokenizer.count if self.tokenizer else bool
        if (needed := count(gold)) > row.max_new_tokens and not any(
            count(answer) <= row.max_new_tokens and metric.score(answer, row.answers, options) == 1
            for answer in row.answers
        ):
            yield f"its gold reply has {needed:d} tokens; max_new_tokens is {row.max_new_tokens}"
