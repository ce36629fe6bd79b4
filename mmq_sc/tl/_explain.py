"""Where, and in which markers, groups of samples differ."""

import numpy as np
from anndata import AnnData

from ..core.depth import confounded_pair
from ..data import embedding, results, schema
from ..data.messages import unknown, warn
from ._depth import depth_notice, thinned
from ._design import check_levels, complete_rows
from ._lot import lot_embed
from ._transport import custom_key


def explain(
    cohort: AnnData,
    groupby: str,
    *,
    reference: object = None,
    key: str = schema.LOT,
    key_added: str = schema.EXPLAIN,
    copy: bool = False,
) -> AnnData | None:
    """Split the squared LOT distance between the means of groups, exactly, by marker and by reference point.

    It describes a difference and does not test it: :func:`mmq_sc.tl.permanova` does. Samples with few cells
    lie elsewhere in the embedding, so if the groups differ in cell count, the deeper ones are first thinned
    to match, with a warning. Without shared atoms there is only the warning.

    Parameters
    ----------
    cohort
        A cohort on which :func:`mmq_sc.tl.lot_embed` was run.
    groupby
        A column of ``obs``. Samples without a value are left out.
    reference
        The group with which each other is compared; by default the first. A column of numbers needs one.
    key
        The LOT embedding to use.
    key_added
        Name of the result, in place of ``explain`` below.
    copy
        Return a copy of the cohort with the result, and leave this one alone.

    Returns
    -------
    AnnData or None
        Sets ``uns["explain"]``. Read it with :func:`mmq_sc.get.explain` and :func:`mmq_sc.get.displacement`.
    """
    data = schema.read(cohort)
    members = complete_rows(data, [groupby])
    groups = data.groups(groupby)[members]
    names = list(groups.categories)
    if len(names) < 2:
        raise ValueError(f"{groupby!r} has fewer than two groups, so there is nothing to compare")
    if reference is None and data.column(groupby).dtype.kind in "fiu":
        raise ValueError(
            f"{groupby!r} holds numbers, and explain compares groups. If they are groups, name the one to "
            f"compare with, as in reference={names[0]}; otherwise cut them into groups first"
        )
    check_levels(groupby, len(names))
    baseline = names[0] if reference is None else schema.label(reference)
    if baseline not in names:
        raise unknown(f"group in {groupby!r} named", baseline, names)
    rows, _, record = embedding.load(data, key, embedding.TOOLS[schema.LOT])
    rows, measure = rows[members], embedding.unpack_measure(data, record)
    codes, n_cells, notice = groups.codes.astype(np.intp), data.n_cells[members], None
    if not data.model.shared:
        notice = depth_notice(groupby, names, codes, n_cells, "Small samples lie elsewhere in the embedding")
    elif confounded_pair(n_cells, codes, np.zeros_like(codes)):
        part = thinned(data, members, codes, seed=0)
        lot_embed(part, reference=measure, support=str(record["params"]["support"]), n_comps=1)
        rows = part.obsm[schema.embedding_key(schema.LOT)]
        notice = f"{groupby!r} is confounded with cell count, so the larger samples were thinned to match"
        warn(notice)
    means = {name: rows[codes == code].mean(axis=0) for code, name in enumerate(names)}
    values = embedding.pack_measure(measure)
    values |= {"start": means.pop(baseline), "ends": np.array(list(means.values())), "groups": list(means)}
    params = {"groupby": groupby, "reference": baseline, "key": None if key == schema.LOT else key}
    return results.store(
        data,
        key_added,
        values | {"notice": notice, "on_atoms": record["params"]["reference"] in ("mean", "barycenter")},
        tool="explain",
        params=params | custom_key(key_added, schema.EXPLAIN),
        obs=[groupby],
        reads=[schema.embedding_key(key)],
        copy=copy,
    )
