"""What a server's error means for the run. The patterns are the words that real servers use."""

import contextlib
import json
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any, Literal, NamedTuple

from longneedle.models.base import Reply

# retry: it may work next time. wait: a rate limit. adapt: drop or rename a field. fatal: no row
# will work. The rest end one row, with that status.
Kind = Literal["retry", "wait", "adapt", "fatal", "too_long", "filtered", "failed"]


class Fault(NamedTuple):
    kind: Kind
    detail: str
    advice: str = ""  # For `adapt`, the field.
    seconds: float | None = None  # How long the server asked us to wait.

    def as_reply(self, row_id: str) -> Reply:
        status = self.kind if self.kind in ("too_long", "filtered") else "failed"
        return Reply(row_id, "", status, self.detail)


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


# Believed under any status but a rate limit's, since some servers send them as a 500.
_OVER_THE_WINDOW = _any(
    r"maximum (context|model|prompt|sequence) (length|limit)",
    r"context_length_exceeded|exceed_context_size|max_model_len",
    r"(longer|greater|larger) than the (model's |max(imum)? )?context",
    r"exceeds? (the )?(available |model's |maximum )*context",
    r"(prompt|input) (is )?too long",
    r"`inputs`.{0,40}must (be <=|have less than)",
    r"max_tokens must be at least 1, got (0|-)",
    r"input (token count|length|tokens).{0,40}exceeds?",
)
_PERHAPS_OVER_THE_WINDOW = _any(
    r"context[ _-]?(length|size|window|limit)",
    r"too many (input )?tokens|token limit|maximum number of tokens|reduce the length",
    r"(content|prompt)\W+string too long",
    r"(request|payload|entity|input).{0,20}too large|while limit is",
)
_ROOM_TOO_LARGE = _any(r"max(imum)?[a-z_ ']*tokens.{0,80}(completion|output) tokens")
_OVER_THE_RATE_ALONE = _any(r"request too large")  # It would not fit in any minute.
_KEY = _any(
    r"api[ _-]?key.{0,20}(not valid|invalid|expired|missing)",
    r"(invalid|incorrect).{0,12}api[ _-]?key",
)
_CREDIT = _any(
    r"insufficient[_ ](quota|credit|balance|funds)|credit balance|billing_(hard_limit|not_active)",
    r"out of credits?|more credits|(spend|spending|usage) limits?|quota is used up",
    r"per[ -]?day|daily (limit|quota)|\b[TR]PD\b|monthly (limit|quota)",
)
_QUOTA, _BY_THE_MINUTE = (
    _any(r"exceeded your current quota"),
    _any(r"per[ _-]?min|retry ?(in|delay)"),
)
_FILTER = _any(
    r"moderation|flagged|content[_ ](filter|policy|management)|invalid_prompt|usage polic",
    r"prohibited[_ ]content|data_inspection_failed|content exists risk|guardrail",
)
_ALTERNATION = _any(r"roles must alternate")
_UNSUPPORTED = _any(
    r"unsupported|not support|deprecated|unrecognized|unknown (name|field|param)|not permitted",
    r"only the default|only 1 is allowed|must be strictly positive",
)
_PREFILL = _any(r"continue_final_message|add_generation_prompt|prefill")
_WAIT = re.compile(
    r"(?:try again in|retry (?:in|after)|retryDelay\W+) ?((?:[\d.]+ ?(?:ms|h|m|s)[a-z]* ?)+)", re.I
)
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_ADVICE = {
    401: "Check --api-key or OPENAI_API_KEY.",
    402: "Add credit, and run the same command again.",
    403: "Check the key's access to this model.",
    404: "Check --model, and --api-url, which usually ends in /v1.",
    405: "Check --api-url, which usually ends in /v1.",
}
_ADAPTABLE = ("max_tokens", "temperature", "stream_options")


def classify(status: int | None, body: Any, headers: Mapping[str, str] | None = None) -> Fault:
    """`status` is None for an error inside a 200 answer or a stream, which may carry its own."""
    text = body if isinstance(body, str) else json.dumps(body, ensure_ascii=False)
    if status is None and (code := re.search(r'"(?:code|status(?:_code)?)": "?([45]\d\d)\b', text)):
        status = int(code[1])
    detail, seconds = (
        " ".join(f"{status or ''} {text}".split())[:400],
        _asked_wait(text, headers or {}),
    )
    refused = status is None or (400 <= status < 500 and status not in (408, 409, 429, 499))
    if _CREDIT.search(text) or (_QUOTA.search(text) and not _BY_THE_MINUTE.search(text)):
        return Fault("fatal", detail, "Add credit or quota, and run the same command again.")
    if status == 429:
        return Fault(
            "too_long" if _OVER_THE_RATE_ALONE.search(text) else "wait", detail, "", seconds
        )
    if _OVER_THE_WINDOW.search(text) or status == 413:
        return Fault("too_long", detail)
    if _ALTERNATION.search(text):
        return Fault("fatal", detail, "Add --join-user-turns.")
    if not refused:
        return Fault("retry", detail, "", seconds)
    if _KEY.search(text):
        return Fault("fatal", detail, _ADVICE[401])
    if _FILTER.search(text) and status not in (401, 404):
        return Fault("filtered", detail)
    if status in _ADVICE:
        return Fault("fatal", detail, _ADVICE[status])
    if _PREFILL.search(text):
        return Fault("fatal", detail, "This server cannot open the model's turn. Drop --prefill.")
    if _UNSUPPORTED.search(text) and (field := next((f for f in _ADAPTABLE if f in text), None)):
        return Fault("adapt", detail, field)
    if _ROOM_TOO_LARGE.search(text):
        return Fault("fatal", detail, "Lower --max-new-tokens.")
    if _PERHAPS_OVER_THE_WINDOW.search(text):
        return Fault("too_long", detail)
    return Fault("retry" if status is None else "failed", detail)


def _asked_wait(text: str, headers: Mapping[str, str]) -> float | None:
    with contextlib.suppress(ValueError):
        return max(0.0, float(headers.get("retry-after-ms", "")) / 1000)
    with contextlib.suppress(ValueError):
        return max(0.0, float(headers.get("retry-after", "")))
    with contextlib.suppress(ValueError):
        return max(
            0.0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time()
        )
    if found := _WAIT.search(text):
        pieces = re.findall(r"(\d+(?:\.\d+)?) ?(ms|h|m|s)", found[1].lower())
        return sum(float(number) * _UNITS[unit] for number, unit in pieces)
    return None
