"""`--set` values and the lengths in config names, parsed and checked."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec
from msgspec import Meta

from longneedle.core.errors import LongneedleError, brief, unknown
from longneedle.core.limits import MAX_NEEDLES, MAX_TOKENS

LENGTH = "[1-9][0-9]{0,11}[km]?"
Length = Annotated[int, Meta(ge=1, le=MAX_TOKENS)]
Lengths = Annotated[list[Length], Meta(min_length=1, max_length=1000)]
NeedleCount = Annotated[int, Meta(ge=1, le=MAX_NEEDLES)]
Percents = Annotated[
    list[Annotated[float, Meta(ge=0, le=100)]], Meta(min_length=1, max_length=1000)
]
LanguageCode = Annotated[str, Meta(pattern=r"^[a-z]{2,3}(-[A-Za-z0-9]{2,8})?\Z")]


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """The settings of every suite. A suite's own type adds to them."""

    max_new_tokens: Length | None = None
    split: Literal["test", "train"] = "test"


def parse_length(text: str, kilo: int) -> int:
    factor = {"k": kilo, "m": kilo * kilo}.get(text[-1], 1)
    return int(text.rstrip("km")) * factor


def length_label(tokens: int, kilo: int) -> str:
    for suffix, factor in (("m", kilo * kilo), ("k", kilo)):
        if tokens % factor == 0:
            return f"{tokens // factor}{suffix}"
    return str(tokens)


def parse_settings(
    kinds: Sequence[type[msgspec.Struct]], given: Mapping[str, Any], kilo: int
) -> dict[str, Any]:
    """Typed values for `given`, whose own values may be text from the command line."""
    types = {field.name: field.type for kind in kinds for field in msgspec.structs.fields(kind)}
    parsed = {}
    for key, value in given.items():
        if key not in types:
            raise unknown("setting", key, types, f"This config takes: {', '.join(types)}.")
        try:
            parsed[key] = msgspec.convert(_split(value, types[key], kilo), types[key], strict=False)
        except (ValueError, msgspec.ValidationError) as error:
            choices = get_args(types[key]) if get_origin(types[key]) is Literal else ()
            advice = f" Choose from: {', '.join(map(str, choices))}." if choices else ""
            raise LongneedleError(
                f"{key}={str(value)[:100]} is not valid: {brief(error)}.{advice}"
            ) from None
    return parsed


def _mentions(annotation: Any, wanted: type) -> bool:
    if annotation is wanted or get_origin(annotation) is wanted:
        return True
    return any(_mentions(argument, wanted) for argument in get_args(annotation))


def _split(value: Any, annotation: Any, kilo: int) -> Any:
    def expand(item: Any) -> Any:
        if isinstance(item, str) and _mentions(annotation, int):
            item = item.strip().lower()
            return parse_length(item, kilo) if re.fullmatch(LENGTH, item) else item
        return item.strip() if isinstance(item, str) else item

    if isinstance(value, str) and _mentions(annotation, str):
        value.encode()  # Stray bytes on a command line cannot be stored.
        return value
    if value is None or not _mentions(annotation, list):
        return expand(value)
    if isinstance(value, str):
        value = value.strip("[] ").split(",")
    elif not isinstance(value, list | tuple | range):
        value = [value]
    return [expand(item) for item in value]
