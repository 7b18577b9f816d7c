"""What a setting's type allows, in words for a message."""

from typing import Any

from msgspec import inspect


def allowed_values(annotation: Any) -> str:
    """Words such as "a whole number from 1 to 8". A `description` in the type's `Meta` wins."""
    return _in_words(inspect.type_info(annotation))


def _in_words(kind: inspect.Type) -> str:
    match kind:
        case inspect.Metadata(extra_json_schema={"description": description}):
            return str(description)
        case inspect.Metadata():
            return _in_words(kind.type)
        case inspect.UnionType():
            parts = [part for part in kind.types if not isinstance(part, inspect.NoneType)]
            return ", or ".join(map(_in_words, parts))
        case inspect.LiteralType():
            return "one of: " + ", ".join(map(str, kind.values))
        case inspect.BoolType():
            return "true or false"
        case inspect.IntType():
            return "a whole number" + _bounds(kind)
        case inspect.FloatType():
            return "a number" + _bounds(kind)
        case inspect.StrType(pattern=str(pattern)):
            return f"text that matches {pattern}"
        case inspect.StrType():
            return "text" + _most(kind.max_length, "characters")
        case inspect.CollectionType():
            return f"a list{_most(kind.max_length, 'values')}, each {_in_words(kind.item_type)}"
        case inspect.DictType():
            return "a JSON object"
    return "a value of the setting's type"


def _bounds(kind: inspect.IntType | inspect.FloatType) -> str:
    if kind.ge is not None and kind.le is not None:
        return f" from {kind.ge:,} to {kind.le:,}"
    limits = {"at least": kind.ge, "over": kind.gt, "at most": kind.le, "under": kind.lt}
    parts = [f"{words} {limit:,}" for words, limit in limits.items() if limit is not None]
    if not parts:
        return ""
    return " that is " + " and ".join(parts)


def _most(limit: int | None, things: str) -> str:
    if limit is None:
        return ""
    return f" of up to {limit:,} {things}"
