"""Save a small simulated cohort with every kind of result, or check that a saved one opens whole.

python tests/stored_cohort.py save STEM | check FILE ...
"""

import sys
from pathlib import Path

import anndata as ad
import numpy as np

import mmq_sc as mmq

GETTERS = (
    *("atoms", "weights", "counts", "means", "qc", "embedding", "variance_ratio", "gram", "distances"),
    *("barycenters", "explain", "dispersion", "populations", "abundance", "state", "permanova"),
    *("permutations", "classification", "predictions", "confusion"),
)


def make(raw):
    samples = mmq.pp.gate(mmq.pp.scale(mmq.pp.arcsinh(raw, 2)), {"CD45": (-3, None)})
    cohort = mmq.tl.quantize(samples, 6, n_rare=1, markers=raw.markers[:3], state_markers=raw.markers[3:4])
    for tool in (mmq.tl.lot_embed, mmq.tl.kme_embed, mmq.tl.wasserstein):
        tool(cohort)
    mmq.tl.populations(cohort, 3)
    for tool in (mmq.tl.barycenter, mmq.tl.dispersion, mmq.tl.classify):
        tool(cohort, "condition")
    mmq.tl.permanova(cohort, "condition", n_permutations=19)
    mmq.tl.explain(cohort, "condition", reference="blood")
    for test in (mmq.tl.differential_abundance, mmq.tl.differential_state):
        test(cohort, "condition", reference="blood", paired_by="donor", level="population")
    # The cells of two samples ride along, so that the check does not depend on the simulator.
    cohort.uns["cells"] = {name: raw[name].to_df() for name in list(raw)[:2]}
    return cohort


def check(path):
    cohort = ad.read_zarr(path) if Path(path).suffix == ".zarr" else ad.read_h5ad(path)
    for getter in GETTERS:
        assert len(getattr(mmq.get, getter)(cohort)), getter
    assert len(mmq.get.barycenter(cohort, "blood").points) == 7
    assert mmq.get.distances(cohort, "kme").shape == (12, 12)

    new = mmq.tl.ingest(dict(cohort.uns["cells"]), cohort)
    own = cohort[new.obs_names]
    np.testing.assert_array_equal(mmq.get.counts(new), mmq.get.counts(own))
    np.testing.assert_allclose(mmq.get.embedding(new), mmq.get.embedding(own), atol=1e-5)

    distances = mmq.get.distances(cohort)
    mmq.tl.wasserstein(cohort)
    np.testing.assert_allclose(mmq.get.distances(cohort), distances)


if __name__ == "__main__":
    if sys.argv[1] == "save":
        cohort = make(mmq.datasets.simulate(12, 100))
        cohort.write_h5ad(f"{sys.argv[2]}.h5ad")
        cohort.write_zarr(f"{sys.argv[2]}.zarr")
    else:
        for path in sys.argv[2:]:
            check(path)
