"""Simulated imaging mass cytometry of tumor sections."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage

from ..core.seeds import Seed, as_seed, stream
from ..data.limits import MAX_SAMPLES, check_count, check_memory
from ..data.matrix import ArraySource
from ..data.samples import Samples
from ..data.tissue import CENTROID, OBJECT, Region, TissueSource
from ..pp._transforms import arcsinh
from ._simulated import simulated_samples

MARKERS = ("PanCK", "CD3", "SMA", "CD8", "CD20", "CD68", "CD31", "Ki67")
CONDITIONS = ("cold", "inflamed")
COFACTOR = 1.0

# Each population's counts in a pixel; then its percentage in stroma and in nests, in each condition.
_POPULATIONS = {
    "tumor": ((14, 0, 0, 0, 0, 0, 0, 0.3), ((1, 66), (1, 58))),
    "dividing tumor": ((12, 0, 0, 0, 0, 0, 0, 9), ((0, 30), (0, 9))),
    "fibroblasts": ((0, 0, 11, 0, 0, 0, 0, 0), ((66, 0), (36, 0))),
    "vessels": ((0, 0, 2, 0, 0, 0, 10, 0), ((10, 1), (8, 1))),
    "macrophages": ((0, 0, 0, 0, 0, 12, 0.5, 0), ((14, 2), (11, 5))),
    "CD4 T cells": ((0, 9, 0, 0, 0, 0, 0, 0.2), ((6, 0), (16, 3))),
    "CD8 T cells": ((0, 9, 0, 10, 0, 0, 0, 0.8), ((2, 1), (14, 24))),
    "B cells": ((0, 0, 0, 0, 11, 0, 0, 0.2), ((1, 0), (14, 0))),
}
_COUNTS = np.array([counts for counts, _ in _POPULATIONS.values()])
_SHARES = np.array([shares for _, shares in _POPULATIONS.values()], float).transpose(1, 2, 0)
_SPACING = 9
_BACKGROUND = 0.15


def tissue(
    n_samples: int = 8, *, n_images: int = 1, size: int = 256, raw: bool = False, rng: Seed = 0
) -> Samples:
    """Simulate imaging mass cytometry of cold and inflamed tumors, with images and masks.

    Nests of tumor cells lie in stroma. Inflamed tumors have more lymphocytes, CD8 T cells above all, and
    fewer dividing cells. Each cell's values are its mean counts in the image, on eight markers.

    Parameters
    ----------
    n_samples
        The number of samples. The two conditions take turns.
    n_images
        The number of images in each sample.
    size
        The side of an image in pixels. There is about one cell in 90 pixels.
    raw
        Leave out the arcsinh transform, whose cofactor is 1.
    rng
        The seed.

    Returns
    -------
    Samples in memory, shaped as those of :func:`mmq_sc.io.read_steinbock`. Their metadata are ``condition``
    and ``origin`` (``"simulated"``), and each cell has its ``obs["true_population"]``.
    """
    n_samples, n_images = (
        check_count("n_samples", n_samples, most=MAX_SAMPLES),
        check_count("n_images", n_images),
    )
    size, seed = check_count("size", size, 32, 2048), as_seed(rng)
    n_bytes = n_samples * n_images * size**2 * (len(MARKERS) + 3)
    check_memory(n_bytes, "The simulated images", "ask for fewer or smaller ones")
    conditions = np.arange(n_samples) % len(CONDITIONS)
    sources = []
    for position, condition in enumerate(conditions):
        own = stream(seed, f"tissue {position}")
        shares = _SHARES[condition] * own.lognormal(0, 0.25, len(_POPULATIONS))
        counts = _COUNTS * own.lognormal(0, 0.08, len(MARKERS))
        regions = [_Section(f"roi{number + 1}", size, shares, counts, own) for number in range(n_images)]
        sources.append(TissueSource(regions))
    groups = pd.Categorical.from_codes(conditions, CONDITIONS).remove_unused_categories()
    samples = simulated_samples(sources, condition=groups)
    return samples if raw else arcsinh(samples, COFACTOR)


class _Section(Region):
    """A picture that is drawn from known cells, and then measured as a real one would be."""

    def __init__(
        self, name: str, size: int, shares: NDArray[Any], counts: NDArray[Any], rng: np.random.Generator
    ) -> None:
        self.name, self._mask = name, _outlines(size, rng)
        objects = np.arange(1, self._mask.max() + 1)
        area = np.bincount(self._mask.ravel())[1:]

        def means(picture: NDArray[Any]) -> NDArray[np.float64]:
            return np.bincount(self._mask.ravel(), picture.ravel())[1:] / area

        height = means(ndimage.gaussian_filter(rng.standard_normal((size, size)), 2 * _SPACING, mode="wrap"))
        chances = shares[(height > np.median(height)).astype(int)].cumsum(axis=1)
        kinds = (chances < rng.random((len(objects), 1)) * chances[:, -1:]).sum(axis=1)
        levels = counts[kinds] * rng.lognormal(0, 0.25, (len(objects), len(MARKERS)))
        sharp = np.pad(levels, ((1, 0), (0, 0))).T[:, self._mask]
        # The blur spills some of each cell's signal into its neighbors.
        self._image = rng.poisson(ndimage.gaussian_filter(sharp, (0, 0.6, 0.6)) + _BACKGROUND).astype(
            np.uint8
        )

        self.table = ArraySource(np.column_stack(list(map(means, self._image))).astype(np.float32), MARKERS)
        places = dict(zip(CENTROID, map(means, np.indices((size, size))), strict=True))
        truth = pd.Categorical.from_codes(kinds, list(_POPULATIONS))
        self._obs = pd.DataFrame({OBJECT: objects, "area": area, **places, "true_population": truth})

    def obs(self) -> pd.DataFrame:
        return self._obs.copy()

    def mask(self) -> NDArray[np.integer]:
        return self._mask.copy()

    def channels(self) -> dict[str, NDArray[Any]]:
        return dict(zip(MARKERS, self._image, strict=True))


def _outlines(size: int, rng: np.random.Generator) -> NDArray[np.uint16]:
    """Grow cells from a shaken grid of nuclei until they meet, and leave a gap between them."""
    steps = np.arange(_SPACING // 2, size - 3, _SPACING)
    grid = np.stack(np.meshgrid(steps, steps, indexing="ij"), axis=-1).reshape(-1, 2)
    centers = (grid + rng.integers(-3, 4, grid.shape))[rng.random(len(grid)) < 0.92]
    nuclei = np.zeros((size, size), np.uint16)
    nuclei[tuple(centers.T)] = np.arange(1, len(centers) + 1)
    distance, nearest = ndimage.distance_transform_edt(nuclei == 0, return_indices=True)
    mask = nuclei[tuple(nearest)]
    touching = ndimage.maximum_filter(mask, 2) != ndimage.minimum_filter(mask, 2)
    return np.where((distance > 0.65 * _SPACING) | (touching & (nuclei == 0)), 0, mask)
