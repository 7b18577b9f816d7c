"""A row as a request to an OpenAI-compatible API, and the API's answer as a reply."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import msgspec

from longneedle.core.errors import LongneedleError
from longneedle.core.rows import BriefRow, Row, Status
from longneedle.render.drawn_rows import PageText, pages_of


class Reply(msgspec.Struct, frozen=True, omit_defaults=True):
    id: str
    prediction: str
    status: Status = "ok"
    detail: str = ""
    prompt_tokens: int | None = None  # As the server counted them.

    @property
    def is_answer(self) -> bool:
        return self.status in ("ok", "cut_off")


class RequestSettings(msgspec.Struct, frozen=True):
    """All that, besides the row, decides what a model is asked."""

    model: str
    mode: Literal["chat", "completion"] = "chat"
    text_only: bool = False
    max_new_tokens: int | None = None
    extra: dict[str, Any] = {}

    @property
    def path(self) -> str:
        return "/chat/completions" if self.mode == "chat" else "/completions"

    @property
    def unsent_columns(self) -> list[str]:
        return ["images"] if self.text_only else []

    def reply_room(self, row: BriefRow) -> int:
        return self.max_new_tokens or row.max_new_tokens

    def sends_images(self, row: Row) -> bool:
        return bool(row.extra.get("images")) and not self.text_only

    def body(self, row: Row) -> dict[str, Any]:
        body: dict[str, Any] = {"model": self.model, "temperature": 0}
        if "max_completion_tokens" not in self.extra:
            body["max_tokens"] = self.reply_room(row)
        if self.mode == "chat":
            body["messages"] = self.messages(row)
        else:
            body["prompt"] = self.single_prompt(row, "Completion mode") + row.answer_prefix
        return {key: value for key, value in (body | self.extra).items() if value is not None}

    def messages(self, row: Row) -> Sequence[Mapping[str, Any]]:
        if not self.sends_images(row):
            return row.messages
        text = row.columns(PageText)
        content: list[dict[str, Any]] = [
            {"type": "text", "text": text.preamble},
            *({"type": "image_url", "image_url": {"url": data_url(i)}} for i in pages_of(row)),
            {"type": "text", "text": text.question},
        ]
        system = [m for m in row.messages if m["role"] == "system" and row.context_span]
        return [*system, {"role": "user", "content": [p for p in content if p.get("text") != ""]}]

    def single_prompt(self, row: Row, who: str) -> str:
        """The row as one text. A chat of many turns is never flattened."""
        if self.sends_images(row):
            raise LongneedleError(f"{who} cannot carry images. Add --text-only to send the text.")
        if [message["role"] for message in row.messages] not in (["user"], ["system", "user"]):
            raise LongneedleError(
                f"{who} cannot carry the many turns of {row.config}. Use `run` in chat mode, "
                "or export to inspect or openai-batch."
            )
        return "\n\n".join(message["content"] for message in row.messages)


def data_url(image: bytes) -> str:
    kind = "png" if image.startswith(b"\x89PNG") else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


class _Text(msgspec.Struct):
    text: str = ""


class _Message(msgspec.Struct):
    content: str | list[_Text] | None = None


class _Choice(msgspec.Struct):
    message: _Message | None = None
    text: str | None = None
    finish_reason: str | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice]
    usage: _Usage | None = None


def reply_from_completion(row_id: str, body: Any) -> Reply:
    try:
        completion = msgspec.convert(body, _Completion)
        choice = completion.choices[0]
    except (msgspec.ValidationError, IndexError):
        return Reply(row_id, "", "failed", f"not a completion: {str(body)[:200]}")
    text = choice.message.content if choice.message else choice.text
    if isinstance(text, list):
        text = "".join(part.text for part in text)
    tokens = completion.usage.prompt_tokens if completion.usage else None
    if choice.finish_reason == "length":
        return Reply(row_id, text or "", "cut_off", "", tokens)
    if text is None:
        return Reply(row_id, "", "failed", f"no content (finish reason {choice.finish_reason})")
    return Reply(row_id, text, "ok", "", tokens)


_LENGTH_REFUSALS = (
    "context length",
    "context_length",
    "context size",
    "context window",
    "too long",
    "too many tokens",
    "maximum number of tokens",
    "max_model_len",
    "maximum model length",
)


def reply_from_error(row_id: str, status: int | None, message: str) -> Reply:
    about_length = status != 429 and any(words in message.lower() for words in _LENGTH_REFUSALS)
    detail = " ".join(f"{status or ''} {message}".split())[:300]
    return Reply(row_id, "", "too_long" if about_length or status == 413 else "failed", detail)
