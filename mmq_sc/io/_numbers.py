"""Tell the numbers in a sheet from its names."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

MISSING = frozenset(
    {"", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "#DIV/0!", "#VALUE!", "#NUM!"}
)

_IDENTIFIER = re.compile(r"(?i:(^|[\W_])id)$|[a-z]I[Dd]$")
_SUBJECT = re.compile(r"(patient|donor|subject|sample|mouse|animal|batch|plate|well)s?", re.IGNORECASE)
_WHOLE = re.compile(r"-?(0|[1-9]\d{0,14})")


def _spelling(decimal: str, group: str) -> re.Pattern[str]:
    whole = rf"0|[1-9]\d{{0,14}}|[1-9]\d{{0,2}}([{group}'\u2019 \xa0\u202f]\d{{3}})+"
    return re.compile(rf"[-+\u2212]?(({whole})([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?")


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}


def typed_columns(frame: pd.DataFrame, delimiter: str, where: str) -> dict[str, Any]:
    """Turn columns of text into numbers, truth values, or text with its gaps marked."""
    columns: dict[str, Any] = {}
    numeric = {}
    for name, cells in frame.items():
        values = set(cells) - MISSING
        # 007 and 7, or 1.10 and 1.1, are different patients.
        if _IDENTIFIER.search(name) or (_SUBJECT.fullmatch(name) and not all(map(_WHOLE.fullmatch, values))):
            columns[name] = [cell or np.nan for cell in cells]
        elif marks := decimal_marks(values):
            numeric[name] = marks
        elif {cell.casefold() for cell in cells} <= {"true", "false"}:
            columns[name] = [cell.casefold() == "true" for cell in cells]
        else:
            columns[name] = [np.nan if cell in MISSING else cell for cell in cells]
    certain = {marks for marks in numeric.values() if len(marks) == 1}
    for name, marks in numeric.items():
        if len(marks) > 1:
            marks = next(iter(certain)) if len(certain) == 1 else _usual_mark(frame[name], delimiter, where)
        columns[name] = pd.to_numeric(pd.Series([number(cell, marks) for cell in frame[name]], dtype=object))
    return columns


def decimal_marks(values: Iterable[str]) -> str:
    """Give the decimal marks under which all of these are numbers."""
    values = list(values)
    return "".join(mark for mark, spelling in _SPELLINGS.items() if all(map(spelling.fullmatch, values)))


def number(cell: str, mark: str) -> float:
    """Read a number that is written with this decimal mark."""
    if cell in MISSING:
        return np.nan
    digits = re.sub(rf"[^-\deE{mark}]", "", cell.replace("\u2212", "-")).replace(mark, ".")
    return int(digits) if _WHOLE.fullmatch(digits) else float(digits)


def _usual_mark(cells: pd.Series, delimiter: str, where: str) -> str:
    """Settle values such as 1,234 or 1.234, where nothing else in the table does."""
    usual = "," if delimiter == ";" else "."
    other = "." if usual == "," else ","
    if doubtful := next((cell for cell in cells if other in cell), None):
        raise ValueError(
            f"In {where}, {doubtful!r} in column {cells.name!r} may have a decimal mark or a thousands "
            f"separator; write it without separators, and with {usual!r} before any decimals"
        )
    return usual
