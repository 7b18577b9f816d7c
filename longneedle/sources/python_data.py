"""Reads string constants out of upstream's Python files. Nothing in them is ever run."""

import ast
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from longneedle.core.errors import LongneedleError
from longneedle.sources.files import read_text
from longneedle.sources.wording import escape


def assigned(paths: Sequence[Path], file_name: str, variable: str, count: int = 1) -> list[Any]:
    """The first `count` literals assigned to `variable`. An f-string comes as a template."""
    fix = "Give upstream's files at the pinned revision, or a TOML wording file."
    path = next((path for path in paths if path.name == file_name), None)
    if path is None:
        raise LongneedleError(f"The wording source lacks upstream's {file_name}. {fix}")
    try:
        tree = ast.parse(read_text(path))
    except (SyntaxError, RecursionError, MemoryError):
        raise LongneedleError(f"{path} is not readable Python. {fix}") from None
    assignments = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Assign)
        and any(ast.unparse(target).removeprefix("self.") == variable for target in node.targets)
    ]
    assignments.sort(key=lambda node: node.lineno)
    values = [value for node in assignments if (value := _literal(node.value)) is not None]
    if len(values) < count:
        raise LongneedleError(f"{path} does not define {variable} as upstream does. {fix}")
    return values[:count]


def _literal(node: ast.expr) -> Any:
    if isinstance(node, ast.JoinedStr | ast.BinOp):
        return _as_template(node)
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        return None


def _as_template(node: ast.expr) -> str | None:
    """An f-string, or a sum of strings and variables, with each variable as a placeholder."""
    match node:
        case ast.Constant(value=str(text)):
            return escape(text)
        case ast.Name(id=name) | ast.FormattedValue(value=ast.Name(id=name)):
            return f"{{{name}}}"
        case ast.JoinedStr(values=operands):
            pass
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            operands = [left, right]
        case _:
            return None
    pieces = [_as_template(operand) for operand in operands]
    return None if None in pieces else "".join(filter(None, pieces))
