"""Transforms and gates on a million cells in memory, against the libraries that users call for them."""

from collections.abc import Iterator

import numpy as np
from flowutils import gating, transforms
from harness import Row, timed
from sklearn.preprocessing import StandardScaler

import mmq_sc as mmq

POLYGON = np.array([(0, 0), (400, -50), (900, 300), (700, 900), (200, 600), (-50, 200)], float)


def _stream(samples: mmq.Samples) -> int:
    return sum(map(len, samples.cells("0", samples.markers).chunks()))


def rows() -> Iterator[Row]:
    values = np.random.default_rng(0).lognormal(5, 1.5, (1_000_000, 10)).astype(np.float32) - 100
    plane = values[:, :2].astype(np.float64)
    pairs = {
        "pp.arcsinh": (lambda: mmq.pp.arcsinh([values], 150), "NumPy", lambda: np.arcsinh(values / 150)),
        "pp.logicle": (
            lambda: mmq.pp.logicle([values]),
            "FlowUtils",
            lambda: transforms.logicle(values, None),
        ),
        "pp.scale": (
            lambda: mmq.pp.scale([values]),
            "scikit-learn",
            lambda: StandardScaler().fit_transform(values),
        ),
        "pp.gate, polygon": (
            lambda: mmq.pp.gate([values], polygon=POLYGON, markers=["0", "1"]),
            "FlowUtils",
            lambda: values[gating.points_in_polygon(POLYGON, plane)],
        ),
    }
    for work, (ours, peer, theirs) in pairs.items():
        seconds = timed(lambda ours=ours: _stream(ours()))[0]
        yield Row(f"{work}, 1 million cells x 10 markers", seconds, peer, timed(theirs)[0])
