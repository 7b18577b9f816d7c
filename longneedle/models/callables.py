"""What can be told of a user's function: its name, its parameters and its bound arguments."""

import inspect
import pprint
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from longneedle.core.hashing import sha256

_MEMORY_ADDRESS = re.compile(" at 0x[0-9A-Fa-f]+")


def name_of(function: Callable[..., Any]) -> str:
    inner = _innermost(function)
    return getattr(inner, "__name__", type(inner).__name__)


def is_async(function: Callable[..., Any]) -> bool:
    inner = _innermost(function)
    call_method = type(inner).__call__
    return inspect.iscoroutinefunction(inner) or inspect.iscoroutinefunction(call_method)


def parameters_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:  # A built-in function may have no signature.
        return []


def checksum_of_arguments(function: "partial[Any]") -> str:
    """Only a checksum is recorded, since an argument may be a key or a long text."""
    # The narrowest width makes `pformat` sort sets too, whose own order differs between processes.
    text = pprint.pformat((function.args, function.keywords), width=1)
    return sha256(_MEMORY_ADDRESS.sub("", text).encode(errors="replace"))[:16]


def _innermost(function: Callable[..., Any]) -> Callable[..., Any]:
    while isinstance(function, partial):
        function = function.func
    return function
