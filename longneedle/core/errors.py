"""The one exception users see, and helpers that word it."""

import difflib
import importlib
from collections.abc import Iterable, Sequence
from types import ModuleType


class LongneedleError(ValueError):
    """Bad input or a missing prerequisite. The message names the cause and the fix."""


def unknown(kind: str, name: str, known: Iterable[str], hint: str = "") -> LongneedleError:
    """An error for a mistyped name, with the nearest real ones."""
    names = list(known)
    nearest = difflib.get_close_matches(name[:100], names, n=3, cutoff=0.5)
    advice = f"Nearest: {', '.join(nearest)}." if nearest else f"Known: {some(names, 20)}."
    return LongneedleError(f"Unknown {kind} {name[:100]!r}. {advice} {hint}".strip())


def some(names: Sequence[str], most: int = 5) -> str:
    """The first few names and how many are left out."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return (", ".join(names[:most]) or "none") + rest


def brief(error: BaseException) -> str:
    """Another library's error as one short line."""
    lines = str(error).strip().splitlines()
    return lines[0][:200].rstrip(".") if lines else type(error).__name__


def http_status(error: BaseException | None) -> int | None:
    """The status of the HTTP answer behind an error or one of its causes."""
    while error:
        if status := getattr(getattr(error, "response", None), "status_code", None):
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
