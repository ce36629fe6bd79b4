"""Export tables, and name files after users' ids."""

import re
import unicodedata
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

FORMULA = re.compile(r"'*\s*[=@+-]|'*[\t\r]")
"""How text begins that a spreadsheet would run, or would once its apostrophes were taken away."""

_PLAIN = re.compile(r"[-+]?(\d+\.?\d*([eE][-+]?\d+)?)?")
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_MOST_BYTES = 150


def write_csv(table: pd.DataFrame, path: str | PathLike[str]) -> None:
    """Write a table as CSV, whole or not at all, replacing any file of that name.

    Text that a spreadsheet would take for a formula, such as ``=SUM(A1)``, gets an apostrophe before it.
    The index is written unless it only numbers the rows.
    """
    table = pd.DataFrame(table)
    numbered = table.index.name is None and table.index.dtype.kind in "iu"
    safe = table.set_axis(_safe_axis(table.index)).set_axis(_safe_axis(table.columns), axis="columns")
    for column, dtype in enumerate(table.dtypes):
        if dtype.kind not in "fiubmM":
            safe.isetitem(column, safe.iloc[:, column].astype(object).map(_safe))
    text = safe.to_csv(index=not numbered, lineterminator="\r\n")
    path = Path(path).expanduser()
    with TemporaryDirectory(prefix=".", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        # Excel needs the mark to read more than ASCII; R would take it for a part of the first heading.
        draft.write_text(text, "utf-8" if text.isascii() else "utf-8-sig", newline="")
        draft.replace(path)


def file_names(names: Iterable[object]) -> list[str]:
    """Turn ids into stems of file names that stay in their folder, and are valid and distinct anywhere."""
    ids = list(map(str, names))
    stems = [re.sub(r"[^\w+().,= -]", "_", unicodedata.normalize("NFC", name)) for name in ids]
    stems = [stem.encode()[:_MOST_BYTES].decode(errors="ignore").strip(". ") for stem in stems]
    stems = [f"_{stem}" if not stem or stem[0] in "-=+" or _DEVICES.match(stem) else stem for stem in stems]
    taken = set()
    # Ids that needed no change keep their names, and the order of the samples decides nothing.
    for i in sorted(range(len(ids)), key=lambda i: (stems[i] != ids[i], ids[i])):
        base, number = stems[i], 1
        while stems[i].casefold() in taken:
            number += 1
            stems[i] = f"{base}_{number}"
        taken.add(stems[i].casefold())
    return stems


def _safe(value: Any) -> Any:
    risky = isinstance(value, str) and FORMULA.match(value) and not _PLAIN.fullmatch(value)
    return f"'{value}" if risky else value


def _safe_axis(axis: pd.Index) -> pd.Index:
    if isinstance(axis, pd.MultiIndex):
        return pd.MultiIndex.from_arrays([_safe_axis(axis.get_level_values(i)) for i in range(axis.nlevels)])
    return pd.Index(list(map(_safe, axis)), name=_safe(axis.name), dtype=object)
