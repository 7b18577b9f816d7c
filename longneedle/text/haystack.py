"""An endless text, tokenised once, from which rows take slices whose counts are known."""

import sys
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass

from longneedle.core.errors import LongneedleError
from longneedle.core.sampler import Sampler
from longneedle.text.anchors import NOWHERE
from longneedle.text.prompt import Counted, Part
from longneedle.text.sentences import SPACES, sentence_ends
from longneedle.text.tokenizer import Tokenizer

_BLOCK = 120  # Characters between marks: shorter blocks index slower and join faster.
_ANCHOR_REACH = 400
_LOOKAHEAD = 2000
_MOST_CHARACTERS_A_TOKEN = 200
_MOST_CHARACTERS_REMEMBERED = 8_000_000
# A drawn start lies within this many characters, so that a huge source is not indexed whole.
_START_RANGE_OF_FILES = 16_000_000
_START_RANGE_OF_PROSE = 100_000


@dataclass(frozen=True)
class _Cycle:
    documents: Sequence[str]

    def __call__(self, number: int) -> str:
        return self.documents[number % len(self.documents)]


class Haystack:
    """Documents end to end. The text and its index grow on demand, the same in any order."""

    def __init__(
        self,
        tokenizer: Tokenizer,
        documents: Sequence[str] | Callable[[int], str],
        separator: str = "\n\n",
        find_ends: Callable[[str], list[int]] = sentence_ends,
        version: int = 2,
    ) -> None:
        # Anchors move the marks, and so the cuts. Version 1 keeps to those that it knew.
        self._anchored = version >= 2 or tokenizer.anchored_in_version_1
        self.tokenizer = tokenizer
        self.text = ""
        # The characters after which a finite source starts again.
        self.period: int | None = None
        if not callable(documents):
            self.period = sum(map(len, documents)) + len(separator) * len(documents)
            documents = _Cycle(documents)
        # The same, but also for documents that are fetched one by one, once all have been read.
        self.size = self.period
        self._document, self._documents_taken = documents, 0
        self._separator, self._find_ends = separator, find_ends
        self._ends = array("q", [0])
        # Marks cover all the text, and locate depths. Their counts are exact where marks are
        # anchors and close elsewhere; the anchors' own counts are always exact.
        self._marks, self._mark_tokens = array("q", [0]), array("q", [0])
        self._anchors, self._anchor_tokens = array("q", [0]), array("q", [0])
        # A finite source comes round again, and its documents and blocks are not read twice.
        self._document_ends: dict[int, list[int]] = {}
        self._block_tokens: dict[tuple[int, int], int] = {}
        self._end_tokens: dict[int, int] = {}

    @property
    def _count(self) -> Callable[[str], int]:
        return self.tokenizer.count_after_anchor if self._anchored else self.tokenizer.count

    def _read_past(self, position: int) -> None:
        if len(self.text) > position:
            return
        pieces, size = [self.text], len(self.text)
        goal = position + len(self.text) // 8
        while size <= goal:
            document = self._document(self._documents_taken)
            self._documents_taken += 1
            ends = self._document_ends.get(size % self.period) if self.period else None
            if ends is None:
                ends = self._find_ends(document)
                if self.period and self.period < _MOST_CHARACTERS_REMEMBERED:
                    self._document_ends[size] = ends
            self._ends.extend([size + end for end in ends])
            pieces += [document, self._separator]
            size += len(document) + len(self._separator)
            if isinstance(self._document, Sized) and self._documents_taken == len(self._document):
                self.size = size
        self.text = "".join(pieces)

    def _index_past(self, position: int) -> None:
        marks, mark_tokens = self._marks, self._mark_tokens
        if marks[-1] > position:
            return
        self._read_past(position + _LOOKAHEAD)
        text, count = self.text, self._count
        find_anchor = (self.tokenizer.anchors if self._anchored else NOWHERE).search
        anchors, anchor_tokens = self._anchors, self._anchor_tokens
        known, period = self._block_tokens, self.period or sys.maxsize
        while (last := marks[-1]) <= position:
            anchor = find_anchor(text, last + _BLOCK, last + _ANCHOR_REACH)
            if anchor:
                mark = anchor.start()
            else:
                mark = max(text.rfind(" ", last, last + _ANCHOR_REACH), last + _BLOCK)
            block = (last % period, mark - last)
            tokens = known.get(block) or count(text[last:mark])
            if period < _MOST_CHARACTERS_REMEMBERED:
                known[block] = tokens
            marks.append(mark)
            mark_tokens.append(mark_tokens[-1] + tokens)
            if anchor:
                exact = tokens if anchors[-1] == last else count(text[anchors[-1] : mark])
                anchors.append(mark)
                anchor_tokens.append(anchor_tokens[-1] + exact)

    def tokens_before(self, position: int) -> int:
        self._index_past(position)
        block = bisect_right(self._marks, position) - 1
        rest = self.text[self._marks[block] : position]
        return self._mark_tokens[block] + (self._count(rest) if rest else 0)

    def position_after(self, tokens: float) -> int:
        """About where the text has reached `tokens`."""
        marks, mark_tokens = self._marks, self._mark_tokens
        while (missing := tokens - mark_tokens[-1]) >= 0:
            if marks[-1] > _MOST_CHARACTERS_A_TOKEN * (mark_tokens[-1] + 1000):
                raise LongneedleError(
                    "The tokenizer finds almost no tokens in the haystack. "
                    "Give a haystack in a script that the tokenizer knows."
                )
            self._index_past(marks[-1] + int(missing) * 2 + _BLOCK)
        block = max(bisect_right(mark_tokens, tokens) - 1, 0)
        within = (tokens - mark_tokens[block]) / (mark_tokens[block + 1] - mark_tokens[block] or 1)
        return max(marks[block] + int(within * (marks[block + 1] - marks[block])), 0)

    @property
    def start_range(self) -> int:
        return min(self.period, _START_RANGE_OF_FILES) if self.period else _START_RANGE_OF_PROSE

    def draw_start(self, sampler: Sampler) -> int:
        """The first character of a random sentence."""
        position = sampler.below(self.start_range)
        self._read_past(position + _LOOKAHEAD)
        start = self._ends[bisect_right(self._ends, position) - 1]
        while self.text[start] in SPACES:
            start += 1
            self._read_past(start)
        return start

    def nearest_end(self, tokens: float, start: int, stop: int) -> tuple[int, int]:
        """A slice's start or sentence end that is nearest to `tokens`, and its own tokens."""
        self._read_past(stop)
        ends = self._ends
        first, last = bisect_right(ends, start) - 1, bisect_right(ends, stop) - 1

        def tokens_at(index: int) -> int:
            end = max(ends[index], start)
            if end not in self._end_tokens:
                self._end_tokens[end] = self.tokens_before(end)
            return self._end_tokens[end]

        index = min(max(bisect_right(ends, self.position_after(tokens)) - 1, first), last)
        while index > first and tokens_at(index) > tokens:
            index -= 1
        while index < last and tokens_at(index + 1) - tokens < tokens - tokens_at(index):
            index += 1
        return max(ends[index], start), tokens_at(index)

    def slice(self, start: int, stop: int) -> list[Part]:
        """The text from `start` to `stop`, counted but for a short head and tail."""
        self._index_past(stop)
        first, last = bisect_right(self._anchors, start), bisect_left(self._anchors, stop) - 1
        if first >= last:
            return [self.text[start:stop]]
        head, tail = self._anchors[first], self._anchors[last]
        tokens = self._anchor_tokens[last] - self._anchor_tokens[first]
        return [self.text[start:head], Counted(self.text[head:tail], tokens), self.text[tail:stop]]
