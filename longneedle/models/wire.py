"""OpenAI's format: a request as a body, and a completion, whole or streamed, as a reply."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec

from longneedle.models.base import Reply, Request
from longneedle.models.server_errors import Fault, classify

_CUT_OFF = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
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
    return "/chat/completions" if mode == "chat" else "/completions"


def wire_messages(request: Request) -> list[Mapping[str, Any]]:
    def part_of(part: Mapping[str, Any]) -> Mapping[str, Any]:
        if "image" not in part:
            return part
        kind = "png" if part["image"].startswith(b"\x89PNG") else "jpeg"
        url = f"data:image/{kind};base64,{base64.b64encode(part['image']).decode()}"
        return {"type": "image_url", "image_url": {"url": url}}

    return [
        m if isinstance(m["content"], str) else {**m, "content": list(map(part_of, m["content"]))}
        for m in request.messages
    ]


def body_of(request: Request, model: str, mode: str, extra: Mapping[str, Any]) -> dict[str, Any]:
    """A field of `extra` that is None is left out."""
    body: dict[str, Any] = {"model": model, "temperature": 0}
    if "max_completion_tokens" not in extra:
        body["max_tokens"] = request.max_new_tokens
    if mode != "chat":
        body["prompt"] = request.as_one_text("Completion mode") + request.answer_prefix
    else:
        body["messages"] = wire_messages(request)
        if request.prefill and request.answer_prefix:
            body["messages"].append({"role": "assistant", "content": request.answer_prefix})
            body |= {"continue_final_message": True, "add_generation_prompt": False}
    return {key: value for key, value in {**body, **extra}.items() if value is not None}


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


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Body(msgspec.Struct):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


@dataclass
class Completion:
    """Gathers a whole body, or each chunk of a stream."""

    text: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    finish_reason: str = ""
    usage: _Usage = field(default_factory=_Usage)
    fault: Fault | None = None

    def add(self, raw: Any) -> None:
        try:
            body = msgspec.convert(raw, _Body)
        except msgspec.ValidationError:
            body = _Body(error=raw or "not a completion")
        self.usage = body.usage or self.usage
        choice = body.choices[0] if body.choices else _Choice()
        if body.error or choice.error or (not body.choices and "message" in raw):
            self.fault = classify(None, {"error": choice.error} if choice.error else raw)
            return
        self.finish_reason = (choice.finish_reason or self.finish_reason).lower()
        message = choice.message or choice.delta or _Message(choice.text)
        thought = message.reasoning_content or message.reasoning
        self.reasoning += [thought] if isinstance(thought, str) else []
        if isinstance(message.content, list):
            self.text += [part.text for part in message.content]
            for part in message.content:
                inner = part.thinking
                self.reasoning += [inner] if isinstance(inner, str) else [p.text for p in inner]
        elif message.content is not None or message.refusal:
            self.text.append(message.content or message.refusal or "")

    def outcome(self, row_id: str, streamed: bool = False) -> Reply | Fault:
        reason, text = self.finish_reason, "".join(self.text)
        if self.fault:
            return self.fault
        if reason in _BROKEN or (streamed and not reason):
            return Fault("retry", f"the reply broke off (finish reason {reason or 'missing'})")
        counts = (self.usage.prompt_tokens, self.usage.completion_tokens)
        reasoning = "".join(self.reasoning)
        if reason.startswith(_FILTERED):
            return Reply(row_id, "", "filtered", f"finish reason {reason}", *counts, reasoning)
        if reason in _CUT_OFF:
            return Reply(row_id, text, "cut_off", "", *counts, reasoning)
        if not self.text and not reasoning and reason != "refusal" and not streamed:
            return Fault("retry", f"no content (finish reason {reason or 'missing'})")
        return Reply(row_id, text, "ok", "", *counts, reasoning)
