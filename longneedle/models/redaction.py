"""Keeping secrets out of what is stored and shown. A server may repeat all that it was sent."""

import html
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote, quote_plus

from longneedle.core.hashing import short_checksum

HIDDEN = "[secret]"
_CREDENTIAL = re.compile(
    r"key$|secret|passw|credential|signature|cookie|auth(orization)?$|^(sig|jwt|token)$"
    r"|(access|api|auth|bearer|hf|refresh|security|session)[_-]?token$",
    re.IGNORECASE,
)
# The texts in these request fields are known to be settings. Any other text may be a key.
_SETTING = re.compile(
    r"stop|response_format|guided_\w+|structured_outputs|grammar|json_schema|reasoning\w*|thinking"
    r"|verbosity|service_tier|provider|tool_choice|chat_template_kwargs|mm_processor_kwargs"
)
# A shorter secret, such as the key "none" for a local server, may also be a part of any word.
_DISTINCT_LENGTH = 8


def is_credential(name: object) -> bool:
    return bool(_CREDENTIAL.search(str(name)))


def redacted_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Request fields as they may be stored.

    A credential is left out, so that a run goes on with a new key. A text of unknown meaning
    becomes its checksum, which still shows when it changes.
    """
    return {
        name: _redacted(name, value, is_setting=bool(_SETTING.fullmatch(name)))
        for name, value in fields.items()
    }


def _redacted(name: object, value: Any, is_setting: bool) -> Any:
    if isinstance(value, Mapping):
        return {key: _redacted(key, item, is_setting) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_redacted(name, item, is_setting) for item in value]
    if type(value) in (str, int) and is_credential(name):
        return HIDDEN
    if isinstance(value, str) and not is_setting:
        return f"sha256:{short_checksum(value)}"
    return value


def secrets_in(fields: Mapping[str, Any]) -> list[str]:
    """The texts that `redacted_fields` does not store."""
    pairs = zip(_texts_in(fields), _texts_in(redacted_fields(fields)), strict=True)
    return [text for text, stored in pairs if text != stored]


def has_credential(fields: Mapping[str, Any]) -> bool:
    return HIDDEN in _texts_in(redacted_fields(fields))


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _texts_in(item)
    else:
        yield str(value)


class Redactor:
    """Hides secrets in a text, as they are or escaped for JSON, HTML or a URL."""

    def __init__(self, secrets: Iterable[str]) -> None:
        texts = {secret.removeprefix("Bearer ").strip() for secret in secrets} - {""}
        longest_first = sorted(texts, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(_pattern_of, longest_first)) or "(?!)", re.I)

    def in_message(self, text: str) -> str:
        return self._pattern.sub(HIDDEN, text)

    def in_reply(self, text: str, prompt: str) -> str:
        """What may be a word of the answer stays, since hiding it would change the score."""

        def hidden(match: re.Match[str]) -> str:
            may_be_answer = len(match[0]) < _DISTINCT_LENGTH or match[0].lower() in prompt.lower()
            return match[0] if may_be_answer else HIDDEN

        return self._pattern.sub(hidden, text)


def _pattern_of(secret: str) -> str:
    pattern = "".join(map(_pattern_of_character, secret))
    if len(secret) < _DISTINCT_LENGTH:
        return rf"(?<!\w){pattern}(?!\w)"
    return pattern


def _pattern_of_character(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    code = ord(character)
    in_json = json.dumps(character)[1:-1].lstrip("\\")
    forms = {character, in_json, f"u{code:04x}", f"&#{code};", html.escape(character)}
    forms |= {quote(character, safe=""), quote_plus(character)}
    # JSON inside JSON doubles its backslashes.
    return rf"\\{{0,7}}(?:{'|'.join(map(re.escape, sorted(filter(None, forms))))})"
