"""A system that takes in a context before it sees a question, as a model."""

import inspect
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from longneedle.core.errors import LongneedleError
from longneedle.models.backend import Backend, Capabilities
from longneedle.models.background import start
from longneedle.models.base import Reply, Request
from longneedle.models.callables import identity_of, parameters_of

# An `answer` that names one of these fields of a request is given it as a keyword.
_GIVEN_IF_NAMED = ("max_new_tokens", "answer_prefix", "id")


class Reader(Backend):
    """A system that reads first and is asked afterwards: cache compression, retrieval or memory.

    A run asks the rows of one context one after another, so only one state is held at a time.
    Both functions may be async.

    Args:
        read: From a context to any state. It is called once for each context, and sees no
            question. A context is a text or, for a conversation, the list of its turns. A turn is
            a dict of its `role` and `content`, and of its `date` where the conversation has dates.
        answer: From that state and a question to the reply's text. It must leave the state as it
            was. It is also given `max_new_tokens`, `answer_prefix` and `id`, if it names them.
        name: What results and run folders call it, as for `Function`.
    """

    def __init__(
        self, read: Callable[[Any], Any], answer: Callable[..., Any], name: str | None = None
    ) -> None:
        if not (callable(read) and callable(answer)):
            raise LongneedleError("A Reader takes two functions: `read` and `answer`.")
        self._read = read
        self._answer = answer
        self._identity = identity_of(read, name, backend="reader")
        named = [parameter.name for parameter in parameters_of(answer)[2:]]
        self._keywords = [field for field in _GIVEN_IF_NAMED if field in named]

    @property
    def identity(self) -> Mapping[str, Any]:
        return self._identity

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(takes_images=False, adds_tokens=False)

    def check(self, request: Request) -> None:
        super().check(request)
        request.check_question_is_apart("A Reader")

    def replies(self, requests: Iterator[Request]) -> Iterator[Reply]:
        context_id = None
        state = None
        for request in requests:
            began = time.monotonic()
            if not request.context_id or request.context_id != context_id:
                state = None  # Two states may not fit in memory together.
                state = _result_of(self._read(_context_of(request)))
                context_id = request.context_id
            text = self._answered(state, request)
            yield Reply(request.id, text, seconds=round(time.monotonic() - began, 3))

    def _answered(self, state: Any, request: Request) -> str:
        keywords = {field: getattr(request, field) for field in self._keywords}
        text = _result_of(self._answer(state, request.question, **keywords))
        if not isinstance(text, str):
            kind = type(text).__name__
            raise LongneedleError(
                f"The `answer` of {self.name} gave a {kind}. It must give the reply's text."
            )
        return text


def _context_of(request: Request) -> str | list[dict[str, str]]:
    if request.turns:
        return [dict(turn) for turn in request.turns]
    return request.context


def _result_of(call: Any) -> Any:
    if inspect.iscoroutine(call):
        return start(call).result()
    return call
