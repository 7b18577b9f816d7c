"""The contract: a model takes requests, gives replies, and has an identity."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

import msgspec

from longneedle.core.errors import LongneedleError
from longneedle.core.rows import Status

_CHARACTERS_PER_TOKEN = 4
_TAG_OR_CUE = re.compile(r"</?\w+>|\b\w+[:：]\s*$")  # Such as </document> or "Answer:".


class Request(msgspec.Struct, frozen=True):
    """One row, as a model is asked it.

    Attributes:
        id: The row's id, which the reply must repeat.
        messages: The prompt. Each message has a `role` and a `content`. The content is a text or,
            for a row with pages, a list of parts: `{"type": "text", "text": ...}` and
            `{"type": "image", "image": bytes}`.
        max_new_tokens: The room for the reply.
        answer_prefix: The words that the benchmark expects the answer to begin with.
        prefill: Whether `answer_prefix` is to open the model's turn.
        context: The prompt's text up to the end of its long context. For a chat, it is every turn
            but the last.
        question: The rest of the prompt.
        context_id: A name that is equal for two requests with the same context and pages.
        turns: If the context is a conversation, its turns: each has a `role` and a `content`, and
            a `date` where the conversation has dates.
        follows: The id of a request in flight that begins alike. A server reads the shared text
            only once if this one is sent after that one's reply.
    """

    id: str
    messages: Sequence[Mapping[str, Any]]
    max_new_tokens: int
    answer_prefix: str = ""
    prefill: bool = False
    context: str = ""
    question: str = ""
    context_id: str = ""
    turns: Sequence[Mapping[str, str]] = ()
    follows: str = ""

    @property
    def has_images(self) -> bool:
        """Whether the messages hold page images."""
        return any(not isinstance(message["content"], str) for message in self.messages)

    @property
    def pages(self) -> list[bytes]:
        """The page images, in order."""
        return [part["image"] for part in self._parts() if "image" in part]

    @property
    def text(self) -> str:
        """All the messages' text, without their roles."""
        return "\n".join(part["text"] for part in self._parts() if "text" in part)

    @property
    def rough_tokens(self) -> int:
        """The text's length in tokens, as a guess for a row that has no count."""
        return len(self.text) // _CHARACTERS_PER_TOKEN

    def _parts(self) -> Iterator[Mapping[str, Any]]:
        for message in self.messages:
            yield from parts_of(message)

    def check_question_is_apart(self, who: str) -> None:
        """Refuse a row whose `context` holds its question, for a system that must not see that.

        Args:
            who: That system, as the subject of an error message.

        Raises:
            LongneedleError: If no question follows the context.
        """
        if not re.search(r"\w", _TAG_OR_CUE.sub("", self.question)):
            raise LongneedleError(
                f"{who} takes in a context before its question, and no question follows that of "
                f"{self.id}. Build rows whose prompt asks after the context."
            )

    def as_one_text(self, who: str) -> str:
        """Give the prompt as a base model takes it, without the `answer_prefix`.

        Args:
            who: What needs the text, as the subject of an error message.

        Raises:
            LongneedleError: If the prompt has images, or is a chat of many turns.
        """
        if self.has_images:
            raise cannot_carry_images(who)
        roles = [message["role"] for message in self.messages]
        if roles not in (["user"], ["system", "user"]):
            raise LongneedleError(
                f"{who} cannot carry the many turns of {self.id}. Use `run` with a chat model, "
                "or export to inspect or openai-batch."
            )
        return "\n\n".join(message["content"] for message in self.messages)


def parts_of(message: Mapping[str, Any]) -> Sequence[Mapping[str, Any]]:
    """A message's content as a list of parts, even if it is one text."""
    content = message["content"]
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return content


def checked_stop_strings(stop: str | Sequence[str]) -> list[str]:
    texts = [stop] if isinstance(stop, str) else list(stop)
    if not all(text and isinstance(text, str) for text in texts):
        raise LongneedleError(f"`stop=` takes texts that are not empty, not {stop!r}.")
    return texts


def cannot_carry_images(who: str) -> LongneedleError:
    return LongneedleError(f"{who} cannot carry images. Add `text_only=True` to send the text.")


class Reply(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a model gave for one request.

    Attributes:
        id: The request's id.
        prediction: The reply's text.
        status: How the request ended. docs/reference/models.md lists the statuses.
        detail: Why there is no answer, in words for people.
        prompt_tokens: The prompt's length, as the model's side counted it.
        cached_tokens: How many of those it had read before, and did not read again.
        completion_tokens: The reply's length, as the model's side counted it.
        reasoning: The model's reasoning, where it came apart from the reply.
        seconds: How long the request took.
        sent: False if the row was never sent, since it was known not to fit.
        window: The limit in tokens that the row was over, if the model's side names it.
        prompt_cut: Whether the server read only a part of the prompt. The row is unanswered.
        reply_cut: Whether the context window ended the reply. Its status is then `too_long`.
        rejected: Whether the server refused the request, for a cause that its words do not tell.
        timed_out: Whether the request failed by taking too long, or by losing its connection.
        model: The model that the server says gave the reply.
        advice: For a row that a known limit or setting leaves unanswered, what the user can do.
    """

    id: str
    prediction: str
    status: Status = "ok"
    detail: str = ""
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    reasoning: str = ""
    seconds: float | None = None
    sent: bool = True
    window: int | None = None
    timed_out: bool = False
    advice: str = ""
    prompt_cut: bool = False
    cached_tokens: int | None = None
    reply_cut: bool = False
    rejected: bool = False
    model: str = ""

    @property
    def is_final(self) -> bool:
        """Whether asking again would be pointless."""
        if self.prompt_cut or self.advice:
            return False
        return self.status in ("ok", "cut_off", "filtered")

    @property
    def is_over_window(self) -> bool:
        """Whether the row was refused for its length, or cut short."""
        return self.status == "too_long" or self.prompt_cut


def final_ids(replies: Mapping[str, Reply]) -> set[str]:
    return {reply.id for reply in replies.values() if reply.is_final}


def missing_reply(row_id: str) -> Reply:
    return Reply(row_id, "", "missing")


@runtime_checkable
class Model(Protocol):
    """The least that `run` needs of a model. Extend `Backend` to declare what it can do, too."""

    @property
    def identity(self) -> Mapping[str, Any]:
        """Its name under `model`, and all else that changes its replies, as plain JSON values."""

    def replies(self, requests: Iterator[Request]) -> Iterator[Reply]:
        """Yield one reply for each request, in any order.

        Take a request only when ready to work on it, since a probe chooses each from the replies
        so far.
        """


class ModelDown(LongneedleError):
    """Requests keep failing, so the run stopped. The replies so far are kept."""
