"""Merge atoms into named populations."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import compress
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core.populations import cluster_atoms, signatures
from ..data import results, schema
from ..data.limits import check_count
from ..data.messages import listed, unknown
from ..data.schema import label

UNASSIGNED = "unassigned"


def populations(
    cohort: AnnData,
    n_populations: int | None = None,
    *,
    mapping: Mapping[Any, Any] | pd.Series | pd.DataFrame | str | PathLike[str] | None = None,
    key_added: str = schema.POPULATION,
    copy: bool = False,
) -> AnnData | None:
    """Merge atoms into populations by hierarchical clustering, or name them.

    Clustered populations are named by the markers that set them apart, as in ``"CD3+ CD4+"``, and are
    ordered from the largest down.

    Parameters
    ----------
    cohort
        The result of :func:`mmq_sc.tl.quantize`.
    n_populations
        How many clusters to make. Without it and without a mapping, the silhouette decides.
    mapping
        ``{atom: name}``, ``{name: [atoms]}``, a Series, or a table or a sheet's path with the columns
        ``atom`` and ``population`` (or any two, in that order). An existing population may stand in for its
        atoms, which renames or merges it. Atoms that are left out keep their population, or become
        ``"unassigned"``.
    key_added
        The column of ``var`` to write. Other tools read ``"population"``.
    copy
        Return a copy of the cohort with the result, and leave this one alone.

    Returns
    -------
    AnnData or None
        Sets ``var["population"]``. Read it with :func:`mmq_sc.get.populations`.
    """
    data = schema.read(cohort)
    data.require_shared("tl.populations")
    if not isinstance(key_added, str) or not key_added or "/" in key_added:
        raise ValueError(f"key_added must be text without '/'; got {key_added!r}")
    if n_populations is not None or mapping is None:
        names = _clustered(data, n_populations)
    elif key_added in cohort.var:
        names = pd.Categorical(cohort.var[key_added]).rename_categories(label)
    else:
        names = pd.Categorical([UNASSIGNED] * cohort.n_vars)
    if mapping is not None:
        names = _mapped(data.model.atom_names, names, _pairs(mapping))
    adata = cohort.copy() if copy else results.editable(cohort)
    former = pd.Categorical(adata.var.get(key_added, ())).codes
    adata.var[key_added] = names
    if not np.array_equal(former, names.codes):
        adata.uns.pop(f"{key_added}_colors", None)  # they belong to the former populations
    return adata if copy else None


def _clustered(data: schema.Cohort, count: int | None) -> pd.Categorical:
    atoms, markers = data.model.atoms, data.model.markers
    count = None if count is None else check_count("n_populations", count, most=len(atoms))
    weights = np.sort(data.weights, axis=0).mean(axis=0)
    clusters = cluster_atoms(atoms, weights, count)
    names = [
        " ".join(markers[marker] + "-+"[high] for marker, high in signature)
        for signature in signatures(atoms, weights, clusters)
    ]
    total = Counter(names)
    unique = [
        f"{name} ({names[:i].count(name) + 1})" if total[name] > 1 else name for i, name in enumerate(names)
    ]
    return pd.Categorical.from_codes(clusters, unique)


def _pairs(mapping: Any) -> list[tuple[str, str]]:
    """Read any form of mapping as pairs of an atom (or present population) and its new name."""
    if isinstance(mapping, str | PathLike):
        from ..io._table import read_table

        mapping = read_table(mapping, {schema.CELL_ATOM: (), schema.POPULATION: ()})
    if isinstance(mapping, pd.DataFrame):
        mapping = _column(mapping)
    if not isinstance(mapping, Mapping | pd.Series):
        raise ValueError(
            "mapping must be {atom: name}, {name: [atoms]}, a Series, a table or a sheet's path, "
            f"not {type(mapping).__name__}"
        )
    pairs = []
    for key, value in mapping.items():
        listing = isinstance(value, Iterable) and not isinstance(value, str)
        pairs += [(member, key) for member in value] if listing else [(key, value)]
    return [(label(old), label(new)) for old, new in pairs if not pd.isna(new) and label(new).strip()]


def _column(table: pd.DataFrame) -> pd.Series:
    if schema.POPULATION in table and schema.CELL_ATOM in table:
        return table.set_index(schema.CELL_ATOM)[schema.POPULATION]
    if schema.POPULATION in table and (table.index.name == schema.CELL_ATOM or table.shape[1] != 2):
        if not isinstance(table.index, pd.RangeIndex):
            return table[schema.POPULATION]
    elif table.shape[1] == 2:
        return table.set_index(table.columns[0]).iloc[:, 0]
    raise ValueError(
        f"The mapping has the columns {listed(table.columns)}; it needs 'atom' and 'population', or just "
        "two: the atom or present population, then the new name"
    )


def _mapped(atoms: list[str], present: pd.Categorical, pairs: list[tuple[str, str]]) -> pd.Categorical:
    known, renamed = {*atoms, *present.categories}, dict(pairs)
    for old, new in pairs:
        if old not in known:
            raise unknown("atom or population", old, [*present.categories, *atoms])
        if renamed[old] != new:
            raise ValueError(f"The mapping names {old!r} both {new!r} and {renamed[old]!r}; keep one")
    # A name that is an atom's means the atom, and an atom's own entry wins over its population's.
    merged = {old: renamed[old] for old in set(present.categories).difference(atoms) & renamed.keys()}
    kept = [UNASSIGNED if pd.isna(old) else merged.get(old, old) for old in present]
    names = [renamed.get(atom, name) for atom, name in zip(atoms, kept, strict=True)]
    places = [merged.get(old) or _heir(old, present, names) for old in present.categories]
    order = [*places, *renamed.values(), UNASSIGNED]
    order.sort(key=lambda name: name == UNASSIGNED)
    return pd.Categorical(names, list(dict.fromkeys(order))).remove_unused_categories()


def _heir(old: str, present: pd.Categorical, names: list[str]) -> str:
    """Say who has a population's place, and so its colour: itself, or the new name of most of its atoms."""
    new = Counter(name for name in compress(names, present == old) if name not in present.categories)
    return old if old in (*names, UNASSIGNED) or not new else new.most_common(1)[0][0]
