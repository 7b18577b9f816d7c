"""What a model's window allows: rows not worth sending, and prompts that a server cut short."""

from collections.abc import Iterable, Sequence
from itertools import groupby, takewhile

from longneedle.core.rows import BriefRow

# Another tokenizer counts each task's text a little differently.
_SAME_TASK_MARGIN, _OTHER_TASK_MARGIN = 1.02, 1.1
_TEMPLATE_TOKENS = 150
_LEAST_WINDOW, _LEAST_GROWTH = 500, 0.92


class Window:
    """The user's limit, and what the server's refusals show."""

    def __init__(self, tokens: int | None) -> None:
        self.given = tokens
        self.longest_answered = 0
        self._refused: dict[tuple[str, str], int] = {}

    def learn(self, row: BriefRow, needed: int | None, status: str) -> None:
        if needed and status == "too_long":
            task = (row.task, row.language)
            self._refused[task] = min(self._refused.get(task, needed), needed)
        elif needed and status in ("ok", "cut_off"):
            self.longest_answered = max(self.longest_answered, needed)

    def why_not(self, row: BriefRow, needed: int | None) -> str | None:
        """Why a row that needs this many tokens, with its reply, is not to be sent."""
        if not needed:
            return None
        if self.given and needed > self.given:
            return f"not sent: it needs {needed:,} tokens, and the window is {self.given:,}"
        for task, refused in self._refused.items():
            margin = _SAME_TASK_MARGIN if task == (row.task, row.language) else _OTHER_TASK_MARGIN
            if needed > margin * refused >= self.longest_answered:
                return f"not sent: the server refused a row of {refused:,} tokens"
        return None


def truncated_ids(counts: Iterable[tuple[BriefRow, int]]) -> set[str]:
    """Rows whose count on the server has stopped growing with ours."""

    def task(pair: tuple[BriefRow, int]) -> tuple[str, str, str]:
        return pair[0].suite, pair[0].task, pair[0].language

    found: set[str] = set()
    for _, pairs in groupby(sorted(counts, key=task), key=task):
        sizes = sorted((row.n_tokens or 0, seen, row.id) for row, seen in pairs)
        found |= _falling_behind(sizes) | _on_a_plateau(sizes)
    return found


def _falling_behind(sizes: Sequence[tuple[int, int, str]]) -> set[str]:
    """Shorter rows give the server's tokens for each of ours, whatever its template adds."""
    found, rate, known = set(), 0.0, 0
    for sent, seen, key in sizes:
        while sizes[known][0] < 0.75 * sent:
            rate = max(rate, (sizes[known][1] - _TEMPLATE_TOKENS) / sizes[known][0])
            known += 1
        if _LEAST_WINDOW <= seen < _LEAST_GROWTH * rate * sent:
            found.add(key)
    return found


def _on_a_plateau(sizes: Sequence[tuple[int, int, str]]) -> set[str]:
    """The longest rows differ in length, and yet all have the server's highest count."""
    highest = max(seen for _, seen, _ in sizes)
    level = list(takewhile(lambda size: size[1] == highest, reversed(sizes)))
    if highest < _LEAST_WINDOW or not level:
        return set()
    shortest, spread = level[-1][0], level[0][0] - level[-1][0]
    if spread > 0.03 * shortest:
        return {key for sent, _, key in level if sent > min(highest, 1.03 * shortest)}
    many = len(level) >= 8 and spread >= 2 and shortest > highest
    return {key for *_, key in level} if many else set()
