"""The dispersion of the samples."""

import pandas as pd
from anndata import AnnData

from ..data import results, schema
from ._stats import labelled


def dispersion(cohort: AnnData, *, key: str = schema.DISPERSION) -> pd.DataFrame:
    """Give the result of :func:`mmq_sc.tl.dispersion`, in squared marker units.

    ``statistic`` is ``"SS"``, ``"WCSS"`` of a ``group``, or ``"BCSS"`` between it and an ``other``. ``value``
    is that of the quantized samples; ``lower`` and ``upper`` hold that of their cells, and need not hold
    ``value``. ``attrs["notice"]`` is a sentence if the groups differ in cell count, and otherwise ``None``.
    """
    record = results.load(schema.read(cohort), key, "dispersion")
    table = labelled(record["table"].reset_index(drop=True), record, "groupby", "support", "notice")
    return table.reindex(columns=["statistic", "group", "other", "value", "lower", "upper"])
