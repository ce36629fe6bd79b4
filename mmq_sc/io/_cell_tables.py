"""Read cells from CSV, TSV and Parquet files, in pieces."""

import csv
import gzip
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv
import pyarrow.parquet

from ..core.gather import gather
from ..data.messages import listed
from ..data.panel import COMPENSATED, is_cytometry
from ..data.source import Index, Values
from ._numbers import MISSING, decimal_marks
from ._source import AnnotatedSource, by_piece, marker_names
from ._table import find_delimiter

_HEAD_BYTES = 1 << 18
_PIECE_BYTES = 1 << 22
_BATCH_ROWS = 1 << 16
_NUMBER = re.compile(r"[-+]?((\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?|inf(inity)?)", re.IGNORECASE)


class TableFileSource(AnnotatedSource):
    """A table with a row per cell. Its columns of numbers are markers, and the others describe the cells."""

    def _name_columns(self, names: Sequence[str], numeric: Sequence[bool], sample_key: str | None) -> None:
        self._names = tuple(names)
        self._values = [i for i, name in enumerate(names) if numeric[i] and name and name != sample_key]
        self._described = [
            i for i, name in enumerate(names) if name and (not numeric[i] or name == sample_key)
        ]
        if not self._values:
            raise ValueError(f"{self.path} has no column of numbers under a heading; it has {listed(names)}")
        self.markers = tuple(names[i] for i in self._values)
        if is_cytometry(self.markers):
            # FlowJo heads a column with "channel :: label".
            channels, _, labels = zip(*(name.partition(" :: ") for name in self.markers), strict=True)
            self.channels, self.markers = channels, marker_names(channels, labels)
            self.intensities, self.processed = True, any(map(COMPENSATED.match, channels))


class Head(NamedTuple):
    """The beginning of a text table."""

    names: list[str]
    rows: list[list[str]]
    delimiter: str
    start: int
    """The byte after the headings."""

    def numeric(self) -> list[bool]:
        """Say which columns mostly hold numbers. A stray word among them is an error when it is read."""
        filled = [[row[i] for row in self.rows if row[i] not in MISSING] for i in range(len(self.names))]
        return [2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) >= len(cells) for cells in filled]


def read_head(path: Path) -> Head:
    """Find the headings of a text table, below any titles, and its first rows."""
    with _open(path) as file:
        lines = (file.read(_HEAD_BYTES) + file.readline(_PIECE_BYTES)).splitlines(keepends=True)[:100]
    try:
        text = [line.decode("utf-8-sig") for line in lines]
        delimiter = find_delimiter("".join(text))
        split = [next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []) for line in text]
    except (UnicodeDecodeError, csv.Error) as error:
        raise ValueError(f"Cannot read {path} ({error}); save it as 'CSV UTF-8'") from None
    rows = {i: cells for i, row in enumerate(split) if any(cells := [cell.strip() for cell in row])}
    if not rows:
        raise ValueError(f"{path} is empty; leave it out")
    # A title fills a cell or two, and the headings most of a row.
    filled = {i: sum(map(bool, row)) + (not row[0]) for i, row in rows.items()}
    line = next(i for i, count in filled.items() if 2 * count > max(filled.values()))
    names, body = rows[line], [row for i, row in rows.items() if i > line]
    if body and all(len(row) == len(names) + 1 for row in body):
        # R's write.table has no heading above the row names; other programs end each row with a delimiter.
        names = ["", *names] if any(row[-1] for row in body) else [*names, ""]
    if all(_NUMBER.fullmatch(name) for name in names if name) and not _counts_columns(names):
        raise ValueError(f"{path} begins with numbers; add a first row that names the markers")
    body = [row for row in body if len(row) == len(names)]
    return Head(names, body, delimiter, sum(map(len, lines[: line + 1])))


def _counts_columns(names: Sequence[str]) -> bool:
    """Tell the headings that pandas gives to the columns of an array."""
    given = list(filter(None, names))
    return given == list(map(str, range(len(given))))


class CsvSource(TableFileSource):
    """A text table. Opening it counts the rows, and notes where each piece begins."""

    def __init__(self, path: Path, sample_key: str | None) -> None:
        super().__init__(path)
        head = read_head(self.path)
        self._name_columns(head.names, head.numeric(), sample_key)
        self._delimiter = head.delimiter
        commas = {row[i] for row in head.rows for i in self._values if "," in row[i]}
        points = any("." in row[i] for row in head.rows for i in self._values)
        # Where 1,200 could be either, it is refused when it is read.
        self._decimal = (
            "," if not points and (head.delimiter == ";" or "." not in decimal_marks(commas)) else "."
        )
        self._offsets, self.n_cells = [head.start], 0
        self._starts: list[int] = []
        with _open(self.path) as file:
            file.seek(head.start)
            while piece := file.read(_PIECE_BYTES):
                piece += file.readline()
                self._offsets.append(self._offsets[-1] + len(piece))
                self._starts.append(self.n_cells)
                self.n_cells += self._filled_lines(piece).count(b"\n")

    def annotations(self) -> pd.DataFrame:
        self.check_unchanged()
        if not self._described or not self.n_cells:
            return pd.DataFrame(index=range(self.n_cells))
        with _open(self.path) as file:
            pieces = [self._parse(file, i, self._described, pa.string()) for i in range(len(self._starts))]
        table = pa.concat_tables(pieces)
        table = pa.table(list(map(pyarrow.compute.utf8_trim_whitespace, table.columns)), table.column_names)
        frame = table.to_pandas(strings_to_categorical=True)
        return frame.set_axis([self._names[i] for i in self._described], axis="columns")

    def _read(self, columns: Index, rows: Index) -> Iterator[Values]:
        wanted = [self._values[column] for column in columns]
        with _open(self.path) as file:
            for piece, part in by_piece(rows, self._starts):
                table = self._parse(file, piece, wanted, pa.float64())
                yield _picked(table, rows[part] - self._starts[piece], np.float64)

    def _filled_lines(self, piece: bytes) -> bytes:
        """End every line alike, and drop the empty ones."""
        piece = piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in piece else piece
        piece = b"\n" + piece + b"\n" * (not piece.endswith(b"\n"))
        return re.sub(rb'\n[ "%s]*(?=\n)' % self._delimiter.encode(), b"", piece)[1:]

    def _parse(self, file: Any, piece: int, columns: Sequence[int], kind: pa.DataType) -> pa.Table:
        file.seek(self._offsets[piece])
        lines = self._filled_lines(file.read(self._offsets[piece + 1] - self._offsets[piece]))
        wanted = list(map(str, columns))
        if not lines:
            return pa.table([pa.array([], kind)] * len(wanted), wanted)
        keys = list(map(str, range(len(self._names))))
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(lines),
                pyarrow.csv.ReadOptions(column_names=keys, use_threads=False, block_size=len(lines)),
                pyarrow.csv.ParseOptions(delimiter=self._delimiter),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(wanted, kind),
                    include_columns=wanted,
                    null_values=sorted(MISSING),
                    decimal_point=self._decimal,
                ),
            )
            if table.num_rows != lines.count(b"\n"):
                raise pa.ArrowInvalid("a value in quotes runs over several lines")
        except pa.ArrowInvalid as error:
            cause = re.sub(
                r"CSV column #(\d+)", lambda found: f"column {self._names[int(found[1])]!r}", str(error)
            )
            cause = re.sub(
                r"Row #(\d+)", lambda found: f"cell {self._starts[piece] + int(found[1]):,}", cause
            )
            raise ValueError(
                f"Cannot read {self.path} ({cause}); it needs one line per cell, with plain numbers "
                "for the markers"
            ) from None
        return table


class ParquetSource(TableFileSource):
    """A Parquet file."""

    def __init__(self, path: Path, sample_key: str | None) -> None:
        super().__init__(path)
        with self._opened() as file:
            fields, metadata = file.schema_arrow, file.metadata
        index = (fields.pandas_metadata or {}).get("index_columns", [])
        kinds = [pa.null() if field.name in index else field.type for field in fields]
        numeric = [pa.types.is_floating(kind) or pa.types.is_integer(kind) for kind in kinds]
        self._name_columns(fields.names, numeric, sample_key)
        self._dtype = np.float32 if all(kinds[i] == pa.float32() for i in self._values) else np.float64
        sizes = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
        self._starts, self.n_cells = np.cumsum([0, *sizes])[:-1], metadata.num_rows

    def annotations(self) -> pd.DataFrame:
        self.check_unchanged()
        with self._opened() as file:
            frame = file.read([self._names[i] for i in self._described]).to_pandas()
        return frame.reset_index(drop=frame.index.name is None)

    def _read(self, columns: Index, rows: Index) -> Iterator[Values]:
        names = [self._names[self._values[column]] for column in columns]
        with self._opened() as file:
            for group, part in by_piece(rows, self._starts):
                left = rows[part] - self._starts[group]
                for batch in file.iter_batches(_BATCH_ROWS, [group], names, use_threads=False):
                    own, left = np.split(left, [np.searchsorted(left, len(batch))])
                    if len(own):
                        yield _picked(batch.select(names), own, self._dtype)
                    if not len(left):
                        break
                    left = left - len(batch)

    @contextmanager
    def _opened(self) -> Iterator[pyarrow.parquet.ParquetFile]:
        try:
            with pyarrow.parquet.ParquetFile(self.path) as file:
                yield file
        except pa.ArrowException as error:
            raise ValueError(f"Cannot read {self.path} ({error}); write it again, or leave it out") from None


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"Cannot read {path} ({error}); copy it again, or leave it out") from None


def _picked(table: pa.Table | pa.RecordBatch, rows: Index, dtype: type) -> Values:
    matrix: Values = np.array([column.to_numpy(zero_copy_only=False) for column in table.columns], dtype)
    return gather(matrix.T, rows, np.arange(len(matrix)))
