"""Time the statistics on 1,000 simulated samples."""

from collections.abc import Iterator

import numpy as np
from harness import Row, timed
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import mmq_sc as mmq

N_SAMPLES = 1_000


def rows() -> Iterator[Row]:
    cohort = mmq.tl.quantize(mmq.datasets.simulate(N_SAMPLES + 2, 2_000, separation=0.2))
    mmq.tl.lot_embed(cohort)
    mmq.tl.lot_embed(cohort, reference="gaussian", n_reference=240, key_added="wide")
    cohort.obs["age"] = np.random.default_rng(0).uniform(20, 80, cohort.n_obs)
    design = {"paired_by": "donor", "covariates": ["age"]}
    works = {
        "populations": lambda: mmq.tl.populations(cohort),
        "differential_abundance": lambda: mmq.tl.differential_abundance(cohort, "condition", **design),
        "differential_state": lambda: mmq.tl.differential_state(cohort, "condition", **design),
        "permanova": lambda: mmq.tl.permanova(cohort, "condition", paired_by="donor"),
        "classify, 2,400 coordinates": lambda: mmq.tl.classify(cohort, "condition", use_rep="X_wide"),
    }
    size = f"{cohort.n_obs:,} samples"
    for name, work in works.items():
        yield Row(f"{name}, {size}", timed(work)[0])

    def classify(classifier: object) -> float:
        mmq.tl.classify(cohort, "condition", classifier=classifier)
        return mmq.get.classification(cohort)["accuracy"].mean()

    ours, accuracy = timed(lambda: classify(None))
    theirs, expected = timed(lambda: classify(LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")))
    note = f"accuracy {accuracy:.3f} and {expected:.3f}"
    yield Row(f"classify, 1,000 coordinates, {size}", ours, "scikit-learn's shrinkage LDA", theirs, note)
