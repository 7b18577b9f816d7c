"""Asks an OpenAI-compatible endpoint, with bounded retries."""

import asyncio
import contextlib
import os
import random
import time
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import msgspec

from longneedle.core.errors import LongneedleError, require
from longneedle.core.rows import Row
from longneedle.evaluation.requests import (
    Reply,
    RequestSettings,
    reply_from_completion,
    reply_from_error,
)
from longneedle.sources.records import parse_json

_FIRST_WAIT, _LONGEST_WAIT, _LONGEST_RETRY_AFTER = 0.5, 30, 3600
_FATAL = {
    401: "Check --api-key or OPENAI_API_KEY.",
    403: "Check the key's access to this model.",
    404: "Check --model, and --api-url, which usually ends in /v1.",
}


def _retry_after(headers: Any) -> float | None:
    value = headers.get("retry-after", "")
    with contextlib.suppress(ValueError):
        return max(0.0, min(float(value), _LONGEST_RETRY_AFTER))
    with contextlib.suppress(ValueError):
        seconds = parsedate_to_datetime(value).timestamp() - time.time()
        return max(0.0, min(seconds, _LONGEST_RETRY_AFTER))
    return None


class Endpoint:
    def __init__(
        self, url: str, key: str | None, request: RequestSettings, timeout: float, retries: int
    ) -> None:
        try:
            parts = urlsplit(url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable:
            raise LongneedleError("--api-url must be an address like http://localhost:8000/v1.")
        self._openai = require("openai", "run")
        self._key = (key or os.environ.get("OPENAI_API_KEY") or "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise LongneedleError("The API key holds characters that no key has. Copy it again.")
        self._request, self._timeout, self._retries = request, timeout, retries
        self._host, self._reached = parts.netloc.rpartition("@")[2], False
        self.client = self._openai.AsyncOpenAI(
            base_url=url, api_key=self._key or "none", timeout=timeout, max_retries=0
        )

    async def ask(self, row: Row) -> Reply:
        body = self._request.body(row)
        for attempt in range(self._retries + 1):
            backoff = min(_FIRST_WAIT * 2**attempt, _LONGEST_WAIT) * random.uniform(0.75, 1)
            reply, wait = await self._try(row.id, body, backoff)
            if wait is None or attempt == self._retries:
                break
            await asyncio.sleep(wait)
        if not self._reached:
            raise LongneedleError(
                f"Cannot connect to {self._host}. Check --api-url and the server."
            )
        return reply

    def _scrubbed(self, text: str) -> str:
        """A server can echo the key in an error, and errors are stored."""
        return text.replace(self._key, "[key]") if self._key else text

    async def _try(self, row_id: str, body: Any, backoff: float) -> tuple[Reply, float | None]:
        """A reply, and how long to wait before another try, if one could help."""
        try:
            # The client's timeout is for each read, which a trickling server never trips.
            sent = self.client.post(self._request.path, body=body, cast_to=str)
            text = await asyncio.wait_for(sent, self._timeout)
        except (asyncio.TimeoutError, self._openai.APITimeoutError):
            self._reached = True
            return Reply(row_id, "", "failed", f"no answer in {self._timeout:g} s"), backoff
        except self._openai.APIConnectionError:
            return Reply(row_id, "", "failed", "the connection failed"), backoff
        except self._openai.APIStatusError as error:
            self._reached, status = True, error.status_code
            reply = reply_from_error(row_id, status, self._scrubbed(error.response.text))
            if status in _FATAL:
                raise LongneedleError(
                    f"{self._host} answered {reply.detail} {_FATAL[status]}"
                ) from None
            if reply.status == "too_long" or (status < 500 and status not in (408, 409, 429)):
                return reply, None
            return reply, _retry_after(error.response.headers) or backoff
        self._reached = True
        try:
            reply = reply_from_completion(row_id, parse_json(text, Any, "the answer"))
        except LongneedleError:
            reply = Reply(row_id, "", "failed", f"not JSON: {text[:200]!r}")
        reply = msgspec.structs.replace(reply, detail=self._scrubbed(reply.detail))
        return reply, None if reply.is_answer else backoff
