"""A weighted cloud of points."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray


class Measure(NamedTuple):
    """A sample, a reference or a barycenter as weighted points."""

    points: pd.DataFrame
    """Points by markers."""
    weights: NDArray[np.float64]
    """The mass on each point; sums to 1."""
