"""Tell the files that are samples from those that lie among them, and open each by its format."""

from collections.abc import Collection
from pathlib import Path

from ..data.convert import Selection
from ..data.messages import listed, log
from ._fcs import FcsSource
from ._files import suffix
from ._panel import PANEL_COLUMNS
from ._sheet import SHEET_COLUMNS
from ._source import FileSource
from ._table import known_columns

_FCS, _STORES = (".fcs", ".lmd"), (".h5ad", ".zarr")
_PARQUET, _TEXT = (".parquet", ".pq"), (".csv", ".tsv", ".txt")
SUFFIXES = (*_FCS, *_STORES, *_PARQUET, *_TEXT)

_CONTROLS = "Compensation Controls_"  # as FACSDiva names them


def open_source(path: Path, selection: Selection) -> FileSource:
    """Read a file's header. Unknown endings are tried as FCS, since older instruments number their files."""
    if suffix(path) in _STORES:
        from ._stores import StoreSource

        return StoreSource(path, selection)
    if selection.layer is not None or selection.use_rep is not None:
        raise ValueError(f"layer and use_rep choose among the matrices of an AnnData, and {path} is not one")
    if suffix(path) not in _PARQUET + _TEXT:
        return FcsSource(path)
    from ._cell_tables import CsvSource, ParquetSource

    return (CsvSource if suffix(path) in _TEXT else ParquetSource)(path, selection.sample_key)


def sample_files(in_sheet: Collection[str], paths: list[Path]) -> list[Path]:
    """Keep the samples among a folder's files: in the formats that the sheet names, or else in the first."""
    named = {suffix(Path(name)) for name in in_sheet}
    families = (_FCS, _STORES, _PARQUET, (".csv", ".tsv"), (".txt",))
    stated = tuple(ending for family in families if named.intersection(family) for ending in family)
    for family in (stated, *families):
        kept = [
            path for path in paths if suffix(path) in family and (path.name in in_sheet or _is_sample(path))
        ]
        if kept:
            if skipped := sorted(path.name for path in set(paths) - set(kept)):
                log.info("Not read as samples: %s", listed(skipped))
            return kept
    return []


def _is_sample(path: Path) -> bool:
    if suffix(path) in _STORES:
        from ._stores import is_cohort

        return not is_cohort(path)
    return _holds_cells(path) if suffix(path) in _TEXT else not path.name.startswith(_CONTROLS)


def _holds_cells(path: Path) -> bool:
    from ._cell_tables import read_head

    try:
        head = read_head(path)
    except ValueError:  # a sample that cannot be read must be reported, and notes need not be
        return suffix(path) != ".txt"
    columns, numeric = [[row[i] for row in head.rows] for i in range(len(head.names))], head.numeric()
    keys = [head.names.index(key) for key in known_columns(head.names, SHEET_COLUMNS | PANEL_COLUMNS)]
    # A sheet or a panel has another name in each row, and a spillover matrix has its headings there.
    is_list = any(1 < len(set(columns[key])) == len(head.rows) for key in keys)
    is_matrix = not numeric[0] and set(columns[0]) <= set(head.names)
    return any(numeric) and not (is_list or is_matrix or (suffix(path) == ".txt" and not head.rows))
