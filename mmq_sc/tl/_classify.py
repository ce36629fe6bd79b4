"""Measure how well a label can be predicted from the samples."""

from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray
from scipy import sparse
from threadpoolctl import threadpool_limits

from ..core.classify import shrinkage_lda, stratified_splits
from ..core.linear import Codes, Floats
from ..core.parallel import Workers
from ..core.pooling import pool_means
from ..core.seeds import Seed, as_seed, stream
from ..data import embedding, results, schema
from ..data.limits import check_count
from ..data.messages import listed, unknown
from ._depth import depth_notice
from ._design import complete_rows, group_codes
from ._transport import custom_key

BASELINES = ("weights", "sqrt_weights", "means")
MAX_SPLITS = 10_000


def classify(
    cohort: AnnData,
    target: str,
    *,
    use_rep: str = "X_lot",
    group_key: str | None = None,
    classifier: Any = None,
    n_splits: int = 30,
    test_size: float = 0.33,
    rng: Seed = 0,
    n_jobs: int | None = None,
    key_added: str = schema.CLASSIFY,
    copy: bool = False,
) -> AnnData | None:
    """Measure how well a label is predicted for held-out samples, over stratified random splits.

    This warns if the classes differ in cell count, which a classifier can learn in place of biology.

    Parameters
    ----------
    cohort
        The result of :func:`mmq_sc.tl.quantize`.
    target
        The column of ``obs`` that names the classes. Samples without a value are left out.
    use_rep
        An entry of ``obsm``, or a baseline: ``"weights"``, ``"sqrt_weights"``, or ``"means"`` for each
        sample's plain mean of the fitted markers.
    group_key
        A column, such as the patient, whose samples stay on one side of each split.
    classifier
        Any scikit-learn classifier; by default, linear discriminant analysis with Ledoit-Wolf shrinkage.
        ``LinearDiscriminantAnalysis()`` gives the protocol of Gachon et al.
    n_splits
        The number of splits.
    test_size
        The share of each class that is held out.
    rng
        Seed of the splits, and of a classifier that has none.
    n_jobs
        Threads to use; all usable cores by default.
    key_added
        Name of the result, in place of ``classify`` below.
    copy
        Return a copy of the cohort with the result, and leave this one alone.

    Returns
    -------
    AnnData or None
        Sets ``uns["classify"]``. Read it with :func:`mmq_sc.get.classification`,
        :func:`mmq_sc.get.predictions` and :func:`mmq_sc.get.confusion`.
    """
    data, seed = schema.read(cohort), as_seed(rng)
    n_splits = check_count("n_splits", n_splits, most=MAX_SPLITS)
    if not isinstance(test_size, Real) or not 0 < float(test_size) < 1:
        raise ValueError(f"test_size must be a share between 0 and 1, not {test_size!r}")
    rows = complete_rows(data, [target] if group_key is None else [target, group_key])
    levels, classes = group_codes(data, target, rows)
    features = _features(data, use_rep, rows)
    units = np.arange(len(rows)) if group_key is None else _units(data, group_key, rows, levels, classes)
    predict = _predict_by_lda if classifier is None else partial(_predict_by, _seeded(classifier, seed))
    notice = depth_notice(target, levels, classes, data.n_cells[rows], "A classifier can learn that alone")

    held = stratified_splits(classes, units, n_splits, test_size, stream(seed, "splits"))
    predicted = np.full(held.shape, -1, np.int16)
    with Workers(n_jobs) as workers, threadpool_limits(1, "blas"):
        guesses = workers.map(partial(predict, features, classes), list(held), label="Classifying")
        predicted[held] = np.concatenate(list(guesses))

    values = {"samples": data.names[rows], "classes": levels, "truth": classes, "predicted": predicted}
    params = {"target": target, "use_rep": use_rep, "group_key": group_key, "n_splits": n_splits}
    params |= {"test_size": float(test_size), "rng": seed, **custom_key(key_added, schema.CLASSIFY)}
    params["classifier"] = None if classifier is None else " ".join(repr(classifier).split())
    return results.store(
        data,
        key_added,
        values | {"notice": notice},
        tool="classify",
        params=params,
        obs=[target, group_key],
        reads=[use_rep] if use_rep in cohort.obsm else [],
        copy=copy,
    )


def _features(data: schema.Cohort, use_rep: str, rows: Codes) -> Floats:
    if use_rep == "means":
        fitted = data.means[rows, :, : len(data.model.markers)]
        return pool_means(fitted, data.weights[rows], np.zeros(data.adata.n_vars, np.intp))[:, 0]
    if use_rep in BASELINES:
        data.require_shared(f"use_rep={use_rep!r}")
        return data.weights[rows] if use_rep == "weights" else np.sqrt(data.weights[rows])
    for key in (*data.adata.uns, *embedding.TOOLS):
        if use_rep in (schema.embedding_key(key), schema.pca_key(key)) and embedding.tool_of(data.adata, key):
            embedding.load(data, key)  # refuses one that is missing or stale
    if use_rep not in data.adata.obsm:
        raise unknown("representation named", use_rep, [*data.adata.obsm, *BASELINES])
    table = data.adata.obsm[use_rep]
    if table.ndim != 2 or sparse.issparse(table):
        raise ValueError(f"obsm[{use_rep!r}] must be a dense table of samples by coordinates")
    features = np.asarray(table, np.float64)[rows]
    if (broken := ~np.isfinite(features).all(axis=1)).any():
        raise ValueError(
            f"obsm[{use_rep!r}] has NaN or Inf in sample {listed(data.names[rows[broken]])}; leave those out"
        )
    return features


def _units(data: schema.Cohort, group_key: str, rows: Codes, levels: list[str], classes: Codes) -> Codes:
    units = pd.factorize(data.groups(group_key).codes[rows])[0]
    if lone := [level for code, level in enumerate(levels) if len(set(units[classes == code])) < 2]:
        raise ValueError(
            f"All samples of class {listed(lone)} have the same {group_key!r}, so none can be tested on "
            "what was learnt from another; leave that class out, or choose another group_key"
        )
    return units


def _seeded(classifier: Any, seed: int) -> Any:
    from sklearn.base import clone

    if isinstance(classifier, type) or not all(hasattr(classifier, name) for name in ("fit", "predict")):
        raise ValueError(
            f"classifier must be a scikit-learn classifier such as LogisticRegression(), not {classifier!r}"
        )
    unset = [
        k for k, value in classifier.get_params().items() if k.endswith("random_state") and value is None
    ]
    return clone(classifier).set_params(**dict.fromkeys(unset, seed % 2**32))


def _predict_by_lda(features: Floats, classes: Codes, held: NDArray[np.bool_]) -> Codes:
    return shrinkage_lda(features[~held], classes[~held], features[held]).argmax(axis=1)


def _predict_by(classifier: Any, features: Floats, classes: Codes, held: NDArray[np.bool_]) -> Codes:
    from sklearn.base import clone

    return clone(classifier).fit(features[~held], classes[~held]).predict(features[held])
