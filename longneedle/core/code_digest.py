"""Checksums of code and its data, so that nothing stays in use that older code made."""

import inspect
import marshal
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

from longneedle.core.hashing import sha256

_PACKAGE = Path(__file__).parents[1]
_SUFFIXES = (".py", ".toml", ".json", ".jsonl", ".txt", ".csv")


def code_digest(function: Callable[..., Any], *our_packages: str) -> str:
    """A checksum of the function's package or file, and of the parts of longneedle that it uses."""
    ours = "".join(map(_our_digest, our_packages))
    return sha256(ours + _own_digest(function))


def _own_digest(function: Callable[..., Any]) -> str:
    while isinstance(function, partial):
        function = function.func
    function = inspect.unwrap(function)
    top_module = sys.modules.get(str(function.__module__).partition(".")[0])
    file = Path(getattr(top_module, "__file__", None) or "")
    if file.parent == _PACKAGE:
        return ""
    if file.name == "__init__.py" and file.is_file():
        return _files_digest(file.parent)
    if file.is_file():
        return _files_digest(file)
    # The function was written in a notebook.
    return sha256(marshal.dumps(getattr(function, "__code__", None), 2))


@cache
def _our_digest(package: str) -> str:
    return _files_digest(_PACKAGE / package)


def _files_digest(path: Path) -> str:
    files = [path] if path.is_file() else sorted(path.rglob("*"), key=Path.as_posix)
    contents = (file.read_bytes() for file in files if file.suffix in _SUFFIXES and file.is_file())
    return sha256("".join(sha256(content.replace(b"\r\n", b"\n")) for content in contents))
