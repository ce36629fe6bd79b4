"""Read one FCS file whole."""

from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from pathlib import Path
from threading import Lock

import numpy as np
import pandas as pd
import pyarrow as pa
from anndata import AnnData, settings

from ..data import recipe
from ..data.limits import check_memory
from ._fcs import FcsSource

_SETTINGS = Lock()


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
    rows = np.arange(source.n_cells)
    # Naming the events takes as long as reading them, and anndata's checks of the names take longer still.
    with ThreadPoolExecutor(1) as reader:
        values = reader.submit(source.take, np.arange(n_channels), rows)
        names = pa.array(rows).cast(pa.large_string())
        index = pd.Index(names.to_pandas(deduplicate_objects=False))
    var = pd.DataFrame({"channel": source.channels, "marker": source.labels}, index=list(source.markers))
    keywords = [(key.upper(), value) for key, value in source.keywords().items()]
    uns = {"fcs": pd.DataFrame(keywords, columns=["keyword", "value"])}
    obs = pd.DataFrame(index=pd.Index(pd.arrays.ArrowStringArray(names)))
    with _SETTINGS, settings.override(check_uniqueness=False):
        adata = AnnData(values.result(), obs=obs, var=var, uns=uns)
    adata.obs.index = index  # in pandas' usual type for text, which anndata can save
    if source.applied:
        adata.uns[recipe.RECIPE_KEY] = recipe.dump(source.applied)
    return adata
