"""The atoms, and each sample's share of them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core.pooling import pool_means, pool_sums
from ..data import schema
from ..data.measure import Measure
from ..data.messages import unknown
from ..data.samples import as_list


def atoms(cohort: AnnData, *, level: str = "atom", state: bool = False) -> pd.DataFrame:
    """Give the position of each atom: atoms by markers.

    Parameters
    ----------
    cohort
        The result of :func:`mmq_sc.tl.quantize`.
    level
        ``"population"`` averages the atoms of each population by their mean weights.
    state
        Add the state markers, as their mean over the cohort's cells in each atom.
    """
    data = schema.read(cohort)
    units, model = data.units(level), data.model
    values, markers = model.atoms, model.markers
    if state:
        overall = _over_samples(data.means[:, :, len(markers) :], data.weights)
        values, markers = np.hstack([values, overall]), model.all_markers
    if level == "population":
        values = pool_means(values[None], data.weights.mean(axis=0)[None], units.codes)[0]
    return pd.DataFrame(values, units.categories.rename(level), pd.Index(markers, name="marker"), copy=True)


def weights(cohort: AnnData, *, level: str = "atom") -> pd.DataFrame:
    """Give each sample's share of cells in each atom, or with ``level="population"`` in each population."""
    data = schema.read(cohort)
    return _by_unit(data, data.weights, level)


def counts(cohort: AnnData, *, level: str = "atom") -> pd.DataFrame:
    """Give each sample's number of cells in each atom, or with ``level="population"`` in each population."""
    data = schema.read(cohort)
    return _by_unit(data, data.counts, level)


def means(cohort: AnnData, marker: str | None = None, *, level: str = "atom") -> pd.DataFrame:
    """Give each sample's own mean of a marker in each atom or population; NaN where it has no cell there.

    Without a marker, give samples by markers: each sample's mean over all its cells.
    """
    data = schema.read(cohort)
    markers = data.model.all_markers
    if marker is None:
        overall = pool_means(data.means, data.weights, np.zeros(cohort.n_vars, np.intp))[:, 0]
        return pd.DataFrame(overall, data.names, pd.Index(markers, name="marker"))
    column, units = _column(data.model, marker), data.units(level)
    values = pool_means(data.means[:, :, [column]], data.weights, units.codes)
    return pd.DataFrame(values[:, :, 0], data.names, units.categories.rename(level))


def measure(cohort: AnnData, sample: str, *, support: str = "local") -> Measure:
    """Give one sample as weighted points: a point per atom, with weight 0 where it has no cell.

    Parameters
    ----------
    cohort
        The result of :func:`mmq_sc.tl.quantize`.
    sample
        The sample's id.
    support
        ``"shared"`` gives the atoms themselves; ``"local"`` moves each towards this sample's mean in it.
    """
    data = schema.read(cohort)
    row, model = data.position(sample), data.model
    points = pd.DataFrame(data.supports(support, [row])[0], model.atom_names, model.markers, copy=True)
    keep = np.ones(cohort.n_vars, bool) if model.shared else data.weights[row] > 0
    return Measure(points[keep], data.weights[row][keep])


def average(
    cohort: AnnData, samples: Sequence[str] | None = None, *, markers: Sequence[str] | None = None
) -> Measure:
    """Give the mixture of some samples, in which each weighs the same.

    Each atom has the samples' mean weight and lies at their own mean in it, or at NaN if they have no cell
    there. Without shared atoms, all their points are piled up.

    Parameters
    ----------
    cohort
        The result of :func:`mmq_sc.tl.quantize`.
    samples
        Their ids; by default all.
    markers
        Fitted or state markers; by default the fitted ones.
    """
    data = schema.read(cohort)
    model = data.model
    rows = [data.position(name) for name in as_list(data.names if samples is None else samples)]
    if not rows:
        raise ValueError("samples is empty; name at least one, or leave it out to average all")
    names = model.markers if markers is None else as_list(markers)
    own, shares = data.means[:, :, [_column(model, name) for name in names]][rows], data.weights[rows]
    if not model.shared:
        return Measure(pd.DataFrame(own[shares > 0], columns=names), shares[shares > 0] / len(rows))
    return Measure(pd.DataFrame(_over_samples(own, shares), model.atom_names, names), shares.mean(axis=0))


def qc(cohort: AnnData) -> pd.DataFrame:
    """Give each sample's ``n_cells``, ``error``, ``local_error``, and whether it is a ``poor_fit``."""
    data = schema.read(cohort)
    columns = {"n_cells": data.n_cells, "error": data.error, "local_error": data.local_error}
    return pd.DataFrame(columns | {"poor_fit": data.error > data.model.error_limit}, data.names)


def _column(model: schema.Model, marker: str) -> int:
    if marker not in model.all_markers:
        raise unknown("marker", marker, model.all_markers)
    return model.all_markers.index(marker)


def _over_samples(means: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return pool_means(means.transpose(1, 0, 2), weights.T, np.zeros(len(weights), np.intp))[:, 0]


def _by_unit(data: schema.Cohort, values: np.ndarray, level: str) -> pd.DataFrame:
    units = data.units(level)
    return pd.DataFrame(pool_sums(values, units.codes), data.names, units.categories.rename(level))
