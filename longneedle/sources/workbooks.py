"""The cells of an Excel workbook, as text."""

import datetime
import warnings
from pathlib import Path
from typing import Any, NamedTuple

from longneedle.core.errors import LongneedleError, brief

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
_EXCELS_DIGITS = ".15g"  # Excel shows at most 15 digits of a number.


class Unreadable(NamedTuple):
    """A cell whose text the workbook does not hold."""

    problem: str


Cell = str | Unreadable


def read_sheets(path: Path) -> dict[str, list[list[Cell]]]:
    """The rows of each visible sheet, by the sheet's name."""
    # openpyxl gives either a formula or its saved result, so the file is read once for each.
    typed = _load(path, data_only=False)
    saved = _load(path, data_only=True)
    sheets = {}
    for sheet in saved.worksheets:
        if sheet.sheet_state != "visible":
            continue
        rows = []
        for typed_row, saved_row in zip(typed[sheet.title].rows, sheet.rows, strict=True):
            rows.append(list(map(_cell, typed_row, saved_row)))
        sheets[sheet.title] = rows
    return sheets


def _load(path: Path, data_only: bool) -> Any:
    import openpyxl

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # openpyxl warns of styles that it would not save.
            return openpyxl.load_workbook(path, data_only=data_only)
    except Exception as error:  # The errors of zipfile, XML and openpyxl share no base class.
        raise LongneedleError(
            f"Cannot read {path} as an Excel workbook: {brief(error)}. Save it again as .xlsx "
            "with no password, or as CSV."
        ) from None


def _cell(typed: Any, saved: Any) -> Cell:
    from openpyxl.utils.escape import unescape

    value = saved.value
    place = f"cell {saved.coordinate}"
    # A formula whose result is empty text is saved with the type "str", and no value.
    if value is None and typed.data_type == "f" and saved.data_type != "str":
        return Unreadable(f"{place} is a formula with no saved result")
    if value is None or value == "#N/A":
        return ""
    if saved.data_type == "e":
        return Unreadable(f"{place} is the error {value}")
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return Unreadable(f"{place} is a date or time, whose spelling a workbook does not keep")
    if isinstance(value, str | bool):  # Excel stores a carriage return as `_x000D_`.
        return unescape(str(value)).replace("\r\n", "\n")
    if saved.number_format.endswith("%"):
        return f"{100 * value:{_EXCELS_DIGITS}}%"
    return f"{value:{_EXCELS_DIGITS}}"
