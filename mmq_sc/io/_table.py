"""Read a small table, such as a sample sheet or a panel, as people save it."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from io import StringIO
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from ..data.messages import listed
from ._files import absolute, suffix
from ._numbers import typed_columns
from ._write_csv import FORMULA

Table: TypeAlias = str | PathLike[str] | pd.DataFrame
Names = Mapping[str, Sequence[str]]
"""The columns that a reader looks for, each with its other names, best first."""

_DELIMITERS = ",;\t|"
_TOP_ROWS = 30
_MOST_BYTES = 1 << 28


def read_table(
    table: Table, names: Names | None = None, *, text: Collection[str] | None = None
) -> pd.DataFrame:
    """Read a CSV, TSV or xlsx file, or tidy a DataFrame.

    The columns in ``names`` are found whatever their case and punctuation, and mark the header among any
    titles. They are renamed to the keys of ``names``, and those in ``text`` (by default, all of them) hold
    stripped strings, with ``""`` for a blank. The others become numbers if they hold only numbers.
    """
    names = names or {}
    if isinstance(table, pd.DataFrame):
        frame = table.reset_index(drop=table.index.name is None or table.index.name in table)
        frame = frame.dropna(how="all").reset_index(drop=True).rename(columns=lambda name: str(name).strip())
    else:
        rows, delimiter = _read_rows(table, names)
        frame = _below_header(rows, names, table)
    if repeated := [name for name, count in Counter(frame.columns).items() if count > 1]:
        raise ValueError(
            f"{describe(table)} has several columns named {listed(repeated)}; rename all but one"
        )
    frame = frame.rename(columns=known_columns(frame.columns.tolist(), names))
    verbatim = [column for column in (names if text is None else text) if column in frame]
    for column in verbatim:
        frame[column] = [_as_text(value) for value in frame[column]]
    if not isinstance(table, pd.DataFrame):
        frame = frame.assign(**typed_columns(frame.drop(columns=verbatim), delimiter, describe(table)))
    return frame


def describe(table: Table) -> str:
    """Name a table in a message."""
    return "The table" if isinstance(table, pd.DataFrame) else str(table)


def plain(name: object) -> str:
    """Reduce a name to what stays the same however it is typed, or mangled by R."""
    return re.sub(r"[\W_]", "", str(name).casefold())


def _read_rows(table: str | PathLike[str], names: Names) -> tuple[list[list[str]], str]:
    """Give the rows that are not empty, as stripped text, and the delimiter (``""`` for a workbook)."""
    if not isinstance(table, str | PathLike):
        raise TypeError(f"A table is a path or a DataFrame, not {type(table).__name__}")
    path = absolute(table)
    if path.stat().st_size > _MOST_BYTES:
        raise ValueError(
            f"{table} has more than {_MOST_BYTES >> 20} MB, which is too much for a sheet or a panel"
        )
    try:
        if suffix(path) in (".xlsx", ".xlsm"):
            return _workbook_rows(path, names), ""
        content = re.sub(r"\Asep=.\s", "", path.read_text("utf-8-sig"))
        delimiter = find_delimiter(content[: 1 << 16])
        return _filled(csv.reader(StringIO(content), delimiter=delimiter, skipinitialspace=True)), delimiter
    except (UnicodeDecodeError, csv.Error, BadZipFile, KeyError) as error:
        raise ValueError(f"Cannot read {table} ({error}); save it as 'CSV UTF-8' or as xlsx") from None


def find_delimiter(start: str) -> str:
    """Choose the delimiter that splits most of the first rows into the same number of cells."""

    def regularity(delimiter: str) -> tuple[int, bool, int]:
        rows = csv.reader(start.splitlines()[:50], delimiter=delimiter, skipinitialspace=True)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        width, count = max(widths.items(), key=lambda item: item[1], default=(0, 0))
        return count, delimiter != ",", width  # in a tie, the commas are decimal commas

    best = max(_DELIMITERS, key=regularity)
    return best if regularity(best)[0] else ","


def _workbook_rows(path: Path, names: Names) -> list[list[str]]:
    """Give the first worksheet that has a column that is looked for, or else the first that is not empty."""
    sheets = pd.read_excel(
        path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl"
    )
    tables = [rows for sheet in sheets.values() if (rows := _filled(sheet.to_numpy().tolist()))]
    return max(
        tables, key=lambda rows: any(known_columns(row, names) for row in rows[:_TOP_ROWS]), default=[]
    )


def _filled(rows: Any) -> list[list[str]]:
    return [cells for row in rows if any(cells := [_as_text(value) for value in row])]


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        # Names that look the same must be the same.
        value = unicodedata.normalize("NFC", value).replace("\xa0", " ").replace("\0", "").strip()
        return value.removeprefix("'") if FORMULA.match(value) else value  # as write_csv marks it
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return "" if pd.isna(value) else str(value).removesuffix(" 00:00:00")


def _below_header(rows: list[list[str]], names: Names, table: Table) -> pd.DataFrame:
    if not rows:
        raise ValueError(f"{table} is empty")
    # A title may use a column's name too, but fills fewer cells than the header.
    top = rows[:_TOP_ROWS]
    named = [row for row in top if known_columns(row, names)]
    filled = [sum(map(bool, row)) for row in top]
    first_full = next(
        row for row, count in zip(top, filled, strict=True) if 2 * (count + ("" in row[:1])) > max(filled)
    )
    header = max(named, key=lambda row: sum(map(bool, row)), default=first_full)
    body = [row for row in rows[rows.index(header) + 1 :] if row != header]
    width = max(map(len, [header, *body]))
    frame = pd.DataFrame(
        [row + [""] * (width - len(row)) for row in body], columns=range(width), dtype=object
    )
    if body and all(len(row) == len(header) + 1 and row[-1] for row in body):
        header = ["", *header]  # R's write.table has no heading above the row names
    elif long := [row for row in body if any(row[len(header) :])]:
        raise ValueError(
            f"{table} has {len(header)} headings, and more cells in the row {listed(long[0], 20)}; "
            "put quotes around a value that holds the delimiter"
        )
    kept = {i: name for i, name in enumerate(header) if name}
    for i in frame.columns.difference(list(kept)):
        if frame[i].any() and not (i == 0 and _counts_rows(frame[i].tolist())):
            kept[i] = f"column_{i + 1}"
    return frame[sorted(kept)].rename(columns=kept)


def _counts_rows(cells: list[str]) -> bool:
    return cells in (list(map(str, range(first, first + len(cells)))) for first in (0, 1))


def known_columns(columns: Sequence[str], names: Names) -> dict[str, str]:
    """Give the reader's own name for each column that it looks for."""
    found = {plain(column): column for column in reversed(columns)}
    renamed = {}
    for name, others in names.items():
        matches = [found[plain(spelling)] for spelling in (name, *others) if plain(spelling) in found]
        if matches:
            renamed[name if name in columns else matches[0]] = name
    return renamed
