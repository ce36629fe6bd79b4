"""The paper's two simulations (section 5.1): Gaussians with closed forms, and a rare population."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike, NDArray

from ..core.seeds import Seed, as_seed, stream
from ..data.limits import MAX_MARKERS, MAX_SAMPLES, check_count, check_memory
from ..data.matrix import ArraySource
from ..data.samples import Samples
from ._simulated import SimulatedSource, simulated_samples

Floats = NDArray[np.float64]

_CENTERS = np.array([(-4.0, 2.5), (-3.0, -3.0), (3.0, -2.5), (0.0, 0.5), (4.5, 4.5)])
_SPREADS = np.array([(0.7, 0.5), (0.6, 0.6), (0.5, 0.7), (0.6, 0.5), (0.4, 0.4)])
_RARE_SHARES = {"common": 0.2, "rare": 0.02, "absent": 0.0}


def gaussians(n_samples: int = 20, n_cells: int = 200, *, n_markers: int = 2, rng: Seed = 0) -> Samples:
    """Simulate samples of isotropic Gaussians, for which :func:`closed_forms` knows the exact results.

    Parameters
    ----------
    n_samples, n_cells, n_markers
        The number of Gaussians, of points drawn from each, and of dimensions.
    rng
        The seed of the points. The Gaussians are the same for every seed, so that seeds are trials.

    Returns
    -------
    Samples on the markers ``x1``, ``x2`` and so on. Their metadata give each Gaussian's ``sigma``
    (0.5 to 1.5) and ``mean_x1``, ``mean_x2`` and so on (-2 to 2).
    """
    n_samples = check_count("n_samples", n_samples, most=MAX_SAMPLES)
    shape = (
        n_samples,
        check_count("n_cells", n_cells),
        check_count("n_markers", n_markers, most=MAX_MARKERS),
    )
    check_memory(8 * np.prod(shape, dtype=float), "The simulated points", "ask for fewer")
    markers = tuple(f"x{number}" for number in range(1, n_markers + 1))
    means = stream(0, "means").uniform(-2, 2, (n_samples, n_markers))
    sigmas = stream(0, "sigmas").uniform(0.5, 1.5, n_samples)
    values = stream(as_seed(rng), "points").normal(means[:, None], sigmas[:, None, None], shape)
    columns = {f"mean_{marker}": own for marker, own in zip(markers, means.T, strict=True)}
    return simulated_samples([ArraySource(own, markers) for own in values], sigma=sigmas, **columns)


@dataclass(frozen=True)
class ClosedForms:
    """Exact transport between the isotropic Gaussians N(`means`, `sigmas` squared)."""

    means: Floats
    """Samples by markers."""
    sigmas: Floats
    """Each sample's standard deviation."""

    @property
    def barycenter(self) -> tuple[Floats, float]:
        """The mean and standard deviation of the barycenter, which is Gaussian too."""
        return self.means.mean(axis=0), float(self.sigmas.mean())

    @property
    def distances(self) -> Floats:
        """W2 between all pairs, not squared."""
        return np.linalg.norm(self._places[:, None] - self._places, axis=-1)

    @property
    def dispersion(self) -> float:
        """SS, the mean of the squared distances."""
        return float(2 * self._places.var(axis=0).sum())

    def lot(self, points: ArrayLike) -> Floats:
        """Give the LOT embedding from N(0, I), at some equally weighted points of it, like ``X_lot``."""
        points = np.asarray(points, np.float64)
        moves = (self.sigmas[:, None, None] - 1) * points + self.means[:, None]
        return moves.reshape(len(moves), -1) / np.sqrt(len(points))

    def covariance(self, points: ArrayLike) -> Floats:
        """Give the covariance operator of that embedding, as a matrix over its coordinates."""
        return np.cov(self.lot(points), rowvar=False, bias=True)

    @property
    def _places(self) -> Floats:
        # W2 between isotropic Gaussians is the Euclidean distance between these.
        return np.column_stack([self.means, np.sqrt(self.means.shape[1]) * self.sigmas])


def closed_forms(samples: Samples | AnnData) -> ClosedForms:
    """Give the exact results for samples from :func:`gaussians`, or for their cohort."""
    metadata: Any = samples.metadata if isinstance(samples, Samples) else samples.obs
    means = metadata.filter(regex=r"^mean_x\d+$")
    if means.empty or "sigma" not in metadata:
        raise ValueError("Closed forms are known only for the samples of mmq.datasets.gaussians")
    return ClosedForms(means.to_numpy(copy=True), metadata["sigma"].to_numpy(copy=True))


def rare_population(n_cells: int = 1_000, *, rng: Seed = 0) -> Samples:
    """Simulate three mixtures of the same five Gaussians, of which the last is common, rare or absent.

    Parameters
    ----------
    n_cells
        The points in each sample.
    rng
        The seed.

    Returns
    -------
    Samples on the markers ``x1`` and ``x2``. Their metadata are ``condition`` and the ``rare_share``
    (0.2, 0.02 and 0), and each point has its ``obs["true_population"]``, from ``A`` to ``E``.
    """
    n_cells, seed, sources = check_count("n_cells", n_cells), as_seed(rng), []
    for condition, share in _RARE_SHARES.items():
        draw = stream(seed, condition)
        labels = draw.choice(5, n_cells, p=[*[(1 - share) / 4] * 4, share])
        values = draw.normal(_CENTERS[labels], _SPREADS[labels])
        sources.append(SimulatedSource(values, ("x1", "x2"), labels, tuple("ABCDE")))
    conditions = list(_RARE_SHARES)
    return simulated_samples(
        sources, condition=pd.Categorical(conditions, conditions), rare_share=list(_RARE_SHARES.values())
    )
