"""Samples: the cells of a study, read only when they are needed."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, overload

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core.parallel import Workers
from . import recipe as recipes
from .cells import Cells
from .convert import Converted, Selection, convert
from .display import as_html, as_text
from .label_columns import set_labels
from .limits import check_markers
from .messages import listed, unknown
from .panel import marker_classes
from .source import Source
from .step import Step


class Samples(Mapping[str, AnnData]):
    """A lazy mapping from sample id to cells, with a metadata table and a recipe of preprocessing steps.

    ``samples["p1"]`` reads one sample as an AnnData, with the recipe applied: its ``type`` and ``state``
    markers are in ``X``, and the channels that are left out are in ``obs``. ``samples[["p1", "p2"]]``,
    ``samples[mask]`` and :meth:`subset` choose samples without reading them.

    Parameters
    ----------
    data
        A dict or list of AnnData, DataFrames or 2-D arrays; one AnnData or DataFrame with `sample_key`;
        or an ``AnnCollection``. AnnData may be sparse, backed or Dask-backed. Nothing is copied or changed.
        For files, see :func:`mmq_sc.io.read_samples`.
    sample_key
        The column that says which sample each cell is from.
    layer, use_rep
        Take the values from this layer, or from this entry of ``obsm``, instead of ``X``.
    """

    panel: pd.DataFrame
    """One row per marker: its ``channel``, its ``marker_class``, and the ``reason`` if it is left out."""
    recipe: tuple[Step, ...]
    """The preprocessing steps, in order."""

    def __init__(
        self,
        data: Any,
        *,
        sample_key: str | None = None,
        layer: str | None = None,
        use_rep: str | None = None,
    ) -> None:
        if isinstance(data, Samples):  # as a mere mapping, all their cells would be read
            vars(self).update(vars(as_samples(data, sample_key, layer, use_rep)._copy()))
            return
        self.selection = Selection(sample_key, layer, use_rep)
        parts = data if isinstance(data, Converted) else convert(data, self.selection)
        self.sources: dict[str, Source] = parts.sources
        self._metadata, self.panel, self.recipe = parts.metadata, parts.panel, parts.applied
        self.labeller: Callable[[str], pd.DataFrame] | None = None
        self._n_applied = len(parts.applied)
        self._counts: dict[str, int] = {}

    @property
    def metadata(self) -> pd.DataFrame:
        """One row per sample. Columns added here reach the cohort's ``obs``; a new table is joined by id."""
        return self._metadata

    @metadata.setter
    def metadata(self, table: pd.DataFrame) -> None:
        table, names = table.rename(index=str), pd.Index(self.sources)
        rows = table.index.value_counts().reindex(names)
        if len(unmatched := names[rows != 1]):
            raise ValueError(
                f"The metadata needs one row for sample {listed(unmatched)}, and its index has "
                f"{listed(table.index, 4)}; index it by sample id (join keeps the ids, merge does not)"
            )
        self._metadata = table.loc[names].copy()

    @property
    def markers(self) -> list[str]:
        """The markers that atoms are fitted on."""
        return self._of_class("type")

    @property
    def state_markers(self) -> list[str]:
        """The markers that only get a mean in each atom."""
        return self._of_class("state")

    @property
    def paths(self) -> pd.Series:
        """The file that each sample is read from; ``None`` for one in memory."""
        return pd.Series(
            {name: source.path for name, source in self.sources.items()}, name="path", dtype=object
        )

    @property
    def pending(self) -> tuple[Step, ...]:
        """The steps of the recipe that the stored values have not been through yet."""
        return self.recipe[self._n_applied :]

    @property
    def shape(self) -> tuple[int]:
        """The number of samples. With ``samples[positions, ...]``, this lets scikit-learn split them."""
        return (len(self),)

    @property
    def n_cells(self) -> pd.Series:
        """The number of cells in each sample. After a gate, the first use reads them."""
        with Workers() as workers:
            return pd.Series(self.count(workers), name="n_cells", dtype=np.int64)

    def subset(self, names: Sequence[str] | None = None, /, **conditions: Any) -> Samples:
        """Choose samples by id, by metadata or both, as in ``samples.subset(patient=[1, 2], day=0)``."""
        chosen = list(self) if names is None else [self._known(name) for name in as_list(names)]
        if len(set(chosen)) < len(chosen):
            raise ValueError("A sample is named twice")
        for column, wanted in conditions.items():
            if column not in self.metadata:
                raise unknown("metadata column", column, self.metadata.columns)
            values, wanted = self.metadata[column], as_list(wanted)
            for value in wanted:
                if not values.isin([value]).any():
                    raise unknown(f"sample whose {column} is", value, values.dropna().unique())
            matches = values.isin(wanted)
            chosen = [name for name in chosen if matches[name]]
        if not chosen:
            raise ValueError("No sample is chosen")
        result = self._copy()
        result.sources = {name: self.sources[name] for name in chosen}
        result._metadata = self.metadata.loc[chosen].copy()
        return result

    def with_step(self, step: Step) -> Samples:
        """Give these samples with one more step in their recipe."""
        result = self._copy()
        result.recipe = (*self.recipe, step.fitted(self))
        if step.drops_cells:
            result._counts = {}
        return result

    def cells(self, name: str, markers: Sequence[str]) -> Cells:
        """Give the reader of one sample on some markers."""
        return Cells(name, self.sources[self._known(name)], self.pending, markers)

    def count(self, workers: Workers) -> dict[str, int]:
        """Count the cells that the recipe keeps, at most once."""
        if not any(step.drops_cells for step in self.pending):
            return {name: source.n_cells for name, source in self.sources.items()}
        readers = [self.cells(name, ()) for name in self if name not in self._counts]
        counts = list(workers.map(Cells.count, readers, label="Gating"))
        self._counts.update({cells.name: count for cells, count in zip(readers, counts, strict=True)})
        return {name: self._counts[name] for name in self}

    @overload
    def __getitem__(self, key: str) -> AnnData: ...
    @overload
    def __getitem__(self, key: list[Any] | slice | np.ndarray) -> Samples: ...
    def __getitem__(self, key: Any) -> AnnData | Samples:
        if isinstance(key, tuple) and key[1:] == (...,):
            return self.subset(np.array(list(self), object)[key[0]].tolist())
        if isinstance(key, slice):
            return self.subset(list(self)[key])
        if not pd.api.types.is_list_like(key):
            return self._read(self._known(key))
        if pd.api.types.is_bool_dtype(np.asarray(key)):
            return self.subset(self.metadata.loc[key].index.tolist())
        return self.subset(key)

    def __iter__(self) -> Iterator[str]:
        return iter(self.sources)

    def __len__(self) -> int:
        return len(self.sources)

    def __contains__(self, name: object) -> bool:
        return name in self.sources

    # Mapping's own comparison would read every cell.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return as_html(self)

    def _copy(self) -> Samples:
        result = copy.copy(self)
        result._metadata, result.panel = self.metadata.copy(), self.panel.copy()
        return result

    def _of_class(self, *wanted: str) -> list[str]:
        # Users edit the panel, and a slip must not drop a marker unseen.
        markers = self.panel.index.tolist()
        classes = marker_classes(markers, self.panel["marker_class"].tolist())
        return [marker for marker, own in zip(markers, classes, strict=True) if own in wanted]

    def _known(self, name: Any) -> str:
        if str(name) not in self.sources:
            raise unknown("sample", name, self)
        return str(name)

    def _read(self, name: str) -> AnnData:
        source = self.sources[name]
        var = self.panel.loc[
            self.panel.index.isin(self._of_class("type", "state")), ["channel", "marker_class"]
        ]
        check_markers(len(var))
        others = [
            marker for marker in self.panel.index.difference(var.index) if source.markers.count(marker) == 1
        ]
        cells = self.cells(name, [*var.index, *others])
        values, kept, obs = cells.read(), cells.kept(), source.obs()
        obs = pd.DataFrame(index=np.flatnonzero(kept)) if obs is None else obs[kept].copy()
        for position, marker in enumerate(others, len(var)):
            obs[f"{marker} (channel)" if marker in self.metadata else marker] = values[:, position]
        for column, series in self.metadata.items():
            obs[column] = series.loc[[name]].array.repeat(len(obs))
        if self.labeller is not None:
            set_labels(obs, self.labeller(name)[kept])
        obs.index = obs.index.astype(str)
        var = var.rename_axis(None) if source.intensities else var.rename_axis(None).drop(columns="channel")
        matrix = np.ascontiguousarray(values[:, : len(var)])
        return AnnData(matrix, obs=obs, var=var, uns={recipes.RECIPE_KEY: recipes.dump(self.recipe)})


def as_samples(
    data: Any, sample_key: str | None = None, layer: str | None = None, use_rep: str | None = None
) -> Samples:
    """Accept samples in any form. Every public function that takes samples starts here."""
    wanted = Selection(sample_key, layer, use_rep)
    if not isinstance(data, Samples):
        return Samples(data, **wanted._asdict())
    pairs = zip(Selection._fields, wanted, data.selection, strict=True)
    if late := [option for option, value, own in pairs if value not in (None, own)]:
        raise ValueError(
            f"These Samples have already chosen their values; pass {listed(late)} where they are made, "
            "in mmq.io.read_samples, mmq.Samples or the first mmq.pp step"
        )
    return data


def as_list(value: Any) -> list[Any]:
    """Let one name stand for a list of one."""
    return list(value) if pd.api.types.is_list_like(value) else [value]
