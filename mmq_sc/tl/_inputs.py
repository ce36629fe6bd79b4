"""What quantization checks before it fits: the markers, the given atoms, and the scale of the values."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..data import limits
from ..data.messages import listed, log, unknown, warn
from ..data.samples import Samples, as_list
from ..data.source import Values

_LINEAR_ABOVE = 50
"""No usual transform gives values this large: arcsinh of a 32-bit intensity is about 22."""
_DOMINANT_SHARE = 0.9


def choose_markers(
    samples: Samples, markers: Sequence[str] | None, state_markers: Sequence[str] | None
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
    log.info("Fitting %d markers: %s", len(fitted), listed(fitted, 60))
    return fitted, state


def check_size(n_samples: int, n_atoms: int, n_markers: int) -> None:
    """Refuse a cohort whose per-atom means would not fit in memory."""
    what = f"The means of {n_samples:,} samples in {n_atoms:,} atoms on {n_markers:,} markers"
    limits.check_memory(8 * n_samples * n_atoms * (n_markers + 3), what, "use fewer atoms or markers")


def given_atoms(atoms: Any, markers: Sequence[str]) -> NDArray[np.float64]:
    """Check a user's support, and line its columns up with the markers."""
    if isinstance(atoms, pd.DataFrame):
        atoms = atoms.rename(columns=str)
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
    some = points[:: -(-len(points) // 5000)].astype(np.float64)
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


def _named(samples: Samples, markers: Any) -> list[str]:
    """Resolve markers given by name, by channel or as a mask."""
    names, panel = as_list(markers), samples.panel
    if len(names) == len(panel) and all(isinstance(name, bool | np.bool_) for name in names):
        return panel.index[names].tolist()
    known = dict(zip(panel["channel"], panel.index, strict=True)) | {name: name for name in panel.index}
    for name in names:
        if str(name) not in known:
            raise unknown("marker", name, panel.index)
    chosen = [known[str(name)] for name in names]
    if repeated := [name for name, count in Counter(chosen).items() if count > 1]:
        raise ValueError(f"Marker {listed(repeated)} is named twice")
    return chosen
