import numpy as np
import pytest
from matplotlib import pyplot

import mmq_sc as mmq


def analysed(samples, groupby, n_atoms, **design):
    cohort = mmq.tl.quantize(samples, n_atoms)
    mmq.tl.lot_embed(cohort)
    mmq.tl.wasserstein(cohort)
    mmq.tl.populations(cohort, 6)
    mmq.tl.barycenter(cohort, groupby)
    mmq.tl.explain(cohort, groupby, reference=design.get("reference"))
    mmq.tl.dispersion(cohort, groupby)
    mmq.tl.permanova(cohort, groupby, paired_by=design.get("paired_by"), n_permutations=199)
    mmq.tl.classify(cohort, groupby, n_splits=6)
    mmq.tl.differential_abundance(cohort, groupby, level="population", **design)
    mmq.tl.differential_state(cohort, groupby, level="population", **design)
    return cohort


@pytest.fixture(scope="session")
def samples():
    return mmq.datasets.simulate(18, 600)


@pytest.fixture(scope="session")
def _cohort(samples):
    return analysed(samples, "condition", 24, reference="healthy marrow", paired_by="donor")


@pytest.fixture
def cohort(_cohort):
    return _cohort.copy()


@pytest.fixture(scope="session")
def awkward(samples):
    """Long names that would break as mathtext, and a sample without metadata."""
    renamed = {"CD13": r"CD13 $\nope^$ with a long label", "CD45": "_CD45"}
    tables = {
        f"_plate $A^$ well {name} of a long export": samples[name].to_df().rename(columns=renamed)
        for name in samples
    }
    odd = mmq.Samples(tables)
    odd.metadata["condition"] = [None, *(f"_{c} at $5^$ a day" for c in samples.metadata["condition"][1:])]
    odd.metadata["donor"] = [np.nan, *np.arange(17) * 1.5]
    with pytest.warns(UserWarning, match="Left out for lack of a value"):
        return odd, analysed(odd, "condition", 24)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")
