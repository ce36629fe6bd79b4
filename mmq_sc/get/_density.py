"""Histograms of cells, for plots."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from ..core.seeds import Seed
from ..data.limits import check_count
from ..data.samples import as_list
from ._cells import cells

_MOST_BINS = 2_000
_TAIL = 0.0005


def density(
    samples: Any,
    sample: str | Sequence[str] | None = None,
    *,
    markers: Sequence[str],
    bins: int = 100,
    limits: Sequence[Sequence[float]] | None = None,
    n_cells: int | None = 100_000,
    cohort: AnnData | None = None,
    sample_key: str | None = None,
    rng: Seed = 0,
) -> pd.DataFrame:
    """Give the share of cells in each bin of a grid on two markers. Every sample weighs the same.

    Parameters
    ----------
    samples, sample, n_cells, cohort, sample_key, rng
        As in :func:`cells`.
    markers
        The markers along x and y.
    bins
        The number of bins along each.
    limits
        ``((left, right), (bottom, top))``; by default the range of all but the most extreme cells.

    Returns
    -------
    A table with y down its rows and x along its columns, both labelled by the centres of the bins. Cells
    outside the limits, or that are not finite, are in no bin.
    """
    names, bins = as_list(markers), check_count("bins", bins, 2, _MOST_BINS)
    if len(names) != 2:
        raise ValueError(f"markers must name two markers, for x and y, not {markers!r}")
    table = cells(
        samples, sample, markers=names, n_cells=n_cells, cohort=cohort, sample_key=sample_key, rng=rng
    )
    (x, xs), (y, ys) = (
        _bin(table[name].to_numpy(), bins, span)
        for name, span in zip(names, limits or (None, None), strict=True)
    )
    sizes, inside = np.bincount(table.index.codes), (x >= 0) & (y >= 0)
    mass = 1 / (np.count_nonzero(sizes) * sizes[table.index.codes[inside]])
    shares = np.bincount((y * bins + x)[inside], mass, bins * bins).reshape(bins, bins)
    return pd.DataFrame(shares, pd.Index(ys, name=names[1]), pd.Index(xs, name=names[0]))


def distributions(
    samples: Any,
    markers: Sequence[str] | None = None,
    *,
    bins: int = 60,
    n_cells: int | None = 5_000,
    sample_key: str | None = None,
    layer: str | None = None,
    use_rep: str | None = None,
    rng: Seed = 0,
) -> pd.DataFrame:
    """Give each marker's histogram in each sample, after the recipe.

    Parameters
    ----------
    samples, markers, n_cells, sample_key, layer, use_rep, rng
        As in :func:`cells`.
    bins
        The number of bins. All samples share them, and they span all but the most extreme cells.

    Returns
    -------
    Probability densities, with a row for each ``marker`` and ``value`` (the centre of a bin) and a column for
    each sample.
    """
    bins = check_count("bins", bins, 2, _MOST_BINS)
    table = cells(
        samples,
        markers=markers,
        n_cells=n_cells,
        sample_key=sample_key,
        layer=layer,
        use_rep=use_rep,
        rng=rng,
    )
    names, owners = table.index.categories.rename("sample"), table.index.codes.astype(np.intp)
    sizes, parts = np.bincount(owners, minlength=len(names)).clip(1), {}
    for marker in table:
        places, centres = _bin(table[marker].to_numpy(), bins, None)
        # Bin -1 lands in a first row, which is dropped.
        counts = np.bincount((places + 1) * len(names) + owners, minlength=(bins + 1) * len(names))
        heights = counts.reshape(bins + 1, -1)[1:] / (sizes * (centres[1] - centres[0]))
        parts[marker] = pd.DataFrame(heights, centres, names)
    return pd.concat(parts, names=["marker", "value"])


def _bin(
    values: NDArray[Any], bins: int, span: Sequence[float] | None
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Give each value's bin, or -1, and the centres of the bins."""
    low, high = _span(values) if span is None else span
    if not -np.inf < low < high < np.inf:
        raise ValueError(f"limits must be finite and go from low to high, not {span!r}")
    width = (high - low) / bins
    places = np.minimum((values.astype(np.float64) - low) / width, bins - 1)
    inside = (values >= low) & (values <= high)
    return np.where(inside, places, -1).astype(np.intp), low + width * (np.arange(bins) + 0.5)


def _span(values: NDArray[Any]) -> tuple[float, float]:
    some = values[:: len(values) // 200_000 + 1]
    some = some[np.isfinite(some)]
    low, high = map(float, np.quantile(some, (_TAIL, 1 - _TAIL))) if len(some) else (0.0, 0.0)
    margin = 0.04 * (high - low) or 0.5
    return low - margin, high + margin
