"""Make a cohort from cohorts."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core.local import error_limit, estimate_kappa
from ..data import schema
from ..data.messages import listed, unknown
from ..data.metadata import joined_categories
from ..data.samples import as_list
from ..data.schema import Cohort, Rows
from ..tl._lot import concat_embeddings


def concat(cohorts: Iterable[AnnData]) -> AnnData:
    """Join cohorts that have the same atoms, such as a cohort and samples ingested into it.

    Metadata and population names are kept, and so is a LOT embedding that all parts have on one reference.
    Distances and summaries describe the parts and are left behind; compute them again.
    """
    if isinstance(cohorts, AnnData | Mapping) or not (adatas := list(cohorts)):
        raise ValueError("Give a list of cohorts, as in mmq.pp.concat([cohort, new])")
    parts = [schema.read(adata) for adata in adatas]
    model = parts[0].model
    if any(part.model.id != model.id for part in parts):
        raise ValueError(
            "These cohorts have different atoms, markers or steps, so their weights cannot be compared; "
            "put the samples of one on the other's atoms with mmq.tl.ingest, or quantize them together"
        )
    names = pd.Index(np.concatenate([part.names for part in parts]))
    if not names.is_unique:
        raise ValueError(
            f"Sample {listed(names[names.duplicated()])} is in several cohorts; drop or rename one"
        )

    columns = {field.name: [getattr(part, field.name) for part in parts] for field in fields(Rows)}
    rows = Rows(**{name: np.concatenate(arrays) for name, arrays in columns.items() if arrays[0] is not None})
    if any(part.model.kappa != model.kappa for part in parts):  # each was quantized on given atoms
        kappa = estimate_kappa(rows.counts, rows.error, rows.local_error)
        model = replace(model, kappa=kappa, error_limit=error_limit(rows.error))
    joined = schema.build(model, rows, _joined_metadata(adatas), _joined_annotations(adatas))
    concat_embeddings(joined, adatas)
    return joined


def subset_atoms(cohort: AnnData, atoms: Any) -> AnnData:
    """Keep only the cells in some atoms, for instance to compare samples on their B cells alone.

    Parameters
    ----------
    cohort
        The result of :func:`~mmq_sc.tl.quantize`. It is not changed.
    atoms
        Names of atoms or of populations, or a mask over the atoms.

    Returns
    -------
    A cohort whose weights, cell counts and errors are those of the kept cells. Atoms keep their names.
    Results of tools are left behind; compute them again.
    """
    data = schema.read(cohort)
    data.require_shared("pp.subset_atoms")
    keep, model = _chosen(data, as_list(atoms)), data.model
    counts = data.counts[:, keep]
    n_cells = counts.sum(axis=1)
    if not n_cells.all():
        raise ValueError(
            f"Sample {listed(data.names[n_cells == 0])} has no cell in these atoms; leave it out first, "
            "as in cohort[mmq.get.counts(cohort)[atoms].sum(axis=1) > 0]"
        )
    weights, means, spread = (
        counts / n_cells[:, None],
        data.means[:, keep],
        cohort.obsm[schema.SPREAD][:, keep],
    )
    shifts = np.nansum((means[:, :, : len(model.markers)] - model.atoms[keep]) ** 2, axis=2)
    error, local_error = (weights * (spread + shifts)).sum(axis=1), (weights * spread).sum(axis=1)
    model = replace(
        model,
        atoms=model.atoms[keep],
        atom_names=cohort.var_names[keep].tolist(),
        params=model.params | {"subset": bool(model.params.get("subset") or not keep.all())},
        error_limit=error_limit(error),
    )
    rows = Rows(weights, means, n_cells, error, local_error, spread=np.array(spread))
    return schema.build(model, rows, cohort.obs, cohort.var[keep])


def _chosen(data: Cohort, wanted: list[Any]) -> np.ndarray:
    names = data.model.atom_names
    if wanted and all(isinstance(item, bool | np.bool_) for item in wanted):
        if len(wanted) != len(names):
            raise ValueError(f"The mask has {len(wanted)} entries, and the cohort {len(names)} atoms")
        keep = np.array(wanted)
    else:
        atoms, labels = pd.Index(names), [schema.label(item) for item in wanted]
        named = schema.POPULATION in data.adata.var
        populations = data.units("population") if named else pd.Categorical([None] * len(names))
        for label in labels:
            if label not in atoms and label not in populations.categories:
                raise unknown("atom or population", label, [*populations.categories, *names])
        keep = atoms.isin(labels) | populations.isin([label for label in labels if label not in atoms])
    if not keep.any():
        raise ValueError("No atom is chosen")
    return keep


def _joined_metadata(adatas: list[AnnData]) -> pd.DataFrame:
    joined = pd.concat([adata.obs for adata in adatas])
    for column in joined:
        dtypes = [adata.obs[column].dtype for adata in adatas if column in adata.obs]
        if all(dtype == "category" for dtype in dtypes):  # pandas would forget the order of the levels
            joined[column] = joined[column].astype(joined_categories(dtypes))
    return joined


def _joined_annotations(adatas: list[AnnData]) -> pd.DataFrame:
    var = adatas[0].var.copy()
    for adata in adatas[1:]:
        for column, values in adata.var.items():
            if column not in var:
                var[column] = values
            elif column == schema.POPULATION and var[column].tolist() != values.tolist():
                raise ValueError(
                    "These cohorts name their atoms differently; give them one naming with "
                    "mmq.tl.populations(other, mapping=cohort.var['population'])"
                )
    return var
