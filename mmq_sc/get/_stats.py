"""Populations and the results of tests."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..data import results, schema
from ..data.messages import UnknownName


def populations(cohort: AnnData, *, key: str = schema.POPULATION) -> pd.DataFrame:
    """Give each atom's ``population`` and its mean ``weight``.

    The table can be edited, or saved as a sheet, and given back to :func:`mmq_sc.tl.populations`.
    """
    data = schema.read(cohort)
    if key not in cohort.var:
        raise UnknownName(f"The atoms have no {key!r} yet; run mmq.tl.populations(cohort) first")
    columns = {schema.POPULATION: pd.Categorical(cohort.var[key]), "weight": data.weights.mean(axis=0)}
    return pd.DataFrame(columns, pd.Index(data.model.atom_names, name="atom"), copy=True)


def abundance(cohort: AnnData, *, key: str = schema.ABUNDANCE) -> pd.DataFrame:
    """Give the result of :func:`mmq_sc.tl.differential_abundance`, a row per atom or population.

    With three or more groups there is a row per compared ``group`` too. ``effect`` is the log2 fold change in
    share, positive if higher than in the reference. ``pvalue`` and its Benjamini-Hochberg ``padj`` discount a
    change that other populations forced; ``pvalue_share`` and ``padj_share`` do not. ``mean``,
    ``mean_reference`` and ``mean_group`` are mean shares. Rows that cannot be tested have NaN.

    ``attrs`` holds ``groupby``, ``reference``, ``groups``, ``paired_by``, ``level`` and a label for the
    ``effect``.
    """
    return _tests(cohort, key, "differential_abundance")


def state(cohort: AnnData, *, key: str = schema.STATE) -> pd.DataFrame:
    """Give the result of :func:`mmq_sc.tl.differential_state`, a row per atom or population and ``marker``.

    ``effect`` is the difference in the marker's mean, on its transformed scale, and ``n_samples`` counts the
    samples with enough cells. The rest is as for :func:`abundance`.
    """
    return _tests(cohort, key, "differential_state")


def permanova(cohort: AnnData, *, key: str = schema.PERMANOVA) -> pd.DataFrame:
    """Give the result of :func:`mmq_sc.tl.permanova`, as one row.

    ``statistic`` is the pseudo-F, and ``r2`` the groups' share of the sum of squares (within pairs, if
    paired). ``thinned`` says whether samples were thinned because the groups differ in cell count.
    """
    record = results.load(schema.read(cohort), key, "permanova")
    table = labelled(record["table"].reset_index(drop=True), record, "groupby", "paired_by")
    table.insert(0, "groupby", table.attrs["groupby"])
    table.insert(1, "distance", str(record["params"]["distance"]))
    table["n_permutations"] = int(record["params"]["n_permutations"])
    return table


def permutations(cohort: AnnData, *, key: str = schema.PERMANOVA) -> pd.Series:
    """Give the pseudo-F of each permutation of :func:`mmq_sc.tl.permanova`, up to the first 10,000."""
    return pd.Series(results.load(schema.read(cohort), key, "permanova")["null"], name="statistic", copy=True)


def labelled(table: pd.DataFrame, record: Mapping[str, Any], *names: str) -> pd.DataFrame:
    """Copy a table, with plain text for its categories and some of the result's entries as ``attrs``."""
    table = table.astype(dict.fromkeys(table.select_dtypes("category"), object)).infer_objects().copy()
    known = {**record["params"], **record}
    table.attrs = {name: np.asarray(known.get(name)).tolist() for name in names}
    return table


def _tests(cohort: AnnData, key: str, tool: str) -> pd.DataFrame:
    record = results.load(schema.read(cohort), key, tool)
    names = ("groupby", "reference", "groups", "paired_by", "level", "effect")
    table = labelled(record["table"].reset_index(drop=True), record, *names)
    if "atom" in table and schema.POPULATION in cohort.var:
        named = cohort.var[schema.POPULATION].astype(object).map(schema.label, na_action="ignore")
        table.insert(1, schema.POPULATION, table["atom"].map(named))
    return table
