"""scikit-learn transformers, which refit the atoms and the reference in each fold of a cross-validation."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from . import get, tl
from .core.parallel import Workers
from .data import schema
from .data.convert import Selection
from .tl._ingest import project
from .tl._lot import embed_like

__all__ = ["LOTEmbedding", "MeanMeasureQuantizer", "Quantized"]


class Quantized:
    """Quantized samples. To a classifier they are the matrix of weights; :class:`LOTEmbedding` sees more."""

    cohort: AnnData
    """The samples as a cohort."""

    def __init__(self, cohort: AnnData) -> None:
        self.cohort, self.shape = cohort, cohort.shape

    def __len__(self) -> int:
        return self.cohort.n_obs

    def __getitem__(self, key: Any) -> Any:
        rows = key[0] if isinstance(key, tuple) and key[1:] == (...,) else key
        if isinstance(rows, slice | list | np.ndarray):
            return Quantized(self.cohort[rows])
        return np.asarray(self)[key]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(get.weights(self.cohort), dtype)

    def __repr__(self) -> str:
        return "Quantized({} samples, {} atoms)".format(*self.shape)


class MeanMeasureQuantizer(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Fit atoms to a list of samples, and describe any samples by their weights on them.

    ``X`` is a list of arrays, DataFrames or AnnData, or :class:`~mmq_sc.Samples`, which stay lazy. The
    parameters are those of :func:`mmq_sc.tl.quantize`, with ``random_state`` for ``rng``.
    """

    cohort_: AnnData
    """The training samples' cohort."""
    atoms_: NDArray[np.float64]
    """Atoms by markers."""

    def __init__(
        self,
        n_atoms: int = 100,
        *,
        method: str = "subsampled",
        markers: Sequence[str] | None = None,
        layer: str | None = None,
        use_rep: str | None = None,
        n_cells: int | None = None,
        n_rare: int = 0,
        allow_linear: bool = False,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_atoms = n_atoms
        self.method = method
        self.markers = markers
        self.layer = layer
        self.use_rep = use_rep
        self.n_cells = n_cells
        self.n_rare = n_rare
        self.allow_linear = allow_linear
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the atoms. ``y`` is not used."""
        self.cohort_ = tl.quantize(X, state_markers=(), **_options(self))
        self.atoms_ = schema.read(self.cohort_).model.atoms
        return self

    def transform(self, X: Any) -> Quantized:
        """Describe samples on the fitted atoms."""
        check_is_fitted(self)
        return Quantized(project(X, self.cohort_, Selection(), Workers(self.n_jobs)))

    def fit_transform(self, X: Any, y: Any = None) -> Quantized:
        """Fit the atoms and describe the same samples, without a second pass over their cells."""
        return Quantized(self.fit(X).cohort_.copy())

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Give the names of the atoms."""
        check_is_fitted(self)
        return self.cohort_.var_names.to_numpy(object)


class LOTEmbedding(TransformerMixin, BaseEstimator):
    """Embed samples by linearized optimal transport from a reference fitted to the training samples.

    ``X`` is the output of :class:`MeanMeasureQuantizer`, a cohort, or samples of cells, which
    `quantizer` (by default ``MeanMeasureQuantizer()``) then quantizes. The other parameters are those of
    :func:`mmq_sc.tl.lot_embed`, with ``random_state`` for ``rng``.
    """

    cohort_: AnnData
    """The training samples' cohort, with its embedding."""

    def __init__(
        self,
        *,
        reference: Any = "mean",
        support: str = "local",
        n_reference: int = 100,
        quantizer: MeanMeasureQuantizer | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.reference = reference
        self.support = support
        self.n_reference = n_reference
        self.quantizer = quantizer
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the reference. ``y`` is not used."""
        options = _options(self)
        quantizer = options.pop("quantizer") or MeanMeasureQuantizer(n_jobs=self.n_jobs)
        self.cohort_ = _bare(X if isinstance(X, Quantized | AnnData) else clone(quantizer).fit_transform(X))
        tl.lot_embed(self.cohort_, n_comps=1, **options)
        return self

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Give the LOT coordinates of samples."""
        check_is_fitted(self)
        if not isinstance(X, Quantized | AnnData):
            new = project(X, self.cohort_, Selection(), Workers(self.n_jobs))
        else:
            new = _bare(X)
            if schema.read(new).model.id != schema.read(self.cohort_).model.id:
                raise ValueError(
                    "These samples are on other atoms than the training samples; pass their cells"
                )
            with Workers(self.n_jobs) as workers:
                embed_like(new, self.cohort_, workers)
        return np.asarray(new.obsm[schema.embedding_key(schema.LOT)])

    def fit_transform(self, X: Any, y: Any = None) -> NDArray[np.float64]:
        """Fit the reference and give the same samples' coordinates, solving each transport once."""
        return np.array(self.fit(X).cohort_.obsm[schema.embedding_key(schema.LOT)])

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name each coordinate after its reference point and its marker."""
        check_is_fitted(self)
        points = get.reference(self.cohort_).points
        return np.array([f"{point}:{marker}" for point in points.index for marker in points], object)


def _options(estimator: BaseEstimator) -> dict[str, Any]:
    options = estimator.get_params(deep=False)
    options["rng"] = options.pop("random_state")
    return options


def _bare(X: Quantized | AnnData) -> AnnData:
    """Give a cohort of our own to write to, without the caller's results."""
    data = schema.read(X.cohort if isinstance(X, Quantized) else X)
    return schema.build(data.model, data, pd.DataFrame(index=data.names))
