"""A suite's settings: their common types, and reading their values from text."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec
from msgspec import Meta

from longneedle.core.allowed_values import allowed_values
from longneedle.core.errors import LongneedleError, unknown
from longneedle.core.lengths import LENGTH, parse_length
from longneedle.core.limits import MAX_NEEDLES, MAX_TOKENS

Length = Annotated[int, Meta(ge=1, le=MAX_TOKENS)]
Lengths = Annotated[list[Length], Meta(min_length=1, max_length=1000)]
NeedleCount = Annotated[int, Meta(ge=1, le=MAX_NEEDLES)]
QuestionCount = Annotated[int, Meta(ge=1, le=1000)]
_Percent = Annotated[float, Meta(ge=0, le=100)]
Percents = Annotated[list[_Percent], Meta(min_length=1, max_length=1000)]
LanguageCode = Annotated[
    str,
    Meta(pattern=r"^[a-z]{2,3}(-[A-Za-z0-9]{2,8})?\Z", description="a language code, like pt-BR"),
]


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """The settings of every suite. A suite's own type adds to them.

    Attributes:
        max_new_tokens: The room for the reply, or None for the task's own.
        split: Which rows to make. The train split's rows also hold their gold reply.
    """

    max_new_tokens: Length | None = None
    split: Literal["test", "train"] = "test"


def parse_settings(
    kinds: Sequence[type[msgspec.Struct]], given: Mapping[str, Any], kilo: int
) -> dict[str, Any]:
    """Typed values for `given`, whose own values may be text from the command line."""
    types = {field.name: field.type for kind in kinds for field in msgspec.structs.fields(kind)}
    parsed = {}
    for name, value in given.items():
        if name not in types:
            raise unknown("setting", name, types, f"This config takes: {', '.join(types)}.")
        parsed[name] = _parse_setting(name, value, types[name], kilo)
    return parsed


def _parse_setting(name: str, value: Any, annotation: Any, kilo: int) -> Any:
    try:
        return msgspec.convert(_from_text(value, annotation, kilo), annotation, strict=False)
    except (ValueError, msgspec.ValidationError):
        message = f"{name}={str(value)[:100]} is not valid. Give {allowed_values(annotation)}."
        if "," in str(value) and not _mentions(annotation, list):
            message += " To try several values, use `sweep=`."
        raise LongneedleError(message) from None


def _mentions(annotation: Any, wanted: type) -> bool:
    """Whether `wanted` occurs anywhere in a type, as `int` does in `list[int] | None`."""
    if annotation is wanted or get_origin(annotation) is wanted:
        return True
    return any(_mentions(argument, wanted) for argument in get_args(annotation))


def _from_text(value: Any, annotation: Any, kilo: int) -> Any:
    """Do what msgspec cannot: split `1k,2k` into a list, and read each length in it."""
    if isinstance(value, str) and _mentions(annotation, dict):
        return msgspec.json.decode(value)
    if isinstance(value, str) and _mentions(annotation, str) and not _is_count(value, annotation):
        value.encode()  # This refuses stray bytes from a command line, which cannot be stored.
        return value
    if value is None or not _mentions(annotation, list):
        return _item_from_text(value, annotation, kilo)
    if isinstance(value, str):
        value = value.strip("[] ").split(",")
    elif not isinstance(value, list | tuple | range):
        value = [value]
    return [_item_from_text(item, annotation, kilo) for item in value]


def _is_count(text: str, annotation: Any) -> bool:
    """Whether text is to be read as a number, for a setting that takes a number or a name."""
    takes_one_number = _mentions(annotation, int) and not _mentions(annotation, list)
    return takes_one_number and bool(re.fullmatch(LENGTH, text.strip().lower()))


def _item_from_text(item: Any, annotation: Any, kilo: int) -> Any:
    if not isinstance(item, str):
        return item
    if not _mentions(annotation, int):
        return item.strip()
    text = item.strip().lower()
    if re.fullmatch(LENGTH, text):
        return parse_length(text, kilo)
    return text
