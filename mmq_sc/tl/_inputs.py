"""What quantization checks before it fits: the markers, the given atoms, and the scale of the values."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from ..core.nearest import nearest
from ..data import limits
from ..data.messages import listed, log, warn
from ..data.panel import named_markers
from ..data.samples import Samples
from ..data.source import Values
from ..data.transforms import OfLinearValues

_LINEAR_ABOVE = 50
"""No usual transform gives values this large: arcsinh of a 32-bit intensity is about 22."""
_DOMINANT_SHARE = 0.9
_FAR = 10
_ENOUGH_CELLS = 10
"""Fewer cells may share a marker's value by chance."""


def choose_markers(
    samples: Samples, markers: Sequence[str] | None, state_markers: Sequence[str] | None, allow_linear: bool
) -> tuple[list[str], list[str]]:
    """Give the markers to fit, and those only to average."""
    state = samples.state_markers if state_markers is None else _named(samples, state_markers)
    if markers is None:
        fitted = [marker for marker in samples.markers if marker not in state]
    else:
        fitted = _named(samples, markers)
    state = [marker for marker in state if marker not in fitted]
    if not fitted:
        raise ValueError("There is no marker to fit; mark some as 'type' in the panel, or pass markers=[...]")
    limits.check_markers(len(fitted) + len(state))
    if not allow_linear:
        _check_transformed(samples, fitted + state)
    log.info("Fitting %d markers: %s", len(fitted), listed(fitted, 60))
    return fitted, state


def check_size(n_samples: int, n_atoms: int, n_markers: int) -> None:
    """Refuse a cohort whose per-atom means would not fit in memory."""
    what = f"The means of {n_samples:,} samples in {n_atoms:,} atoms on {n_markers:,} markers"
    limits.check_memory(8 * n_samples * n_atoms * (n_markers + 3), what, "use fewer atoms or markers")


def given_atoms(atoms: Any, samples: Samples, markers: Sequence[str]) -> NDArray[np.float64]:
    """Check a user's support, and line its columns up with the markers."""
    if isinstance(atoms, AnnData):
        raise TypeError(
            "atoms is a table, such as mmq.get.atoms(cohort); to map onto a cohort, use tl.ingest"
        )
    if isinstance(atoms, pd.DataFrame):
        channels = zip(samples.panel["channel"], samples.panel.index, strict=True)
        aliases = {channel: marker for channel, marker in channels if channel not in samples.panel.index}
        atoms = atoms.rename(columns=str).rename(columns=aliases)
        if missing := [marker for marker in markers if marker not in atoms]:
            raise ValueError(
                f"atoms has no column for marker {listed(missing)}; it has {listed(atoms.columns)}"
            )
        atoms = atoms[list(markers)]
    values = np.array(atoms, np.float64, order="C")
    if values.ndim != 2 or values.shape[1] != len(markers):
        raise ValueError(
            f"atoms must be atoms by {len(markers)} markers ({listed(markers)}), and has shape "
            f"{values.shape}; pass a DataFrame with named columns, or name them with markers=[...]"
        )
    limits.check_count("The number of atoms", len(values), most=limits.MAX_ATOMS)
    if not np.isfinite(values).all():
        raise ValueError("atoms holds NaN or Inf; drop those rows")
    return values


def check_scale(samples: Samples, markers: Sequence[str], points: Values, allow_linear: bool) -> None:
    """Refuse intensities that are still linear, and name a marker that drowns out the others."""
    some = _some(points)
    if not allow_linear and any(source.intensities for source in samples.sources.values()):
        rescaled = {marker for step in samples.recipe for marker in step.rescaled()}
        tops = dict(zip(markers, np.quantile(np.abs(some), 0.995, axis=0), strict=True))
        raw = [marker for marker in markers if marker not in rescaled]
        linear = [marker for marker in raw if tops[marker] > _LINEAR_ABOVE]
        if linear:
            raise ValueError(
                f"Marker {listed(linear, 4)} is still on a linear scale (values reach "
                f"{max(tops[marker] for marker in linear):,.0f}), so the brightest cells would decide "
                "everything. Transform first with mmq.pp.arcsinh(samples, cofactor): about 5 for mass "
                "cytometry, 150 for flow, 1,000 to 6,000 for spectral flow. If the scale is intended, pass "
                "allow_linear=True"
            )
    variances = some.var(axis=0)
    widest = markers[int(variances.argmax())]
    if len(markers) > 2 and variances.max() > _DOMINANT_SHARE * variances.sum():
        warn(
            f"Marker {widest!r} carries {variances.max() / variances.sum():.1%} of the "
            "variance, so the atoms will see little else; transform it, leave it out, or use mmq.pp.scale"
        )


def check_near(atoms: NDArray[np.float64], points: Values) -> None:
    """Warn of given atoms that describe the cells far worse than the cells' own mean does."""
    some = _some(points)
    error, variance = nearest(some, atoms)[1].mean(), some.var(axis=0).sum()
    if 0 < _FAR * variance < error:
        warn(
            f"The given atoms lie far from the cells (mean squared distance {error:.3g}, against a variance "
            f"of {variance:.3g}); were they fitted after the same transforms?"
        )


def check_varying(markers: Sequence[str], points: Values, weights: NDArray[np.float64]) -> None:
    """Refuse a column of a draw that describes the samples, such as an age, among markers of cells."""
    # A drawn cell weighs one over its sample's share of the draw, and samples follow each other.
    spans, start = [], 0
    while start < len(points):
        size = round(1 / weights[start])
        spans += [(start, start + size - 1)] * (size >= _ENOUGH_CELLS)
        start += size
    if len(spans) < 2:
        return
    firsts, lasts = points[np.transpose(spans)]
    suspects = np.flatnonzero((firsts == lasts).all(axis=0) & (firsts != firsts[0]).any(axis=0))
    fixed = [i for i in suspects.tolist() if all((points[a:b, i] == points[b, i]).all() for a, b in spans)]
    if fixed and (firsts != lasts).any():
        raise ValueError(
            f"Column {listed(markers[i] for i in fixed)} has one value in each sample, so it describes the "
            "samples and is no marker. Turn it into text or a category, which makes it metadata, or say what "
            "to fit with markers=[...]"
        )


def _some(points: Values) -> NDArray[np.float64]:
    return points[:: -(-len(points) // 5000)].astype(np.float64)


def _named(samples: Samples, markers: Any) -> list[str]:
    chosen = named_markers(samples.panel, markers)
    if repeated := [name for name, count in Counter(chosen).items() if count > 1]:
        raise ValueError(f"Marker {listed(repeated)} is named twice")
    return chosen


def _check_transformed(samples: Samples, markers: Sequence[str]) -> None:
    """Refuse a channel that a transform passed over because the panel leaves it out."""
    transform = next((step for step in samples.recipe if isinstance(step, OfLinearValues)), None)
    if transform is None:
        return
    settled = {*samples.markers, *samples.state_markers}.union(*(step.rescaled() for step in samples.recipe))
    if linear := [marker for marker in markers if marker not in settled]:
        raise ValueError(
            f"Marker {listed(linear)} is left out by the panel, so {transform.name} passed it over and it is "
            f"still on a linear scale. Give it a marker_class in the panel, or name it in "
            f"mmq.pp.{transform.name} too; if the scale is intended, pass allow_linear=True"
        )
