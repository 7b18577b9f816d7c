"""Annotated types as stored column types, and the check that values have their types."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import chain
from operator import attrgetter, itemgetter
from typing import Annotated, Any

import msgspec
from msgspec import inspect

from longneedle.core.errors import LongneedleError

# A row as it is stored: plain values by column name. Code reads columns from a `Row` instead.
Record = dict[str, Any]
# A column's type is a `datasets` dtype, `[type]` for a list, or `{field: type}` for a struct.
Schema = dict[str, Any]
# Text as long as a prompt. Readers that need only a row's facts skip such columns.
LongText = Annotated[str, msgspec.Meta(extra={"dtype": "large_string"})]

_SCALARS: dict[type, type] = {
    inspect.StrType: str,
    inspect.IntType: int,
    inspect.FloatType: float,
    inspect.BoolType: bool,
}
_DTYPES = {str: "string", int: "int64", float: "float64", bool: "bool"}
_INT64 = 2**63
_type_info = cache(inspect.type_info)


class Columns(msgspec.Struct, frozen=True):
    """The base of a suite's own columns: one annotated field for each."""


def schema_of(kind: type[msgspec.Struct]) -> Schema:
    return _stored_type(_type_info(kind), kind.__name__)


def _without_none(info: Any) -> tuple[Any, bool]:
    if not isinstance(info, inspect.UnionType):
        return info, False
    others = [each for each in info.types if not isinstance(each, inspect.NoneType)]
    return (others[0], True) if len(others) == 1 else (info, False)


def _scalar(info: Any) -> type | None:
    if isinstance(info, inspect.Metadata):
        return _scalar(info.type)
    if isinstance(info, inspect.LiteralType):
        return type(info.values[0])
    return _SCALARS.get(type(info))


def _stored_type(info: Any, name: str) -> Any:
    info, _ = _without_none(info)
    if isinstance(info, inspect.Metadata) and info.extra:
        return info.extra["dtype"]
    if isinstance(info, inspect.ListType):
        return [_stored_type(info.item_type, name)]
    if isinstance(info, inspect.StructType | inspect.TypedDictType):
        types = {field.name: _stored_type(field.type, field.name) for field in info.fields}
        declared = getattr(info.cls, "__struct_fields__", None) or info.cls.__annotations__
        return {name: types[name] for name in declared}
    if scalar := _scalar(info):
        return _DTYPES[scalar]
    raise LongneedleError(
        f"The column {name} has a type that cannot be stored. Use str, int, float, bool, or a "
        "list or struct of them, with or without None."
    )


def check_types(value: object, kind: Any, name: str) -> None:
    """Stricter than mypy: `1` is no float, since it would hash unlike the stored `1.0`."""
    _check([value], _type_info(kind), name)


def _check(values: Sequence[Any], info: Any, name: str) -> None:
    """Checks a list's items field by field, which keeps rows of many needles quick."""
    info, optional = _without_none(info)
    if optional:
        values = [value for value in values if value is not None]
    if isinstance(info, inspect.ListType):
        _expect(values, list, name)
        _check(list(chain.from_iterable(values)), info.item_type, name)
    elif isinstance(info, inspect.StructType):
        _expect(values, info.cls, name)
        _check_fields(values, info, attrgetter, name)
    elif isinstance(info, inspect.TypedDictType):
        _expect(values, dict, name)
        declared = {field.name for field in info.fields}
        for keys in set(map(tuple, values)):
            if odd := declared.symmetric_difference(keys):
                raise LongneedleError(f"The column {name} has or lacks {odd.pop()!r}.")
        _check_fields(values, info, itemgetter, name)
    elif scalar := _scalar(info):
        _expect(values, scalar, name)
        _check_range(values, info, name)


def _check_fields(values: Sequence[Any], info: Any, getter: Any, name: str) -> None:
    for field in info.fields:
        path = f"{name}.{field.name}".lstrip(".")
        _check(list(map(getter(field.name), values)), field.type, path)


def _expect(values: Sequence[Any], wanted: type, name: str) -> None:
    if set(map(type, values)) - {wanted}:
        wrong = next(value for value in values if type(value) is not wanted)
        raise LongneedleError(
            f"The column {name} must be {wanted.__name__}, not {type(wrong).__name__} "
            f"({str(wrong)[:40]})."
        )


def _check_range(values: Sequence[Any], info: Any, name: str) -> None:
    if isinstance(info, inspect.LiteralType) and (odd := set(values) - set(info.values)):
        raise LongneedleError(f"The column {name} must be one of {info.values}, not {odd.pop()!r}.")
    if isinstance(info, inspect.FloatType) and not all(map(math.isfinite, values)):
        raise LongneedleError(f"The column {name} must be a finite number.")
    if isinstance(info, inspect.IntType) and max(map(abs, values), default=0) >= _INT64:
        raise LongneedleError(f"The column {name} must fit in 64 bits.")
