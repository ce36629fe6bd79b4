"""Read one FCS file whole."""

from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from ..data import recipe
from ..data.limits import check_memory
from ._fcs import FcsSource


def read_fcs(path: str | PathLike[str], *, scale: bool = True) -> AnnData:
    """Read every event and channel of an FCS or LMD file, in the file's order and uncompensated.

    Parameters
    ----------
    path
        A file of FCS version 2.0 to 3.2. Of several data sets, the first is read.
    scale
        Undo logarithmic amplification (``$PnE``, on integers only) and gain (``$PnG``), and give time in
        seconds. With ``False``, the values are as stored.

    Returns
    -------
    Events by channels, with these fields:

    ``var_names``
        Each channel's label, or its name if the label is missing or repeated.
    ``var["channel"]``, ``var["marker"]``
        The name, ``$PnN``, and the label, ``$PnS``.
    ``uns["fcs"]``
        The keywords, as a table of ``keyword`` and ``value``.
    """
    source = FcsSource(Path(path).expanduser(), scale=scale)
    n_channels = len(source.channels)
    check_memory(4 * source.n_cells * n_channels, str(path), "mmq.io.read_samples reads it in pieces")
    values = source.take(np.arange(n_channels), np.arange(source.n_cells))
    var = pd.DataFrame({"channel": source.channels, "marker": source.labels}, index=list(source.markers))
    keywords = [(key.upper(), value) for key, value in source.keywords().items()]
    adata = AnnData(values, var=var, uns={"fcs": pd.DataFrame(keywords, columns=["keyword", "value"])})
    if source.applied:
        adata.uns[recipe.RECIPE_KEY] = recipe.dump(source.applied)
    return adata
