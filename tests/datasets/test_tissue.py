import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import mmq_sc as mmq


def test_a_seed_gives_the_same_tissue():
    few, more, other = (
        mmq.datasets.tissue(n, size=32, rng=rng)["sim001"] for n, rng in [(1, 0), (3, 0), (1, 1)]
    )
    np.testing.assert_array_equal(few.X, more.X)
    assert not np.array_equal(few.X[:5], other.X[:5])
    assert set(few.obs["origin"]) == {"simulated"}


def test_the_populations_and_their_difference_can_be_found():
    samples = mmq.datasets.tissue()
    cohort = mmq.tl.quantize(samples, 30)
    mmq.tl.populations(cohort, 8)
    obs = pd.concat([cells.obs for cells in mmq.tl.assign(samples, cohort).values()])
    assert adjusted_rand_score(obs["true_population"], obs["population"]) > 0.9
    killers = obs.loc[obs["true_population"] == "CD8 T cells", "population"].mode()[0]
    assert mmq.get.enrichment(cohort, "condition", level="population").loc[killers, "inflamed"] > 2


def test_a_size_past_the_limit_is_refused():
    with pytest.raises(ValueError, match="size must be a whole number from 32 to 2,048"):
        mmq.datasets.tissue(size=10**6)
