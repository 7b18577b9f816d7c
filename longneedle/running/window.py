"""Which rows are not worth sending, since they cannot fit the model's window."""

from longneedle.core.rows import BriefRow
from longneedle.models.base import Reply

# The server's tokenizer counts each task's text a little differently from ours, so a row is held
# back only if it is longer than a refused one by this factor.
_SAME_TASK_MARGIN = 1.02
_OTHER_TASK_MARGIN = 1.1


class Window:
    """The user's limit, and what the server's refusals and cuts show."""

    def __init__(self, tokens: int | None) -> None:
        self.given = tokens
        self._longest_answered = 0
        self._shortest_refused: dict[tuple[str, str], int] = {}  # By task and language.

    def learn(self, row: BriefRow, needed: int | None, reply: Reply) -> None:
        """Take note of what became of a row that `needed` so many tokens with its reply."""
        # Neither of the last two shows that a row which needs more would be refused.
        if not needed or reply.reply_cut or reply.rejected:
            return
        if reply.is_over_window:
            task = (row.task, row.language)
            self._shortest_refused[task] = min(self._shortest_refused.get(task, needed), needed)
        elif reply.status in ("ok", "cut_off"):
            self._longest_answered = max(self._longest_answered, needed)

    def why_not_to_send(self, row: BriefRow, needed: int | None) -> str | None:
        if not needed:
            return None
        if self.given and needed > self.given:
            return f"not sent: it needs {needed:,} tokens, and the window is {self.given:,}"
        for task, refused in self._shortest_refused.items():
            margin = _SAME_TASK_MARGIN if task == (row.task, row.language) else _OTHER_TASK_MARGIN
            # A refusal tells nothing of the window if a clearly longer row was answered.
            if self._longest_answered <= margin * refused < needed:
                return f"not sent: the server could not take a row of {refused:,} tokens"
        return None
