"""What can be told of a user's function: its name, its parameters, and whether it is async."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any


def identity_of(function: Callable[..., Any], name: str | None, backend: str) -> dict[str, Any]:
    """Only a name that the user gave shows two functions to be one model.

    Their own names, code and arguments do not, since what they call or read may have changed.
    """
    if name:
        return {"model": name, "backend": backend}
    inner = _innermost(function)
    own_name = getattr(inner, "__name__", type(inner).__name__)
    return {"model": own_name, "backend": backend, "unnamed": True}


def is_async(function: Callable[..., Any]) -> bool:
    inner = _innermost(function)
    call_method = type(inner).__call__
    return inspect.iscoroutinefunction(inner) or inspect.iscoroutinefunction(call_method)


def parameters_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:  # A built-in function may have no signature.
        return []


def _innermost(function: Callable[..., Any]) -> Callable[..., Any]:
    while isinstance(function, partial):
        function = function.func
    return function
