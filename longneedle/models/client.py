"""OpenAI's client, set up so that no secret goes to another host or into its log."""

import contextlib
import logging
import os
from collections.abc import Iterator
from typing import Any

from longneedle.core.errors import require
from longneedle.models.background import start
from longneedle.models.endpoint import Endpoint
from longneedle.models.redaction import Redactor

CONNECT_SECONDS = 5
# The client's HTTP library, which differs between its versions, logs each URL with its query.
_HTTP_LOGGERS = ("httpx", "httpx2")


@contextlib.contextmanager
def open_client(endpoint: Endpoint, timeout: float, redactor: Redactor) -> Iterator[Any]:
    openai = require("openai", "run")
    headers = {}
    if not endpoint.takes_openai_variables:
        headers = dict.fromkeys(_headers_from_environment(), openai.Omit())
    client = openai.AsyncOpenAI(
        base_url=endpoint.base_url,
        api_key="none",  # Without one, the client would read OPENAI_API_KEY itself.
        default_headers=headers | {"Authorization": endpoint.authorization()},
        default_query=endpoint.query,
        timeout=openai.Timeout(timeout, connect=CONNECT_SECONDS),
        max_retries=0,
    )

    def redact(record: logging.LogRecord) -> bool:
        record.msg = redactor.in_message(record.getMessage())
        record.args = ()
        return True

    with contextlib.ExitStack() as stack:
        stack.callback(lambda: start(client.close()))
        for logger in map(logging.getLogger, _HTTP_LOGGERS):
            logger.addFilter(redact)
            stack.callback(logger.removeFilter, redact)
        yield client


def _headers_from_environment() -> list[str]:
    """The client fills these from its own variables, whatever the host."""
    lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
    custom = [line.partition(":")[0].strip() for line in lines if ":" in line]
    others = [name for name in custom if name.lower() != "authorization"]
    return ["OpenAI-Organization", "OpenAI-Project", *others]
