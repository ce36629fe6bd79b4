"""The one conversion from whatever a user holds in memory to sources."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.experimental import AnnCollection
from scipy import sparse

from ..core.gather import group_rows
from . import recipe
from .limits import check_samples
from .matrix import ArraySource, MatrixSource, Rows
from .messages import listed, unknown
from .metadata import constant_columns
from .panel import default_panel, is_cytometry
from .source import Source
from .step import Step


class Selection(NamedTuple):
    """Where in an AnnData the samples and their values are."""

    sample_key: str | None = None
    layer: str | None = None
    use_rep: str | None = None


class Converted(NamedTuple):
    """The parts of a :class:`~mmq_sc.Samples`."""

    sources: dict[str, Source]
    metadata: pd.DataFrame
    panel: pd.DataFrame
    applied: tuple[Step, ...]


class TableSource(ArraySource):
    """A DataFrame of cells: its numeric columns are markers, and the others describe the cells."""

    def __init__(self, frame: pd.DataFrame, rows: Rows | None, sample_key: str | None) -> None:
        kinds = [dtype.kind for dtype in frame.dtypes.tolist()]
        names = tuple(map(str, frame.columns.tolist()))
        self.described = [i for i, kind in enumerate(kinds) if kind not in "fiu" or names[i] == sample_key]
        super().__init__(frame, names, rows)
        self.intensities = is_cytometry(names)

    def obs(self) -> pd.DataFrame:
        return self.matrix.iloc[self.rows, self.described]


class AnnDataSource(MatrixSource):
    """Some cells of an AnnData or AnnCollection, from ``X``, a layer or a representation."""

    def __init__(self, adata: Any, markers: tuple[str, ...], rows: Rows, selection: Selection) -> None:
        super().__init__(markers, rows)
        self.adata, self.selection, self._shape = adata, selection, adata.shape

    def open(self) -> AbstractContextManager[Any]:
        self._check_unchanged()
        # Fetched for each read, because the matrix of a view is a copy.
        if isinstance(self.adata, AnnCollection):
            return nullcontext(_CollectionMatrix(self.adata, self.selection))
        return nullcontext(_matrix(self.adata, self.selection))

    def obs(self) -> pd.DataFrame:
        self._check_unchanged()
        return self.adata.obs.iloc[self.rows]

    def _check_unchanged(self) -> None:
        """Refuse to read by positions that scanpy's filters have shifted."""
        axes = 2 if self.selection.use_rep in (None, "X") else 1
        if self.adata.shape[:axes] != self._shape[:axes]:
            raise ValueError(
                f"The AnnData had shape {self._shape} when these Samples were made from it, and now has "
                f"{self.adata.shape}; make them again"
            )


class _CollectionMatrix(NamedTuple):
    collection: AnnCollection
    selection: Selection

    def __getitem__(self, rows: Any) -> Any:
        return _matrix(self.collection[rows], self.selection)


def convert(data: Any, selection: Selection) -> Converted:
    """Wrap every sample in a source, without reading or copying its cells."""
    if selection.layer is not None and selection.use_rep is not None:
        raise ValueError("Give layer or use_rep, not both")
    if isinstance(data, AnnCollection) and selection.sample_key is None:
        data = list(data.adatas)
    if isinstance(data, AnnData | AnnCollection | pd.DataFrame):
        if selection.sample_key is None:
            raise ValueError(
                f"To split one {type(data).__name__} into samples, name the column that says which sample "
                "each cell is from, as in sample_key='sample_id'. If it is one sample, pass {'its id': cells}"
            )
        parts = {"": data}
    elif isinstance(data, Mapping):
        parts = {str(name): part for name, part in data.items()}
        if len(parts) < len(data):
            raise ValueError("Two samples have the same id once written as text; give each its own")
    elif is_list_of_samples(data):
        parts = {str(position): part for position, part in enumerate(data)}
    else:
        advice = (
            "read files with mmq.io.read_samples" if isinstance(data, str | PathLike) else "see mmq.Samples"
        )
        raise TypeError(
            "Samples are a dict or list of AnnData, DataFrames or 2-D arrays, or one AnnData with "
            f"sample_key=, not {type(data).__name__}; {advice}"
        )
    if not parts:
        raise ValueError("There are no samples")

    sources: dict[str, Source] = {}
    origins: dict[str, Any] = {}
    descriptions = []
    for name, part in parts.items():
        table = annotations(part)
        groups = split_samples(table, selection.sample_key) or {name: None}
        if repeated := sources.keys() & groups:
            raise ValueError(
                f"Sample {listed(repeated)} is in several objects; join them with anndata.concat"
            )
        made = _sources(part, groups, selection)
        sources |= made
        origins |= dict.fromkeys(made, part)
        first = next(iter(made.values()))
        if isinstance(first, TableSource):
            table = table.iloc[:, first.described] if first.described else None
        descriptions.append((table if isinstance(table, pd.DataFrame) else None, groups))
    check_samples(len(sources))

    # The first sample by name, so that the order of the markers does not depend on that of the samples.
    leader = min(sources)
    return Converted(
        sources,
        constant_columns(descriptions, selection.sample_key),
        _panel(origins[leader], sources, leader, selection),
        _applied_steps(origins, selection),
    )


def split_samples(table: Any, sample_key: str | None) -> dict[str, Rows | None]:
    """Find each sample's rows, in order of first appearance. Without a key there is nothing to split."""
    if sample_key is None:
        return {}
    if not isinstance(table, pd.DataFrame):
        raise ValueError("sample_key names a column, and arrays have none; pass a dict of arrays without it")
    if sample_key not in table:
        raise unknown("column of cell annotations named", sample_key, table.columns)
    keys = table[sample_key]
    codes, names = (keys.array.codes, keys.cat.categories) if keys.dtype == "category" else keys.factorize()
    if len(codes) == 0:
        raise ValueError("There are no cells")
    if codes.min() < 0:
        raise ValueError(f"{(codes < 0).sum():,} cells have no {sample_key!r}; label them or leave them out")
    check_samples(len(names))
    firsts = {}
    groups = dict(zip(map(str, names), group_rows(codes, len(names)), strict=True))
    for name, rows in groups.items():
        if isinstance(rows, slice) or len(rows):
            firsts[name] = rows.start if isinstance(rows, slice) else rows[0]
    return {name: groups[name] for name in sorted(firsts, key=firsts.__getitem__)}


def is_list_of_samples(data: Any) -> bool:
    """Tell a sequence of samples from one table or a path."""
    if isinstance(data, np.ndarray):
        return data.ndim == 3 or data.dtype == object
    return isinstance(data, Sequence | pd.Series) and not isinstance(data, str | bytes)


def _sources(part: Any, groups: Mapping[str, Rows | None], selection: Selection) -> dict[str, Source]:
    first = next(iter(groups))
    if isinstance(part, AnnData | AnnCollection):
        markers, whole = _markers(part, selection), slice(0, part.n_obs)
        made: dict[str, Source] = {
            name: AnnDataSource(part, markers, whole if rows is None else rows, selection)
            for name, rows in groups.items()
        }
        intensities = _channels(part, selection) is not None or is_cytometry(markers)
        layers = tuple(part.layers) if isinstance(part, AnnData) else ()
        for source in made.values():
            source.intensities, source.layers = intensities, layers
        return made
    if selection.layer is not None or selection.use_rep is not None:
        raise ValueError(
            f"layer and use_rep choose among the matrices of an AnnData; sample {first!r} is not one"
        )
    if isinstance(part, pd.DataFrame):
        part = part.copy(deep=False)  # so that sorting or dropping in place does not shift our positions
        return {name: TableSource(part, rows, selection.sample_key) for name, rows in groups.items()}
    if isinstance(part, str | PathLike):
        raise TypeError(f"Sample {first!r} is a path; read files with mmq.io.read_samples")
    matrix = part.tocsr() if sparse.issparse(part) else part if hasattr(part, "dtype") else np.asarray(part)
    if matrix.ndim != 2 or np.dtype(matrix.dtype).kind not in "fiub":
        raise ValueError(
            f"Sample {first!r} must be a table of numbers, cells by markers; it has shape {matrix.shape} "
            f"and type {matrix.dtype}"
        )
    return {first: ArraySource(matrix, tuple(map(str, range(matrix.shape[1]))))}


def _matrix(adata: Any, selection: Selection) -> Any:
    if selection.use_rep not in (None, "X"):
        return adata.obsm[selection.use_rep]
    return adata.X if selection.layer is None else adata.layers[selection.layer]


def _markers(part: Any, selection: Selection) -> tuple[str, ...]:
    adata = part.adatas[0] if isinstance(part, AnnCollection) else part
    if selection.use_rep not in (None, "X"):
        if selection.use_rep not in adata.obsm:
            raise unknown("representation in obsm named", selection.use_rep, adata.obsm)
        return representation_markers(adata.obsm[selection.use_rep], str(selection.use_rep))
    if selection.layer is not None and selection.layer not in adata.layers:
        raise unknown("layer", selection.layer, filter(None, adata.layers))
    if selection.layer is None and not adata.is_view and adata.X is None:
        raise ValueError("This AnnData has no X; choose its values with layer= or use_rep=")
    return tuple(part.var_names.tolist())


def representation_markers(matrix: Any, use_rep: str) -> tuple[str, ...]:
    """Name the columns of an ``obsm`` entry: ``X_pca`` has ``pca1``, ``pca2`` and so on."""
    if isinstance(matrix, pd.DataFrame):
        return tuple(map(str, matrix.columns))
    return tuple(f"{use_rep.removeprefix('X_')}{column + 1}" for column in range(matrix.shape[1]))


def _var(part: Any, selection: Selection) -> pd.DataFrame:
    describes_values = isinstance(part, AnnData) and selection.use_rep in (None, "X")
    return part.var if describes_values else _NO_VAR


_NO_VAR = pd.DataFrame()


def _channels(part: Any, selection: Selection) -> pd.Series | None:
    return _var(part, selection).get("channel")


def _panel(part: Any, sources: Mapping[str, Source], leader: str, selection: Selection) -> pd.DataFrame:
    classes = _var(part, selection).get("marker_class")
    panel = default_panel(sources[leader].markers, _channels(part, selection), classes)
    # Markers that only other samples have are listed too, so that using them names the sample without.
    layouts = {source.markers for source in sources.values()}
    if extra := sorted({marker for layout in layouts for marker in layout} - set(panel.index)):
        panel = pd.concat(
            [panel, default_panel(extra, classes=None if classes is None else ["none"] * len(extra))]
        )
    tables = [source for source in sources.values() if isinstance(source, TableSource)]
    text = [{table.markers[i] for i in table.described} for table in tables]
    for marker in set().union(*text):
        if not all(marker in names or marker not in t.markers for names, t in zip(text, tables, strict=True)):
            name = next(n for n, s in sources.items() if s in tables and marker in text[tables.index(s)])
            raise ValueError(
                f"Marker {marker!r} holds text in sample {name!r} and numbers in others; convert it"
            )
    return panel.drop(index=list(set().union(*text)))


def _applied_steps(origins: Mapping[str, Any], selection: Selection) -> tuple[Step, ...]:
    """Read the steps that ``X`` has already been through, where cells record them."""
    if selection.layer is not None or selection.use_rep not in (None, "X"):
        return ()
    texts = {recorded(part) or "[]": name for name, part in origins.items()}
    return recipe.in_common({name: recipe.load(text) for text, name in texts.items()})


def recorded(part: Any) -> str | None:
    """Give the recipe that some cells say they have been through."""
    return part.uns.get(recipe.RECIPE_KEY) if isinstance(part, AnnData) else None


def annotations(part: Any) -> Any:
    """Give the table that describes the cells of an AnnData; anything else is its own."""
    return part.obs if isinstance(part, AnnData | AnnCollection) else part
