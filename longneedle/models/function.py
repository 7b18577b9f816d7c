"""A plain Python function as a model."""

import inspect
import io
import time
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any

from longneedle.core.arguments import check_count, check_optional_count
from longneedle.core.errors import LongneedleError, require
from longneedle.models.backend import Backend, Capabilities
from longneedle.models.background import concurrently, start
from longneedle.models.base import Reply, Request
from longneedle.models.callables import identity_of, is_async, parameters_of

# A function that names one of these fields of a request is given it as a keyword.
_ALWAYS_GIVEN = ("max_new_tokens", "answer_prefix")
# Release 0.2 did not give these, so a function that has its own value for one keeps it.
_GIVEN_IF_UNSET = ("id", "context", "question")


class Function(Backend):
    """A function from `messages` to the reply's text, as a model. It may be async.

    The function is also given a request's `max_new_tokens`, `answer_prefix`, `id`, `context` and
    `question`, if it names them. Page images come as PIL images.

    Args:
        function: What to call.
        name: What results and run folders call it. A run goes on in a folder of the same name, so
            give another when the function changes. Without one, that takes `same_model=True`.
        batch_size: If given, each argument is a list of up to that many, and so is the result.
        concurrency: How many calls of an async function are in flight at a time.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        name: str | None = None,
        *,
        batch_size: int | None = None,
        concurrency: int = 8,
    ) -> None:
        check_optional_count("batch_size", batch_size)
        check_count("concurrency", concurrency)
        self._function = function
        self._identity = identity_of(function, name, backend="function")
        self._batch_size = batch_size
        self._concurrency = concurrency
        self._is_async = is_async(function)
        self._keywords = _request_fields_named_by(function)

    @property
    def identity(self) -> Mapping[str, Any]:
        return self._identity

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(adds_tokens=False)

    def replies(self, requests: Iterator[Request]) -> Iterator[Reply]:
        size = self._batch_size or 1
        if self._is_async:
            yield from concurrently(self._ask_async, requests, self._concurrency, size)
            return
        while batch := list(islice(requests, size)):
            yield from self._ask(batch)

    def _ask(self, batch: list[Request]) -> list[Reply]:
        began = time.monotonic()
        result = self._call(batch)
        if inspect.iscoroutine(result):  # A lambda around an async function gives one.
            result = start(result).result()
        return self._as_replies(batch, result, began)

    async def _ask_async(self, batch: list[Request]) -> list[Reply]:
        began = time.monotonic()
        result = await self._call(batch)
        return self._as_replies(batch, result, began)

    def _call(self, batch: list[Request]) -> Any:
        chats = [_messages_of(request) for request in batch]
        keywords = {name: [getattr(request, name) for request in batch] for name in self._keywords}
        if self._batch_size:
            return self._function(chats, **keywords)
        return self._function(chats[0], **{name: values[0] for name, values in keywords.items()})

    def _as_replies(self, batch: list[Request], result: Any, began: float) -> list[Reply]:
        texts = result if self._batch_size else [result]
        if not isinstance(texts, list | tuple) or len(texts) != len(batch):
            raise LongneedleError(f"{self.name} must give a list with a text for each chat.")
        seconds = round((time.monotonic() - began) / len(batch), 3)
        replies = []
        for request, text in zip(batch, texts, strict=True):
            if not isinstance(text, str):
                kind = type(text).__name__
                raise LongneedleError(f"{self.name} gave a {kind}. It must give the reply's text.")
            replies.append(Reply(request.id, text, seconds=seconds))
        return replies


def _request_fields_named_by(function: Callable[..., Any]) -> list[str]:
    names = []
    # The first parameter takes the messages, whatever its name.
    for parameter in parameters_of(function)[1:]:
        is_unset = any(parameter.default is blank for blank in (parameter.empty, None, ""))
        if parameter.name in _ALWAYS_GIVEN or (parameter.name in _GIVEN_IF_UNSET and is_unset):
            names.append(parameter.name)
    return names


def _messages_of(request: Request) -> list[dict[str, Any]]:
    messages = [dict(message) for message in request.messages]
    for message in messages:
        if not isinstance(message["content"], str):
            message["content"] = [_with_image_opened(part) for part in message["content"]]
    if request.prefill and request.answer_prefix:
        messages.append({"role": "assistant", "content": request.answer_prefix})
    return messages


def _with_image_opened(part: dict[str, Any]) -> dict[str, Any]:
    if "image" not in part:
        return part
    image = require("PIL.Image", "render").open(io.BytesIO(part["image"]))
    return part | {"image": image}
