"""The contract: a model takes requests, gives replies, and has an identity."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

import msgspec

from longneedle.core.errors import LongneedleError
from longneedle.core.rows import Status


class Request(msgspec.Struct, frozen=True):
    id: str
    # Each has a `role`, and as its `content` a text, or a list of parts for a drawn row:
    # `{"type": "text", "text": ...}` and `{"type": "image", "image": bytes}`.
    messages: Sequence[Mapping[str, Any]]
    max_new_tokens: int
    answer_prefix: str = ""
    prefill: bool = False  # Whether `answer_prefix` is to open the model's turn.

    @property
    def has_images(self) -> bool:
        return any(not isinstance(message["content"], str) for message in self.messages)

    def as_one_text(self, who: str) -> str:
        """For a base model, less the `answer_prefix`. A chat of many turns is never flattened."""
        if self.has_images:
            raise LongneedleError(f"{who} cannot carry images. Add --text-only to send the text.")
        if [message["role"] for message in self.messages] not in (["user"], ["system", "user"]):
            raise LongneedleError(
                f"{who} cannot carry the many turns of {self.id}. Use `run` with a chat model, "
                "or export to inspect or openai-batch."
            )
        return "\n\n".join(message["content"] for message in self.messages)


class Reply(msgspec.Struct, frozen=True, omit_defaults=True):
    id: str
    prediction: str
    status: Status = "ok"
    detail: str = ""  # What the server said, if it gave no answer.
    prompt_tokens: int | None = None  # As the model's side counted them.
    completion_tokens: int | None = None
    reasoning: str = ""
    seconds: float | None = None

    @property
    def is_final(self) -> bool:
        """Whether asking again would be pointless."""
        return self.status in ("ok", "cut_off", "filtered")


@runtime_checkable
class Model(Protocol):
    @property
    def identity(self) -> Mapping[str, Any]:
        """Its name under `model`, and all else that changes its replies, as plain JSON values."""

    def replies(self, requests: Iterator[Request]) -> Iterator[Reply]:
        """One for each request, in any order. Take a request only when ready to work on it."""


class ModelDown(LongneedleError):
    """Requests keep failing, so the run stopped. The replies so far are kept."""
