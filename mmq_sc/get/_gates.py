"""What each gate keeps."""

from typing import Any

import numpy as np
import pandas as pd

from ..core.parallel import Workers
from ..data.cells import Cells
from ..data.gates import Gate
from ..data.samples import as_samples


def gates(samples: Any) -> pd.DataFrame:
    """Count each sample's cells before and after each step that drops some.

    Parameters
    ----------
    samples
        The result of :func:`mmq_sc.pp.gate` or :func:`mmq_sc.pp.drop_nonfinite`. The cells are read.

    Returns
    -------
    A row per sample and gate, in the recipe's order: ``sample``, ``gate``, the cells ``before`` and
    ``after``, and the ``fraction`` kept.
    """
    samples = as_samples(samples)
    steps = samples.pending
    labels = {
        stop: step.label if isinstance(step, Gate) else str(step)
        for stop, step in enumerate(steps, 1)
        if step.drops_cells
    }
    if not labels:
        raise ValueError("These samples have no gate to count; add one with mmq.pp.gate")
    readers = [
        Cells(name, source, steps[:stop], ())
        for name, source in samples.sources.items()
        for stop in (0, *labels)
    ]
    with Workers() as workers:
        counts = np.reshape(list(workers.map(Cells.count, readers, label="Gating")), (len(samples), -1))
    rows = pd.MultiIndex.from_product([list(samples), list(labels.values())], names=["sample", "gate"])
    table = rows.to_frame(index=False).assign(before=counts[:, :-1].ravel(), after=counts[:, 1:].ravel())
    return table.assign(fraction=table["after"] / table["before"])
