"""The user's facts, from their files."""

import ast
import contextlib
import json
import math
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from longneedle.authoring import LongneedleError
from longneedle.authoring.tools.files import as_written_in, read_records, read_table
from longneedle.suites.niah.facts import Fact

_COLUMNS = {"fact": ("facts",), "question": ("questions",), "answer": ("answers",)}
_QUOTED = r"""(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")"""
# Python puts commas between a list's items, and NumPy does not.
_LIST_OF_QUOTED = re.compile(rf"[\[(]\s*(?:{_QUOTED}[\s,]*)+[\])]")
_NUMBER = re.compile(r"\d[\d.,]*")
# Spreadsheets write dates as 3/4/2025 or 04-Mar, times as 9:30:00, and long numbers as 1.2E+15.
_DATE_TIME_OR_EXPONENT = re.compile(
    r"\d+([-/.:]\d+){2}( .*)?|\d+-[A-Za-z]{3}(-\d+)?|[A-Za-z]{3}-\d+|[\d.,]+[Ee]\+\d+"
)


def looks_respelled(answer: str, fact: str) -> bool:
    """Whether an answer is what a spreadsheet makes of a number or a date in its fact."""
    numbers = _NUMBER.findall(fact)
    if _DATE_TIME_OR_EXPONENT.fullmatch(answer):
        return bool(numbers)
    is_number = bool(_NUMBER.fullmatch(answer.strip("-$€£%")))
    return is_number and _significant_digits(answer) in map(_significant_digits, numbers)


def _significant_digits(number: str) -> str:
    return re.sub(r"\D", "", number).strip("0")


def read_facts(paths: Sequence[Path], as_table: bool) -> list[Fact]:
    """Every fact of the files. `as_table` is the generator version's `facts_as_table`."""
    facts: dict[str, Fact] = {}
    for path in paths:
        if as_table:
            records = read_table(path, _COLUMNS).records
        else:
            records = read_records(path)
        for number, record in enumerate(records, 1):
            where = f"{path}, record {number},"
            fact = _fact(record, where, as_table)
            if fact.question in facts:
                raise LongneedleError(f"{where} asks {fact.question!r} again. Keep one of the two.")
            facts[fact.question] = fact
    if not facts:
        raise LongneedleError(f"{paths[0]} has no facts. Add a fact, a question and an answer.")
    return list(facts.values())


def _fact(record: Any, where: str, as_table: bool) -> Fact:
    if isinstance(record, list) and len(record) == len(_COLUMNS):
        record = dict(zip(_COLUMNS, record, strict=True))
    if not isinstance(record, dict):
        raise LongneedleError(f"{where} must have a fact, a question and an answer.")
    cells = {key.strip().lower().removesuffix("s"): value for key, value in record.items()}
    if as_table:
        cells = {name: _as_typed(cell) for name, cell in cells.items()}
    text = _text(cells.get("fact"))
    answer_cell = cells.get("answer")
    if as_table and isinstance(answer_cell, str):
        answer_cell = _as_meant(answer_cell.strip(), text)
    fact = Fact(text, _text(cells.get("question")), _answers(answer_cell))
    for name, value in zip(_COLUMNS, fact, strict=True):
        if name not in cells:
            raise LongneedleError(
                f"{where} has no {name}. Name the columns fact, question and answer; it has "
                f"{', '.join(record)[:200]}."
            )
        if not value:
            raise LongneedleError(f"{where} has no {name}. Fill that cell with text.")
    return fact._replace(answers=[as_written_in(text, answer) for answer in fact.answers])


def _as_typed(cell: Any) -> Any:
    """Undo what editors do unseen: accents apart from their letters, and no-break spaces."""
    if isinstance(cell, list):
        return list(map(_as_typed, cell))
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell).replace("\N{NO-BREAK SPACE}", " ")
    return cell


def _text(value: Any) -> str:
    """A cell as text. Spreadsheets give NaN for an empty cell, and 2.0 for 2."""
    if value is None or isinstance(value, dict | list):
        return ""
    if isinstance(value, float) and math.isnan(value):
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).strip()


def _as_meant(cell: str, fact: str) -> str | list[Any]:
    """The answers in a cell that its fact holds as it stands, or that was printed from a list."""
    if _without_spaces(cell) in _without_spaces(fact):
        return [cell]
    items = _printed_items(cell)
    if items is None:
        return cell
    return items


def _without_spaces(text: str) -> str:
    return "".join(text.split())


def _printed_items(cell: str) -> list[Any] | None:
    """The items of a list as JSON, Python or NumPy prints it, or None for any other text."""
    if _LIST_OF_QUOTED.fullmatch(cell):
        quoted_items = re.findall(_QUOTED, cell)
        cell = f"[{', '.join(quoted_items)}]"
    if not (cell.startswith("[") and cell.endswith("]")):
        return None
    for parse in (json.loads, ast.literal_eval):
        with contextlib.suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return list(parse(cell))
    return None


def _listed(cell: Any) -> list[Any]:
    """A cell holds several answers as a list, as a JSON list in text, or between bars."""
    if isinstance(cell, list):
        return cell
    if not isinstance(cell, str):
        return [cell]
    parsed = None
    if cell.lstrip().startswith("["):
        with contextlib.suppress(ValueError):
            parsed = json.loads(cell)
    return parsed or cell.split("|")


def _answers(cell: Any) -> list[str]:
    texts = [_text(value) for value in _listed(cell)]
    return list(dict.fromkeys(filter(None, texts)))
