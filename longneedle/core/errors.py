"""The one exception that users see, and helpers that word it.

A message names a Python argument in backticks, in one of these forms: `out=`, `official=True` or
`sources['haystack']`. The command rewrites them as its own flags before it prints the message.
"""

import difflib
import importlib
import re
from collections.abc import Iterable, Sequence
from types import ModuleType

_LONGEST_NAME_SHOWN = 100
_LONGEST_LINE_SHOWN = 200
# It keeps the scheme and the path, and not the login before them or the query after.
_CREDENTIALS_IN_URL = re.compile(r"(://)(?:[^/\s]*@)?([^?\s]*)(?:\?[\w.-]+=\S*)?")


class LongneedleError(ValueError):
    """Bad input or a missing prerequisite. The message names the cause and the fix."""

    def __init__(self, message: str = "") -> None:
        # A message may quote the address of a dataset, a store or a mirror, with a key in it.
        super().__init__(_CREDENTIALS_IN_URL.sub(r"\1\2", message))


def unknown(kind: str, name: str, known: Iterable[str], hint: str = "") -> LongneedleError:
    """An error for a mistyped name, with the nearest real ones."""
    known_names = list(known)
    shown = name[:_LONGEST_NAME_SHOWN]
    nearest = difflib.get_close_matches(shown, known_names, n=3, cutoff=0.5)
    advice = f"Known: {some(known_names, 20)}."
    if nearest:
        advice = f"Nearest: {', '.join(nearest)}."
    return LongneedleError(f"Unknown {kind} {shown!r}. {advice} {hint}".strip())


def some(names: Sequence[str], most: int = 5) -> str:
    """List the first `most` names for a message, and say how many are left out."""
    listed = ", ".join(names[:most]) or "none"
    if len(names) <= most:
        return listed
    return f"{listed} and {len(names) - most:,} more"


def brief(error: BaseException) -> str:
    """Give another library's error as one short line, to quote in a message."""
    lines = str(error).strip().splitlines()
    if not lines:
        return type(error).__name__
    return lines[0][:_LONGEST_LINE_SHOWN].rstrip(".")


def http_status(error: BaseException | None) -> int | None:
    """The status of the HTTP answer behind an error or one of its causes."""
    while error:
        response = getattr(error, "response", None)
        status = getattr(response, "status_code", None)
        if status:
            return int(status)
        error = error.__cause__
    return None


def require(module: str, extra: str) -> ModuleType:
    """Import a module that comes with an extra, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise LongneedleError(
            f"This needs the {extra!r} extra ({brief(error)}). "
            f'In the longneedle checkout, run: pip install ".[{extra}]"'
        ) from None
