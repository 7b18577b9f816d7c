"""Messages name Python's arguments. The command shows them as its own flags."""

import logging
import re

_ENTRY = re.compile(r"`(sources|licences|settings|model_options)\['([^'`]+)'\]`")
_TRUE_MODEL_OPTION = re.compile(r"`model_options\['([^'`]+)'\]=True`")
_FLAG_FOR_ENTRY = {
    "sources": "--source {}=PATH",
    "licences": "--licence {}=ID",
    "settings": "--set {}=VALUE",
    "model_options": "--model-option {}=VALUE",
}
_KEYWORD = re.compile(r"`([a-z_]+)=([^`\s]*)`")


def with_flags(message: str) -> str:
    """Rewrite `out=` as --out, `official=True` as --official, and so on."""
    message = _ENTRY.sub(lambda match: _FLAG_FOR_ENTRY[match[1]].format(match[2]), message)
    message = _TRUE_MODEL_OPTION.sub(r"--model-option \1=true", message)
    return _KEYWORD.sub(_as_flag, message)


def _as_flag(match: re.Match[str]) -> str:
    name, value = match.groups()
    flag = "--" + name.replace("_", "-")
    if value in ("", "True"):
        return flag
    return flag + " " + value.strip("'")


class NoteFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"note: {with_flags(record.getMessage())}"
