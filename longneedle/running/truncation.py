"""Finding the prompts that a server cut short without saying so.

A low token count is only a hint, since tokenizers differ and some servers leave cached tokens out.
A row is marked on evidence: it overran the window that the server states, or its count does not
rise when words are put before it. A stated window is no evidence that a prompt was read whole,
since the server's cache may be smaller.
"""

import secrets
from dataclasses import dataclass
from functools import cached_property

import msgspec

from longneedle.core.errors import LongneedleError
from longneedle.core.rows import BriefRow
from longneedle.models.backend import Backend
from longneedle.models.base import Reply, Request

_SMALLEST_WINDOW = 500  # No server cuts a prompt of fewer tokens.
_SAMPLE_PIECES = 6
_TOKENS_PER_PIECE = 40
_CALIBRATION_ROOM = 16  # Some servers refuse a smaller reply budget.
_ADDED_WORDS = " and so on" * 4

# An estimate from a short sample is within about this share of the true count, and one from a
# whole row of the same task is within the second share.
_SAMPLE_ERROR = 0.1
_WHOLE_ROW_ERROR = 0.03
_GROSS_ERROR = 0.4  # No sample is so far off, so a count this much too low is of a cut prompt.
_TEMPLATE_DIFFERENCE = 32  # A server's template may have this many tokens fewer than ours.
_WIDEST_TOKENIZER_RATIO = 4  # No tokenizer needs so many times the tokens of another.
_NEARLY_THE_SAME_LENGTH = 1.02


@dataclass
class _TaskEvidence:
    """What is known of one task in one language. Lengths are in characters."""

    tokens_per_character: float  # As the server counts.
    longest_whole: int = 0
    shortest_cut: int | None = None


class TruncationCheck:
    """Checks each reply of one model. It may send a few requests of its own."""

    def __init__(self, model: Backend) -> None:
        self._model = model
        self._tasks: dict[tuple[str, str], _TaskEvidence] = {}
        self._error: LongneedleError | None = None

    def checked(self, row: BriefRow, request: Request, ours: int | None, reply: Reply) -> Reply:
        """The reply, marked if its prompt was cut. `ours` is our own count of that prompt."""
        if reply.status not in ("ok", "cut_off"):
            return reply
        used = (reply.prompt_tokens or ours or 0) + (reply.completion_tokens or 0)
        if self._window and used > self._window:
            evidence = f"the row overran a window of {self._window:,} tokens"
            return _marked(reply, evidence, self._window)
        length = len(request.text)
        size = ours or request.rough_tokens
        if not reply.prompt_tokens or request.has_images or size < _SMALLEST_WINDOW:
            return reply
        key = (row.task, row.language)
        if key not in self._tasks:
            self._tasks[key] = _TaskEvidence(self._calibrate(request, size))
        task = self._tasks[key]
        if not self._is_suspect(task, request, size, reply.prompt_tokens):
            return reply
        if task.shortest_cut and length >= task.shortest_cut:
            return self._marked_for_count(task, request, size, reply)
        return self._tested(task, request, size, reply)

    @cached_property
    def _window(self) -> int | None:
        """It is first read after a reply, when the server has loaded the model."""
        return self._model.served_window()

    @cached_property
    def _template_tokens(self) -> int:
        """The server's count of a prompt with next to no text."""
        return self._count_of_text("") or 0

    def _calibrate(self, request: Request, size: int) -> float:
        """The server's tokens for each character. It is 0 if the count ignores the prompt."""
        text = request.text
        sample = _sample_of(text, piece_length=_TOKENS_PER_PIECE * len(text) // size)
        template_tokens = self._template_tokens
        count = self._count_of_text(sample)
        if count is None:
            return size / len(text)
        tokens_per_character = (count - template_tokens) / len(sample)
        if _WIDEST_TOKENIZER_RATIO * tokens_per_character * len(text) < size:
            return 0
        return tokens_per_character

    def _count_of_text(self, text: str) -> int | None:
        messages = [{"role": "user", "content": f"{_new_mark()}\n{text}"}]
        [reply] = self._ask([Request("calibration", messages, _CALIBRATION_ROOM)])
        return reply.prompt_tokens or None

    def _ask(self, requests: list[Request]) -> list[Reply]:
        """An error that is raised here would lose the run's own replies that are in flight."""
        if self._error is None:
            try:
                return list(self._model.replies(iter(requests)))
            except LongneedleError as error:
                self._error = error
        return [Reply(request.id, "", "failed", str(self._error)) for request in requests]

    def _is_suspect(self, task: _TaskEvidence, request: Request, size: int, count: int) -> bool:
        length = len(request.text)
        if not task.tokens_per_character or length <= _NEARLY_THE_SAME_LENGTH * task.longest_whole:
            return False
        expected = task.tokens_per_character * length
        # Ollama drops a chat's first turns, which may be too few tokens to show in the count.
        if len(request.messages) > 2 and self._may_overrun_window(task, request):
            return True
        if task.longest_whole:
            return count < (1 - _WHOLE_ROW_ERROR) * expected
        return count < max((1 - _SAMPLE_ERROR) * expected, size - _TEMPLATE_DIFFERENCE)

    def _may_overrun_window(self, task: _TaskEvidence, request: Request) -> bool:
        most = (1 + 2 * _SAMPLE_ERROR) * task.tokens_per_character * len(request.text)
        return self._window is not None and most + self._template_tokens >= self._window

    def _marked_for_count(
        self, task: _TaskEvidence, request: Request, size: int, reply: Reply
    ) -> Reply:
        evidence = f"{reply.prompt_tokens:,} tokens were read of about {size:,}"
        window = self._window if self._may_overrun_window(task, request) else None
        return _marked(reply, evidence, window)

    def _tested(self, task: _TaskEvidence, request: Request, size: int, reply: Reply) -> Reply:
        """Send the row twice more. Each copy begins with a new mark, so that no cache is hit."""
        copies = [
            _with_opening(request, "shorter", _new_mark()),
            _with_opening(request, "longer", _new_mark() + _ADDED_WORDS),
        ]
        replies = {copy.id: copy for copy in self._ask(copies)}
        length = len(request.text)
        if any(copy.status == "too_long" and not copy.reply_cut for copy in replies.values()):
            task.longest_whole = length  # A server that refuses long prompts does not cut them.
            return reply
        for copy in replies.values():
            if copy.status == "failed":
                detail = f"the check that its prompt was read whole failed: {copy.detail}"
                return Reply(reply.id, "", "failed", detail, prompt_tokens=reply.prompt_tokens)
        shorter = replies["shorter"].prompt_tokens
        longer = replies["longer"].prompt_tokens
        if not shorter or not longer:
            return reply
        least = (1 - _GROSS_ERROR) * task.tokens_per_character * length
        if longer <= shorter or shorter < least:
            task.shortest_cut = length
            return self._marked_for_count(task, request, size, reply)
        task.longest_whole = length
        task.tokens_per_character = max(shorter - self._template_tokens, 1) / length
        return reply


def _marked(reply: Reply, evidence: str, window: int | None) -> Reply:
    return msgspec.structs.replace(reply, prompt_cut=True, detail=evidence, window=window)


def _new_mark() -> str:
    """Nine digits that no earlier prompt began with."""
    return str(10**8 + secrets.randbelow(9 * 10**8))


def _sample_of(text: str, piece_length: int) -> str:
    """Pieces from all over the text, since its parts may be tokenized unevenly."""
    step = len(text) // _SAMPLE_PIECES
    starts = [piece * step + step // 2 for piece in range(_SAMPLE_PIECES)]
    return "".join(text[start : start + piece_length] for start in starts)


def _with_opening(request: Request, name: str, opening: str) -> Request:
    """The opening goes after any system message, which a server keeps when it drops turns."""
    messages = list(request.messages)
    roles = [message["role"] for message in messages]
    first = next((index for index, role in enumerate(roles) if role != "system"), 0)
    messages[first] = {**messages[first], "content": f"{opening}\n{messages[first]['content']}"}
    return msgspec.structs.replace(request, id=name, messages=messages)
