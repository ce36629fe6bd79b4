"""Write labelled events for FlowJo and the like."""

import math
import re
from array import array
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import flowio
import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from ..core.progress import track
from ..data import recipe, schema
from ..data.convert import Selection
from ..data.labels import Labeller
from ..data.limits import check_markers
from ..data.messages import listed
from ..data.replay import like_cohort
from ..data.samples import Samples
from ..data.source import Source
from ._fcs import NOT_INTENSITIES, FcsSource
from ._files import absolute
from ._write_csv import file_names, write_csv

_SHEET, _KEY = "mmq_samples.csv", "mmq_populations.csv"
_LABELS = "mmq_labels"
"""The keyword that lists the channels that we added."""
_OF_THE_OLD_LAYOUT = re.compile(r"\$?(p\d+)?datatype|\$p\d+e|p\d+[begnrs]|.*/.*")


class _Original(NamedTuple):
    """A sample's own channels, as they are written."""

    source: Source
    columns: list[int]
    channels: list[str]
    labels: list[str]
    keywords: dict[str, str]


def write_fcs(
    samples: Any,
    cohort: AnnData,
    folder: str | PathLike[str],
    *,
    overwrite: bool = False,
    sample_key: str | None = None,
) -> list[Path]:
    """Write each sample as an FCS 3.1 file, with its cells' ``atom`` and ``population`` as further channels.

    Events keep their order, and their values from before compensation and transforms. Those that a gate
    drops are labelled -1. Either every file is written, or none.

    Parameters
    ----------
    samples
        The cells, in any form. The cohort's steps are applied to find the labels.
    cohort
        The result of :func:`~mmq_sc.tl.quantize`. There is a ``population`` channel if it has populations.
    folder
        Where to write; not the folder of the samples' own files. ``mmq_samples.csv`` there is a sheet for
        the new files, and ``mmq_populations.csv`` gives the name for each value of ``population``.
    overwrite
        Replace files of the same names.
    sample_key
        As in :func:`~mmq_sc.tl.quantize`.

    Returns
    -------
    The paths of the FCS files, in the order of the samples.
    """
    labeller = Labeller.of(schema.read(cohort))
    samples = like_cohort(samples, labeller.model, Selection(sample_key))
    folder, names = absolute(folder), [f"{stem}.fcs" for stem in file_names(samples)]
    sheet = pd.DataFrame({"file": names, "sample_id": list(samples)})
    tables = {_SHEET: sheet.join(samples.metadata.drop(columns=list(sheet), errors="ignore"), on="sample_id")}
    numbers = {schema.CELL_ATOM: _numbers(schema.read(cohort).units("atom"))}
    if labeller.populations is not None:
        numbers[schema.POPULATION] = _numbers(labeller.populations)
        tables[_KEY] = pd.DataFrame(numbers | {"name": labeller.populations})
    _check_destination(samples, folder, [*names, *tables], overwrite)

    # Drafts go beside their destination, so that moving them is instant.
    place = next(path for path in (folder, *folder.parents) if path.exists())
    with TemporaryDirectory(prefix=".", dir=place) as drafts, track("Writing FCS", len(names)) as advance:
        for sample, name in zip(samples, names, strict=True):
            atoms = labeller.search(samples.cells(sample, labeller.model.markers))[0]
            _write(Path(drafts, name), _original(samples, sample), atoms, numbers)
            advance(1)
        for name, table in tables.items():
            write_csv(table, Path(drafts, name))
        folder.mkdir(parents=True, exist_ok=True)
        for name in (*names, *tables):
            Path(drafts, name).replace(folder / name)
    return [folder / name for name in names]


def _numbers(names: pd.Categorical) -> NDArray[np.int64]:
    """Give each atom's value in a channel: its name where names are numbers, or else 1, 2 and so on."""
    levels = list(map(str, names.categories))
    own = all(re.fullmatch(r"0|[1-9]\d{0,5}", level) for level in levels)
    return np.array([*(map(int, levels) if own else range(1, len(levels) + 1)), -1])[names.codes]


def _check_destination(samples: Samples, folder: Path, names: list[str], overwrite: bool) -> None:
    if not folder.exists():
        return
    if not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file; name a folder to write to")
    inputs = {source.path for source in samples.sources.values() if source.path is not None}
    if any(folder.samefile(home) for path in inputs for home in (path.parent, path.resolve().parent)):
        raise ValueError(f"{folder} holds the samples' own files; write to another folder")
    existing = [name for name in names if (folder / name).exists()]
    if existing and not overwrite:
        raise FileExistsError(
            f"{folder} already has {listed(existing)}; pass overwrite=True, or name another"
        )
    if blocked := [name for name in existing if (folder / name).is_dir()]:
        raise IsADirectoryError(f"{listed(blocked)} in {folder} is a folder; write to another")


def _original(samples: Samples, name: str) -> _Original:
    source = samples.sources[name]
    if isinstance(source, FcsSource):
        return _original_fcs(source)
    panel = samples.panel.drop(index=[schema.CELL_ATOM, schema.POPULATION], errors="ignore")
    panel = panel[panel.index.isin(source.markers)]
    check_markers(len(panel))
    keywords = {} if source.intensities else {NOT_INTENSITIES: "TRUE"}
    if applied := samples.recipe[: len(samples.recipe) - len(samples.pending)]:
        keywords[recipe.RECIPE_KEY] = recipe.dump(applied)
    columns = list(map(source.markers.index, panel.index))
    return _Original(source, columns, panel["channel"].tolist(), panel.index.tolist(), keywords)


def _original_fcs(source: FcsSource) -> _Original:
    keywords = {
        key: value for key, value in source.keywords().items() if not _OF_THE_OLD_LAYOUT.fullmatch(key)
    }
    for number, field in enumerate(source.layout.fields, 1):
        if field.decades:  # floats cannot be stored on a log scale
            top = math.ceil(field.linear(np.array(field.range)))
            keywords |= {f"$p{number}r": str(top), f"$p{number}g": "1"}
    # Labels from an earlier export come last, and are replaced.
    kept = list(source.channels)
    while kept[-1] in keywords.get(_LABELS, "").split(","):
        kept.pop()
    labels = list(source.labels[: len(kept)])
    keywords["$originality"] = "DataModified"
    return _Original(source.without_gain(), list(range(len(kept))), kept, labels, keywords)


class _Promised(array):  # type: ignore[type-arg]
    """Has flowio write the keywords for values that are not in memory, and follow in pieces."""

    length = 0

    def __len__(self) -> int:
        return self.length


def _write(
    path: Path, own: _Original, atoms: NDArray[np.int32], numbers: Mapping[str, NDArray[np.int64]]
) -> None:
    n_own, n_cells = len(own.columns), own.source.n_cells
    labels = np.array([[*values, -1] for values in numbers.values()], "<f4").T
    keywords = own.keywords | {"$fil": path.name, _LABELS: ",".join(numbers)}
    keywords |= {f"$p{n}r": str(int(top) + 1) for n, top in enumerate(labels.max(axis=0), n_own + 1)}
    # Other readers lose their place at a value that begins or ends with the delimiter.
    keywords = {key: kept for key, value in keywords.items() if (kept := value.strip("/"))}
    channels, names = ([name.strip("/") for name in (*part, *numbers)] for part in (own.channels, own.labels))
    events = _Promised("f")
    events.length = n_cells * len(channels)
    with path.open("wb") as file:
        flowio.create_fcs(file, events, channels, names, keywords)
        start = 0
        for chunk in own.source.chunks(np.array(own.columns, np.intp), 0, n_cells):
            file.write(np.hstack([chunk, labels[atoms[start : start + len(chunk)]]], dtype="<f4").data)
            start += len(chunk)
