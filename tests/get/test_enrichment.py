import numpy as np
import pytest

import mmq_sc as mmq


@pytest.fixture
def cohort():
    counts = {"a": (10, 90), "b": (60, 140), "c": (50, 50), "d": (0, 100), "e": (99, 1)}
    cells = {name: np.repeat([[0.0], [1.0]], own, axis=0) for name, own in counts.items()}
    cohort = mmq.tl.quantize(cells, atoms=[[0], [1]])
    cohort.obs["group"] = ["x", "x", "y", "z", None]
    return cohort


def test_each_group_is_set_against_the_other_labelled_samples(cohort):
    found = mmq.get.enrichment(cohort, "group").loc["0"]
    inside, outside = np.array([0.2, 0.5, 0]), np.array([0.25, 0.4 / 3, 0.3])
    assert found.index.tolist() == ["x", "y", "z"]
    np.testing.assert_allclose(found, np.log2((inside + 0.005) / (outside + 0.005)))


def test_one_group_is_refused(cohort):
    with pytest.raises(ValueError, match="'group' has fewer than two"):
        mmq.get.enrichment(cohort[:2], "group")
