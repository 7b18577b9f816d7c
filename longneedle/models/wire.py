"""OpenAI's format: a request as a body, and a completion, whole or streamed, as a reply."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec

from longneedle.models.base import Reply, Request
from longneedle.models.endings import EMPTY_REPLY, ended_by_window, is_empty, with_parser_advice
from longneedle.models.server_errors import Fault, classify

MODES = ("chat", "completion")
# Servers give these as a completion's finish reason.
_CUT_OFF = ("length", "max_tokens")
_WINDOW_FULL = ("model_length", "model_context_window_exceeded")
_FILTERED = (
    "content_filter",
    "safety",
    "recitation",
    "prohibited_content",
    "blocklist",
    "spii",
    "sensitive",
)
_BROKEN = ("error", "abort", "insufficient_system_resource", "network_error", "other")


def path_of(mode: str) -> str:
    if mode == "chat":
        return "/chat/completions"
    return "/completions"


def wire_messages(request: Request) -> list[Mapping[str, Any]]:
    """The request's messages, with each image as a data URL."""
    messages = []
    for message in request.messages:
        if not isinstance(message["content"], str):
            parts = [_wire_part(part) for part in message["content"]]
            message = {**message, "content": parts}
        messages.append(message)
    return messages


def _wire_part(part: Mapping[str, Any]) -> Mapping[str, Any]:
    if "image" not in part:
        return part
    kind = "png" if part["image"].startswith(b"\x89PNG") else "jpeg"
    data = base64.b64encode(part["image"]).decode()
    return {"type": "image_url", "image_url": {"url": f"data:image/{kind};base64,{data}"}}


def body_of(request: Request, model: str, mode: str, extra: Mapping[str, Any]) -> dict[str, Any]:
    """The JSON body of a request. A field of `extra` that is None is left out."""
    body: dict[str, Any] = {"model": model, "temperature": 0}
    if "max_completion_tokens" not in extra:
        body["max_tokens"] = request.max_new_tokens
    if mode == "chat":
        body |= _chat_fields(request)
    else:
        body["prompt"] = request.as_one_text("Completion mode") + request.answer_prefix
    body |= extra
    return {field: value for field, value in body.items() if value is not None}


def _chat_fields(request: Request) -> dict[str, Any]:
    messages = wire_messages(request)
    if not (request.prefill and request.answer_prefix):
        return {"messages": messages}
    messages.append({"role": "assistant", "content": request.answer_prefix})
    return {"messages": messages, "continue_final_message": True, "add_generation_prompt": False}


class _Part(msgspec.Struct):
    text: str = ""
    thinking: "str | list[_Part]" = ""


class _Message(msgspec.Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: str | None = None


class _Choice(msgspec.Struct):
    message: _Message | None = None
    delta: _Message | None = None
    text: str | None = None
    finish_reason: str | None = None
    error: Any = None


class _PromptDetails(msgspec.Struct):
    cached_tokens: int | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _PromptDetails | None = None

    @property
    def written_tokens(self) -> int | None:
        """Some servers count hidden reasoning in the total alone, though it uses up the budget."""
        if not (self.prompt_tokens and self.total_tokens):
            return self.completion_tokens
        return max(self.completion_tokens or 0, self.total_tokens - self.prompt_tokens)

    @property
    def cached_tokens(self) -> int | None:
        if self.prompt_tokens_details is None:
            return None
        return self.prompt_tokens_details.cached_tokens


class _Body(msgspec.Struct):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None
    model: Any = None


@dataclass
class Completion:
    """Gathers a whole body, or each chunk of a stream."""

    text: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    finish_reason: str = ""
    model: str = ""
    usage: _Usage = field(default_factory=_Usage)
    fault: Fault | None = None

    def add(self, raw: Any) -> None:
        """Take in a whole body, or the next chunk."""
        try:
            body = msgspec.convert(raw, _Body)
        except msgspec.ValidationError:
            body = _Body(error=raw or "not a completion")
        self.usage = body.usage or self.usage
        self.model = str(body.model or self.model)
        choice = body.choices[0] if body.choices else _Choice()
        if choice.error:
            self.fault = classify(None, {"error": choice.error})
        elif body.error or (not body.choices and "message" in raw):
            self.fault = classify(None, raw)
        else:
            self.finish_reason = (choice.finish_reason or self.finish_reason).lower()
            self._add_message(choice.message or choice.delta or _Message(choice.text))

    def _add_message(self, message: _Message) -> None:
        reasoning = message.reasoning_content or message.reasoning
        if isinstance(reasoning, str):
            self.reasoning.append(reasoning)
        if isinstance(message.content, list):
            for part in message.content:
                self._add_part(part)
        elif message.content is not None or message.refusal:
            self.text.append(message.content or message.refusal or "")

    def _add_part(self, part: _Part) -> None:
        self.text.append(part.text)
        if isinstance(part.thinking, str):
            self.reasoning.append(part.thinking)
        else:
            self.reasoning += [inner.text for inner in part.thinking]

    def outcome(self, row_id: str, streamed: bool = False) -> Reply | Fault:
        """The reply that all the chunks so far make, or what is wrong with them."""
        if self.fault:
            return self.fault
        reason = self.finish_reason
        if reason in _BROKEN or (streamed and not reason):
            return Fault("retry", f"the reply broke off (finish reason {reason or 'missing'})")
        reply = Reply(
            id=row_id,
            prediction="".join(self.text),
            prompt_tokens=self.usage.prompt_tokens,
            cached_tokens=self.usage.cached_tokens,
            completion_tokens=self.usage.written_tokens,
            reasoning="".join(self.reasoning),
            model=self.model,
        )
        if reason.startswith(_FILTERED):
            detail = f"finish reason {reason}"
            return msgspec.structs.replace(reply, prediction="", status="filtered", detail=detail)
        if reason in _CUT_OFF:
            return msgspec.structs.replace(reply, status="cut_off")
        if reason in _WINDOW_FULL:
            return ended_by_window(reply, window=None)
        if reason == "refusal" and is_empty(reply):
            return msgspec.structs.replace(reply, status="filtered", detail="finish reason refusal")
        if is_empty(reply):
            return Fault("retry", f"{EMPTY_REPLY} (finish reason {reason or 'missing'})")
        return with_parser_advice(reply)
