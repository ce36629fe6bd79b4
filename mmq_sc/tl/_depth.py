"""Keep a difference in cell count from passing for biology."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core.depth import Counts, confounded_pair, matched_depths, thin
from ..core.linear import Codes
from ..core.seeds import stream
from ..data import schema
from ..data.messages import warn


def depth_notice(name: str, levels: Sequence[str], codes: Codes, n_cells: Counts, harm: str) -> str | None:
    """Warn if groups differ in cell count, and give the warning so that it can be stored."""
    pair = confounded_pair(n_cells, codes, np.zeros_like(codes))
    if pair is None:
        return None
    shallow, deep = (f"{np.median(n_cells[codes == code]):,.0f} in {levels[code]!r}" for code in pair)
    notice = (
        f"{name!r} is confounded with cell count (medians of {shallow} and {deep}). {harm}; "
        "to rule that out, quantize the same number of cells from every sample"
    )
    warn(notice)
    return notice


def thinned(data: schema.Cohort, rows: Codes, groups: Codes, seed: int) -> AnnData:
    """Give these samples as they might have been if no group had more cells than another.

    It needs shared atoms: a sample's own would have been other ones.
    """
    names = data.names[rows]
    counts, n_cells, errors = data.counts[rows], data.n_cells[rows], data.local_error[rows]
    depths = matched_depths(n_cells, groups)
    # Each filled atom's mean uses up one cell's worth of the spread.
    spread = errors * n_cells / np.maximum(n_cells - (counts > 0).sum(axis=1), 1) / len(data.model.markers)
    counts, means = thin(counts, data.means[rows], spread, depths, [stream(seed, name) for name in names])
    thinner = schema.Rows(counts / depths[:, None], means, depths, data.error[rows], errors)
    return schema.build(data.model, thinner, pd.DataFrame(index=names))
