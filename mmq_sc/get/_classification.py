"""How well held-out samples were classified."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..data import results, schema
from ._stats import labelled

_ATTRS = ("target", "use_rep", "group_key", "classifier", "notice")


def classification(cohort: AnnData, *, key: str = schema.CLASSIFY) -> pd.DataFrame:
    """Give the ``accuracy`` and ``balanced_accuracy`` of each split of :func:`mmq_sc.tl.classify`.

    ``attrs["notice"]`` is a sentence if the classes differ in cell count, and otherwise ``None``.
    """
    record = _load(cohort, key)
    truth, predicted = record["truth"], record["predicted"]
    right = pd.DataFrame(np.where(predicted < 0, np.nan, predicted == truth).T)
    scores = {"accuracy": right.mean(), "balanced_accuracy": right.groupby(truth).mean().mean()}
    return labelled(pd.DataFrame(scores).rename_axis("split"), record, *_ATTRS)


def predictions(cohort: AnnData, *, key: str = schema.CLASSIFY) -> pd.DataFrame:
    """Give each classified sample's ``truth``, and how it fared in the ``n_splits`` that held it out.

    ``predicted`` is its most frequent prediction, and ``accuracy`` the share of those splits that were right.
    """
    record = _load(cohort, key)
    names, classes, truth = pd.Index(record["samples"]), list(record["classes"]), record["truth"]
    if not names.isin(cohort.obs_names).all():
        raise ValueError(f"Samples were renamed since they were classified; refresh with {record['call']}")
    votes = np.stack([(record["predicted"] == code).sum(axis=0) for code in range(len(classes))], axis=1)
    tested = votes.sum(axis=1)
    right = votes[np.arange(len(truth)), truth] / np.where(tested, tested, np.nan)
    table = labelled(pd.DataFrame({"accuracy": right, "n_splits": tested}, names), record, *_ATTRS)
    table.insert(0, "truth", pd.Categorical.from_codes(truth, classes))
    table.insert(
        1, "predicted", pd.Categorical.from_codes(np.where(tested, votes.argmax(axis=1), -1), classes)
    )
    return table.loc[cohort.obs_names[cohort.obs_names.isin(names)]]


def confusion(cohort: AnnData, *, key: str = schema.CLASSIFY) -> pd.DataFrame:
    """Count the samples by their true class (rows) and their most frequent held-out prediction (columns)."""
    table = predictions(cohort, key=key)
    classes = table["truth"].cat.categories
    counts = table.groupby(["truth", "predicted"], observed=False).size().to_numpy().reshape(len(classes), -1)
    matrix = pd.DataFrame(counts, classes.rename("truth"), classes.rename("predicted"), copy=True)
    matrix.attrs = table.attrs
    return matrix


def _load(cohort: AnnData, key: str) -> Mapping[str, Any]:
    return results.load(schema.read(cohort), key, "classify")
