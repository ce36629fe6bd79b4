"""Open a steinbock working directory: cell tables, with their images and masks."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from natsort import natsorted
from numpy.typing import NDArray

from ..core.progress import track
from ..data.convert import Converted
from ..data.messages import listed, warn
from ..data.panel import default_panel
from ..data.samples import Samples
from ..data.source import Source
from ..data.tissue import OBJECT, Region, TissueSource
from ._cell_tables import CsvSource
from ._files import PathLike, absolute, find_files
from ._pixels import read_header, read_mask, read_pixels
from ._sheet import SHEET_COLUMNS, name_samples
from ._table import Table, describe, known_columns, read_table

CELLS = "intensities"

_SHEET_COLUMNS = SHEET_COLUMNS | {"file": ("image", "image_name", "image_id", *SHEET_COLUMNS["file"])}
_PANEL_COLUMNS = {"name": ("antigen", "target"), "channel": (), "keep": (), "marker_class": ()}
_TIFFS = (".tiff", ".tif", ".ome.tiff")
_KEEP = {"true": "1", "false": "0", "": "0"}


def read_steinbock(folder: PathLike, *, metadata: Table | None = None) -> Samples:
    """Open imaging mass cytometry data as steinbock lays it out. Cells and images are read when needed.

    Parameters
    ----------
    folder
        It holds ``intensities/``, with a table for each image, and may hold ``regionprops/``, ``masks/``,
        ``img/`` and ``panel.csv``. Tables and masks are joined on ``Object``. A ``marker_class`` column in
        the panel chooses the markers; without one, DNA and other channels that are no markers are left out.
    metadata
        A sample sheet with a row for each ``image``. Images with the same ``sample_id`` form one sample, so
        that tests count patients. By default each image is a sample.

    Returns
    -------
    Samples of linear intensities. Each cell has its ``image``, ``Object`` and region properties in ``obs``.
    """
    root = absolute(folder)
    if not (root / CELLS).is_dir():
        raise ValueError(
            f"{root} has no folder {CELLS!r}; give the working directory that steinbock measured in"
        )
    paths, sheet = _name_images(find_files(root / CELLS, (".csv",)), metadata)
    tables = {}
    with track("Opening files", len(paths)) as advance:
        for name, path in paths.items():
            tables[name] = _open_table(path)
            advance(1)
    markers = _shared_markers([tables[name] for name in natsorted(tables)])
    panel, stack = _read_panel(root / "panel.csv", markers)

    ids = sheet.pop("sample_id")
    groups = sheet.groupby(ids.rename(None), sort=False)
    differs = groups.nunique() > 1
    if varying := differs.columns[differs.any()].tolist():
        warn(
            f"Column {listed(varying)} differs among the images of sample {differs.any(axis=1).idxmax()!r}, "
            "so it goes to the cells' obs and not to the samples' metadata"
        )
    sources: dict[str, Source] = {
        sample: TissueSource(
            [
                _Files(name, tables[name], root, stack, sheet.loc[name, varying].to_dict())
                for name in natsorted(names)
            ]
        )
        for sample, names in groups.groups.items()
    }
    table = groups.first().drop(columns=varying)
    return Samples(Converted({sample: sources[sample] for sample in table.index}, table, panel, ()))


@dataclass
class _Files(Region):
    """What the folder has of one image."""

    name: str
    table: CsvSource
    root: Path
    stack: tuple[str, ...]
    """The marker in each channel of the image."""
    described: Mapping[str, Any]

    def obs(self) -> pd.DataFrame:
        obs = self.table.annotations().set_axis(_objects(self.table))
        if path := self._find("regionprops", (".csv",)):
            source = _open_table(path)
            values = source.take(np.arange(len(source.markers)), np.arange(source.n_cells))
            properties = pd.DataFrame(values, _objects(source), list(source.markers)).drop(columns=OBJECT)
            obs = obs.join(properties.drop(columns=obs.columns, errors="ignore"))
        return obs.reset_index().assign(**self.described)

    def mask(self) -> NDArray[np.integer] | None:
        if (path := self._find("masks", _TIFFS)) is None:
            return None
        mask = read_mask(path)
        if (image := self._find("img", _TIFFS)) and (shape := read_header(image, 0).shape) != mask.shape:
            raise ValueError(
                f"The mask {path} has shape {mask.shape}, and its image has {shape}; segment it again"
            )
        if len(absent := np.setdiff1d(_objects(self.table), mask)):
            raise ValueError(
                f"The mask {path} lacks object {listed(absent, 4)} of {self.table.path}, so they are from "
                "different segmentations; measure the intensities again"
            )
        return mask if mask.dtype.kind in "iu" else mask.astype(np.int32)

    def channels(self) -> dict[str, NDArray[Any]]:
        if (path := self._find("img", _TIFFS)) is None:
            return {}
        header = read_header(path, 0)
        if len(header.channels) != len(self.stack):
            raise ValueError(
                f"{path} has {len(header.channels)} channels, and the panel keeps {len(self.stack)}; "
                "restore the panel.csv that the images were made with"
            )
        return dict(zip(self.stack, read_pixels(path, header).T.reshape(-1, *header.shape), strict=True))

    def _find(self, folder: str, endings: Sequence[str]) -> Path | None:
        twin = self.root / folder / self.table.path.relative_to(self.root / CELLS)
        return next(filter(Path.is_file, (twin.with_name(twin.stem + ending) for ending in endings)), None)


def _open_table(path: Path) -> CsvSource:
    source = CsvSource(path, None)
    found = known_columns(source.markers, {OBJECT: ()})
    if not found:
        raise ValueError(f"{path} has no column of numbers named {OBJECT!r}; it has {listed(source.markers)}")
    return source.renamed(tuple(found.get(name, name) for name in source.markers))


def _objects(table: CsvSource) -> pd.Index:
    numbers = table.take(np.array([table.markers.index(OBJECT)]), np.arange(table.n_cells))[:, 0]
    faulty = (
        ~((numbers >= 1) & (numbers < 2**32) & (numbers == np.floor(numbers)))
        | pd.Index(numbers).duplicated()
    )
    if faulty.any():
        raise ValueError(
            f"{table.path} has {OBJECT} {numbers[faulty][0]:g} in row {faulty.argmax() + 1:,}; give each row "
            "its own label in the mask, a whole number from 1"
        )
    return pd.Index(numbers.astype(np.int64), name=OBJECT)


def _name_images(paths: list[Path], metadata: Table | None) -> tuple[dict[str, Path], pd.DataFrame]:
    """Give each image's table, and its row of the sheet with a ``sample_id``."""
    if metadata is None:
        named, sheet = name_samples(paths, None)
        return named, sheet.assign(sample_id=sheet.index)
    sheet = read_table(metadata, _SHEET_COLUMNS)
    if "file" not in sheet and "sample_id" not in sheet:
        raise ValueError(f"{describe(metadata)} needs a column 'image'; it has {listed(sheet.columns)}")
    ids = sheet.pop("sample_id") if "sample_id" in sheet else [""] * len(sheet)
    sheet["file"] = [re.sub(r"(?i)(\.ome)?\.tiff?$", "", name) for name in sheet.get("file", ids)]
    try:
        named, sheet = name_samples(paths, sheet)
    except ValueError as error:
        raise ValueError(str(error).replace(describe(sheet), describe(metadata), 1)) from None
    ids = [own or image for own, image in zip(ids, named, strict=True)]
    return named, sheet.drop(columns="file").assign(sample_id=ids)


def _shared_markers(tables: Sequence[CsvSource]) -> list[str]:
    first = tables[0]
    for table in tables:
        if odd := set(table.markers) ^ set(first.markers):
            raise ValueError(
                f"Only one of {first.path} and {table.path} has {listed(sorted(odd))}; measure all "
                "images with one panel"
            )
    return [marker for marker in first.markers if marker != OBJECT]


def _read_panel(path: Path, markers: list[str]) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Give the samples' panel, and the order of the images' channels."""
    if not path.is_file():
        return default_panel(markers, markers), tuple(markers)
    rows = read_table(path, _PANEL_COLUMNS)
    if "name" not in rows:
        raise ValueError(f"{path} needs a column 'name'; it has {listed(rows.columns)}")
    if "keep" in rows:
        keep = pd.to_numeric(pd.Series([_KEEP.get(cell.casefold(), cell) for cell in rows["keep"]]), "coerce")
        if not keep.isin((0, 1)).all():
            odd = rows["keep"][~keep.isin((0, 1))].unique()
            raise ValueError(f"{path} has {listed(odd)} in its column 'keep'; write 1 or 0")
        rows = rows[keep == 1]
    if absent := [marker for marker in markers if marker not in set(rows["name"])]:
        raise ValueError(
            f"{path} keeps no channel named {listed(absent)}, which the cell tables have; restore the "
            "panel that they were measured with. To leave a marker out, add a column marker_class"
        )
    own = rows.drop_duplicates("name", keep="last").set_index("name").loc[markers]
    return default_panel(markers, own.get("channel", markers), own.get("marker_class")), tuple(rows["name"])
