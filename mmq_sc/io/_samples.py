"""Open a study's files as Samples."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path, PureWindowsPath

import pandas as pd

from ..core.progress import track
from ..data import recipe
from ..data.convert import Converted, Selection, split_samples
from ..data.limits import check_samples
from ..data.messages import listed, log
from ..data.metadata import constant_columns
from ..data.samples import Samples
from ._files import PathLike, find_files
from ._formats import SUFFIXES, open_source, sample_files
from ._panel import apply_panel
from ._sheet import describe_samples, name_samples, read_sheet
from ._source import AnnotatedSource, FileSource
from ._spillover import compensation
from ._table import Table


def read_samples(
    source: PathLike | Iterable[PathLike],
    *,
    metadata: Table | None = None,
    panel: Table | None = None,
    compensate: bool | Table = True,
    intersect: bool = False,
    sample_key: str | None = None,
    layer: str | None = None,
    use_rep: str | None = None,
) -> Samples:
    """Open FCS, LMD, CSV, TSV, Parquet, h5ad or zarr files as samples, whose cells are read when needed.

    Parameters
    ----------
    source
        A folder, a glob, a path, or a list of these. Sheets, hidden files and saved cohorts are skipped.
    metadata
        The sample sheet: a CSV, TSV or xlsx file, or a DataFrame. It names files in ``file`` or
        ``file_name``, and ids in ``sample_id``; either is enough. The samples take its other columns, and
        its order.
    panel
        A table that names channels in ``channel`` or ``fcs_colname``. ``antigen`` renames them, and
        ``marker_class`` is ``type`` (fitted), ``state`` (only averaged) or ``none``. Without a panel, every
        channel is fitted but those recognised as bookkeeping, scatter, viability, DNA, beads or barcodes.
    compensate
        ``True`` applies each FCS file's own spillover matrix, unless the file is marked as processed.
        A matrix, as a file or a DataFrame with a row per stain, is applied to all files instead.
    intersect
        Leave out the markers that some files lack, instead of refusing those files.
    sample_key
        For files that hold several samples, the column that says which sample each cell is from.
    layer, use_rep
        For h5ad and zarr, take the values from this layer, or from this entry of ``obsm``, instead of ``X``.

    Returns
    -------
    The samples, with ``metadata``, ``panel`` and, if they are compensated, a first step in their ``recipe``.
    """
    if layer is not None and use_rep is not None:
        raise ValueError("Give layer or use_rep, not both")
    selection = Selection(sample_key, layer, use_rep)
    sheet = pd.DataFrame() if metadata is None else read_sheet(metadata, sample_key)
    in_sheet = {PureWindowsPath(name).name for name in sheet.get("file", ())}
    paths = find_files(
        source, SUFFIXES, skip=(metadata, panel, compensate), choose=partial(sample_files, in_sheet)
    )
    if sample_key is None and len(paths) < len(sheet):
        selection = selection._replace(sample_key=_key_with_ids(paths[0], selection, sheet))
    opened = _one_per_file if selection.sample_key is None else _split_by_key
    sources, table = opened(paths, metadata, selection)
    sources, markers = apply_panel(sources, panel, intersect=intersect)

    applied = recipe.in_common({name: own.applied for name, own in sources.items()})
    samples = Samples(Converted(dict(sources), table, markers, applied), **selection._asdict())
    if step := compensation(sources.values(), compensate):
        samples = samples.with_step(step)
    log.info(repr(samples))
    return samples


def _open_all(paths: Sequence[Path], selection: Selection) -> list[FileSource]:
    sources = []
    with track("Opening files", len(paths)) as advance:
        for path in paths:
            sources.append(open_source(path, selection))
            advance(1)
    return sources


def _one_per_file(
    paths: Sequence[Path], metadata: Table | None, selection: Selection
) -> tuple[dict[str, FileSource], pd.DataFrame]:
    named, table = name_samples(paths, metadata)
    sources = dict(zip(named, _open_all(list(named.values()), selection), strict=True))
    descriptions = [
        (
            _two_rows(source.annotations()) if isinstance(source, AnnotatedSource) else None,
            {name: None},
        )
        for name, source in sources.items()
    ]
    return sources, _with_lifted(table, constant_columns(descriptions))


def _two_rows(cells: pd.DataFrame) -> pd.DataFrame:
    """Shrink a file's annotations to two rows, which differ in the columns that vary."""
    ends = [0, -1] if len(cells) else []
    return pd.DataFrame({key: column.drop_duplicates().array[ends] for key, column in cells.items()})


def _split_by_key(
    paths: Sequence[Path], metadata: Table | None, selection: Selection
) -> tuple[dict[str, FileSource], pd.DataFrame]:
    key, descriptions = str(selection.sample_key), []
    sources: dict[str, FileSource] = {}
    for whole in _open_all(paths, selection):
        if not isinstance(whole, AnnotatedSource):
            raise ValueError(f"{whole.path} is one sample, and cannot be split; leave out sample_key")
        cells = whole.annotations()
        try:
            groups = split_samples(cells, key)
        except ValueError as error:
            raise type(error)(f"In {whole.path}: {error}") from None
        if repeated := sorted(sources.keys() & groups):
            raise ValueError(
                f"Sample {listed(repeated)} is in both {sources[repeated[0]].path} and {whole.path}; "
                "give each its own id, or join the files"
            )
        sources |= {name: whole.part(rows) for name, rows in groups.items()}
        descriptions.append((cells, groups))
    check_samples(len(sources))
    table = constant_columns(descriptions)
    if metadata is not None:
        table = _with_lifted(describe_samples(sources, metadata, key), table)
    return {name: sources[name] for name in table.index}, table


def _key_with_ids(path: Path, selection: Selection, sheet: pd.DataFrame) -> str | None:
    """Find the cell annotation that holds the ids of a sheet which lists more samples than files."""
    source = open_source(path, selection)
    if not isinstance(source, AnnotatedSource) or "sample_id" not in sheet:
        return None
    ids, cells = set(sheet["sample_id"]), source.annotations()
    shared = {key: len(ids.intersection(map(str, column.unique()))) for key, column in cells.items()}
    most = max([2, *shared.values()])
    keys = [key for key, count in shared.items() if count == most]
    if len(keys) > 1 and "sample_id" not in keys and (cells[keys].astype(str).nunique(axis=1) > 1).any():
        raise ValueError(f"In {path}, {listed(keys)} all hold the sheet's ids; choose one as sample_key")
    return min(keys, key=lambda key: key != "sample_id", default=None)


def _with_lifted(sheet: pd.DataFrame, lifted: pd.DataFrame) -> pd.DataFrame:
    """Add what the cells say of their samples, where the sheet does not say it."""
    return sheet.join(lifted[lifted.columns.difference(sheet.columns, sort=False)])
