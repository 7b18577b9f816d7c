"""What a server's error means for the run. The patterns are the words that real servers use."""

import contextlib
import json
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any, Literal, NamedTuple

from longneedle.models.base import Reply

Kind = Literal[
    "retry",  # The request may work next time.
    "wait",  # The account has met a rate limit.
    "crowded",  # The requests in flight share a cache, and have filled it.
    "adapt",  # A request field must be dropped or renamed.
    "fatal",  # No row will work.
    "wrong_key",  # Nor will any with this key.
    "over_rate",  # This request alone is over the account's rate, so its row fails.
    "too_many_images",  # The row fails too.
    "rejected",  # So does this one, whose cause is not known.
    "too_long",  # This and the next two end one row, with that status.
    "cut_off",
    "filtered",
]


class Fault(NamedTuple):
    """A server's error, and what to do about it."""

    kind: Kind
    detail: str
    advice: str = ""  # What the user can do.
    field: str = ""  # For `adapt`, the request field that was refused.
    seconds: float | None = None  # How long the server asked us to wait.
    window: int | None = None  # The limit that a refusal for length names.
    most_images: int | None = None  # The limit that a refusal for images names.
    timed_out: bool = False

    def shortened(self) -> "Fault":
        """Secrets must be hidden before this, since half of one would not be found."""
        return self._replace(detail=self.detail[:_LONGEST_DETAIL])

    def as_reply(self, row_id: str) -> Reply:
        return Reply(
            id=row_id,
            prediction="",
            status=self.kind if self.kind in ("too_long", "cut_off", "filtered") else "failed",
            detail=self.detail,
            window=self.window,
            timed_out=self.timed_out,
            advice=self.advice,
            rejected=self.kind == "rejected",
        )


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


# These words count under any status but a rate limit's, since some servers send them as a 500.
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
# A refusal names both the limit and the request's size. Each pattern captures the limit.
_STATED_WINDOW = _any(
    r'"n_ctx\\?": ?(\d+)',
    r"\d > ([\d,]+)",
    r"(?:context|model|prompt|sequence|allowed) (?:length|size|limit|window)"
    r"(?: is| of)?(?: only)?[ (:]+([\d,]+)(?![\d,]| \+)",
    r"(?:max_model_len|tokens allowed)\W{1,5}([\d,]+)",
    r"(?:must be <=|must have less than|limit is) ([\d,]+)",
)
_ROOM_TOO_LARGE = _any(
    r"max(imum)?[a-z_ ']*tokens.{0,80}(completion|output) tokens",
    r"max_[a-z_]*tokens\W* must be (at most|less than|<=)",
)
_ROOM_USED_UP = _any(r"could not finish the message because max_tokens")
_CACHE_FULL = _any(r"context size has been exceeded")
_TOO_LARGE = _any(r"request too large")
_STATED_RATE = _any(r"\blimit:? (\d{1,12})")
_MOST_IMAGES = _any(r"at most (\d{1,9}) image")
_KEY = _any(
    r"api[ _-]?key.{0,20}(not valid|invalid|expired|missing)",
    r"(invalid|incorrect).{0,12}api[ _-]?key",
)
_CREDIT = _any(
    r"insufficient[_ ](quota|credit|balance|funds)|credit balance|billing_(hard_limit|not_active)",
    r"out of credits?|more credits|(spend|spending|usage) limits?|quota is used up",
    r"per[ -]?day|daily (limit|quota)|\b[TR]PD\b|monthly (limit|quota)",
)
_QUOTA = _any(r"exceeded your current quota")
_BY_THE_MINUTE = _any(r"per[ _-]?min|retry ?(in|delay)")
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
_SECONDS_PER_UNIT = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_STATUS_IN_BODY = re.compile(r'"(?:code|status(?:_code)?)": "?([45]\d\d)\b')
_ADVICE_FOR_STATUS = {
    402: "Add credit, and run the same command again.",
    403: "Check the key's access to this model.",
    404: "Check the model's name, and `api_url=`, which usually ends in /v1.",
    405: "Check `api_url=`, which usually ends in /v1.",
}
_ADAPTABLE_FIELDS = ("max_tokens", "temperature", "stream_options")
_PAYLOAD_TOO_LARGE = 413
_RATE_LIMITED = 429
_PASSING_CLIENT_ERRORS = (408, 409, 429, 499)
TIMEOUT_STATUSES = (408, 499, 502, 504, 524)
_LONGEST_DETAIL = 400


def classify(status: int | None, body: Any, headers: Mapping[str, str] | None = None) -> Fault:
    """`status` is None for an error inside a 200 answer or a stream, which may carry its own."""
    text = body if isinstance(body, str) else json.dumps(body, ensure_ascii=False)
    status = status or _status_in(text)
    detail = " ".join(f"{status or ''} {text}".split())
    seconds = _asked_wait(text, headers or {})
    out_of_quota = _QUOTA.search(text) and not _BY_THE_MINUTE.search(text)
    if _CREDIT.search(text) or out_of_quota:
        return Fault("fatal", detail, "Add credit or quota, and run the same command again.")
    if _TOO_LARGE.search(text) and (status == _RATE_LIMITED or _BY_THE_MINUTE.search(text)):
        return _over_the_rate(text, detail)
    if status == _RATE_LIMITED:
        return Fault("wait", detail, seconds=seconds)
    if _CACHE_FULL.search(text):
        return Fault("crowded", detail)
    most_images = _MOST_IMAGES.search(text)
    if most_images:
        return _too_many_images(int(most_images[1]), detail)
    if _OVER_THE_WINDOW.search(text) or status == _PAYLOAD_TOO_LARGE:
        return Fault("too_long", detail, window=stated_window(text))
    if _ALTERNATION.search(text):
        return Fault("fatal", detail, "Add `join_user_turns=True`.")
    if status is None or (400 <= status < 500 and status not in _PASSING_CLIENT_ERRORS):
        return _classify_refusal(status, text, detail)
    return Fault("retry", detail, seconds=seconds, timed_out=status in TIMEOUT_STATUSES)


def _classify_refusal(status: int | None, text: str, detail: str) -> Fault:
    """For an error that may be the request's own fault."""
    if _KEY.search(text) or status == 401:
        return Fault("wrong_key", detail)
    if _FILTER.search(text) and status != 404:
        return Fault("filtered", detail)
    if status in _ADVICE_FOR_STATUS:
        return Fault("fatal", detail, _ADVICE_FOR_STATUS[status])
    if _PREFILL.search(text):
        advice = "This server cannot open the model's turn. Drop `prefill=True`."
        return Fault("fatal", detail, advice)
    named_fields = [field for field in _ADAPTABLE_FIELDS if field in text]
    if _UNSUPPORTED.search(text) and named_fields:
        return Fault("adapt", detail, field=named_fields[0])
    if _ROOM_USED_UP.search(text):
        return Fault("cut_off", detail)
    if _ROOM_TOO_LARGE.search(text):
        return Fault("fatal", detail, "Lower `max_new_tokens=`.")
    if _PERHAPS_OVER_THE_WINDOW.search(text):
        return Fault("too_long", detail, window=stated_window(text))
    if status is None:
        return Fault("retry", detail)
    return Fault("rejected", detail)


def _over_the_rate(text: str, detail: str) -> Fault:
    limit = "limit on tokens a minute"
    stated = _STATED_RATE.search(text)
    if stated:
        limit = f"limit of {int(stated[1]):,} tokens a minute"
    advice = (
        f"Some rows are each over the account's {limit}, which is not the model's window. Raise "
        "that limit, or skip those rows with `window=`."
    )
    return Fault("over_rate", detail, advice)


def _too_many_images(most: int, detail: str) -> Fault:
    if most == 0:
        return Fault("fatal", detail, "This server takes no images. Add `text_only=True`.")
    advice = (
        f"Some rows have more pages than the {most} that the server takes in one request. Raise "
        "that limit, which vLLM calls --limit-mm-per-prompt."
    )
    return Fault("too_many_images", detail, advice, most_images=most)


def _status_in(text: str) -> int | None:
    match = _STATUS_IN_BODY.search(text)
    if match is None:
        return None
    return int(match[1])


def stated_window(text: str) -> int | None:
    """The limit in tokens that a refusal for length names, if it names one."""
    match = _STATED_WINDOW.search(text)
    if match is None:
        return None
    digits = next(filter(None, match.groups())).replace(",", "")
    if not 0 < len(digits) < 10:
        return None
    return int(digits)


def _asked_wait(text: str, headers: Mapping[str, str]) -> float | None:
    """The seconds that a server asks us to wait, in a header or in its message."""
    retry_after = headers.get("retry-after", "")
    with contextlib.suppress(ValueError):
        return max(0.0, float(headers.get("retry-after-ms", "")) / 1000)
    with contextlib.suppress(ValueError):
        return max(0.0, float(retry_after))
    with contextlib.suppress(ValueError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    match = _WAIT.search(text)
    if match is None:
        return None
    amounts = re.findall(r"(\d+(?:\.\d+)?) ?(ms|h|m|s)", match[1].lower())
    return sum(float(number) * _SECONDS_PER_UNIT[unit] for number, unit in amounts)
