"""A model's chat template, rendered in Jinja's sandbox as `transformers` renders it."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any, NoReturn

from longneedle.core.errors import LongneedleError, brief
from longneedle.core.rows import Message

# Some templates print today's date, which would change the count from day to day.
FIXED_DATE = datetime(2025, 1, 1)
_GENERATION_TAG = re.compile(r"(\{%-?\s*)(end)?generation(\s*-?%\})")
Messages = Sequence[Mapping[str, Any]]


class ChatTemplate:
    def __init__(self, source: str, special_tokens: dict[str, str]) -> None:
        self.source = source
        self.special_tokens = special_tokens

    def render(self, messages: list[Message]) -> str:
        """The prompt as the model sees it, ready for its reply."""
        try:
            return _rendered(self.source, self.special_tokens, self.shaped(messages))
        except Exception as error:  # A template is a program, and can fail in any way.
            raise LongneedleError(
                f"The chat template failed on these messages: {brief(error)}. "
                "Use another tokenizer, or leave out `chat_template=True`."
            ) from None

    def shaped(self, messages: Messages) -> Messages:
        """The messages, each with its content in the form that this template shows."""
        roles = _roles_with_parts(self.source, tuple(self.special_tokens.items()))
        return _with_parts(messages, roles)


def _with_parts(messages: Messages, roles: Collection[str]) -> Messages:
    """The messages of `roles` get their content as a list of parts."""
    shaped = []
    for message in messages:
        if message["role"] in roles and isinstance(message["content"], str):
            message = {**message, "content": [{"type": "text", "text": message["content"]}]}
        shaped.append(message)
    return shaped


def _rendered(source: str, tokens: dict[str, str], messages: Messages) -> str:
    return _compiled(source).render(
        messages=messages, add_generation_prompt=True, tools=None, documents=None, **tokens
    )


@lru_cache(maxsize=4)
def _roles_with_parts(source: str, tokens: tuple[tuple[str, str], ...]) -> tuple[str, ...]:
    """A vision model's template may want content as a list of parts, and drop a plain text."""

    def shows_in(chat: list[Any], role: str, with_parts: Collection[str]) -> bool:
        try:
            rendered = _rendered(source, dict(tokens), _with_parts(chat, with_parts))
        except Exception:  # A template may refuse a role, or a form of content.
            return False
        return _trial_words(role) in rendered

    def shows(role: str, with_parts: Collection[str]) -> bool:
        chat = _trial_chat(role)
        with_system = _trial_chat("system")[:1] + chat  # A template may insist on that message.
        return shows_in(chat, role, with_parts) or shows_in(with_system, role, with_parts)

    users_form = []
    if not shows("user", []):
        users_form = ["user"]
    if not shows("user", users_form):
        _rendered(source, dict(tokens), _trial_chat("user"))  # Its own error is the clearest.
        raise ValueError("it leaves out the user's text")
    roles = list(users_form)
    for role in ("system", "assistant"):
        if not shows(role, users_form) and shows(role, [*users_form, role]):
            roles.append(role)
    return tuple(roles)


def _trial_words(role: str) -> str:
    return f"The {role}'s words"


def _trial_chat(role: str) -> list[Any]:
    """The shortest chat that has a message of this role."""
    roles = {"system": ["system", "user"], "assistant": ["user", "assistant", "user"]}
    return [{"role": each, "content": _trial_words(each)} for each in roles.get(role, ["user"])]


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
