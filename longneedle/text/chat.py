"""A model's chat template, rendered in Jinja's sandbox as `transformers` renders it."""

import json
import re
from collections.abc import Collection, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any, NoReturn

from longneedle.core.errors import LongneedleError, brief
from longneedle.core.rows import Message

# Some templates print today's date, which would change the count from day to day.
FIXED_DATE = datetime(2025, 1, 1)
_GENERATION_TAG = re.compile(r"(\{%-?\s*)(end)?generation(\s*-?%\})")


class ChatTemplate:
    def __init__(self, source: str, special_tokens: dict[str, str]) -> None:
        self.source = source
        self.special_tokens = special_tokens

    def render(self, messages: list[Message]) -> str:
        """The prompt as the model sees it, ready for its reply."""
        try:
            listed = _roles_with_parts(self.source, tuple(self.special_tokens.items()))
            return _rendered(self.source, self.special_tokens, messages, listed)
        except Exception as error:  # A template is a program, and can fail in any way.
            raise LongneedleError(
                f"The chat template failed on these messages: {brief(error)}. "
                "Use another tokenizer, or leave out --chat-template."
            ) from None


def _rendered(
    source: str, tokens: dict[str, str], messages: Sequence[Message], listed: Collection[str]
) -> str:
    shaped = [
        {**m, "content": [{"type": "text", "text": m["content"]}]} if m["role"] in listed else m
        for m in messages
    ]
    return _compiled(source).render(
        messages=shaped, add_generation_prompt=True, tools=None, documents=None, **tokens
    )


@lru_cache(maxsize=4)
def _roles_with_parts(source: str, tokens: tuple[tuple[str, str], ...]) -> tuple[str, ...]:
    """A vision model's template may want content as a list of parts, and drop a plain text."""

    def shows(role: Any, listed: tuple[str, ...]) -> bool:
        chat = [Message(role="user", content="The user's words")]
        other = Message(role=role, content=f"The {role}'s words")
        chat = {"system": [other, *chat], "assistant": [*chat, other, *chat]}.get(role, chat)
        try:
            return other["content"] in _rendered(source, dict(tokens), chat, listed)
        except Exception:
            return False

    user: tuple[str, ...] = () if shows("user", ()) else ("user",)
    if not shows("user", user):
        _rendered(source, dict(tokens), [Message(role="user", content="")], ())  # Its own error.
        raise ValueError("it leaves out the user's text")
    others = ("system", "assistant")
    return user + tuple(r for r in others if not shows(r, user) and shows(r, (*user, r)))


def _refuse(message: str) -> NoReturn:
    raise ValueError(message)


@lru_cache(maxsize=4)
def _compiled(source: str) -> Any:
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    sandbox = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    sandbox.filters["tojson"] = lambda value, **options: json.dumps(
        value, **{"ensure_ascii": False, **options}
    )
    sandbox.globals |= {"raise_exception": _refuse, "strftime_now": FIXED_DATE.strftime}
    # `{% generation %}` only marks the assistant's text for training; `with` is as silent.
    return sandbox.from_string(_GENERATION_TAG.sub(r"\1\2with\3", source))
