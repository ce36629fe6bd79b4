import numpy as np
import pandas as pd
import pytest

import mmq_sc as mmq

CELLS = {"a": [0.0, 1.0, 2.0, 10.0], "b": [3.0, 12.0], "c": [20.0, 21.0]}


def quantized(**options):
    return mmq.tl.quantize({name: pd.DataFrame({"CD3": cells}) for name, cells in CELLS.items()}, **options)


def test_each_sample_weighs_the_same_in_an_atoms_share_and_place():
    points, weights = mmq.get.average(quantized(atoms=[[1], [11], [20]]), ["a", "b"])
    np.testing.assert_allclose(weights, [5 / 8, 3 / 8, 0])
    np.testing.assert_allclose(
        points["CD3"], [(0.75 * 1 + 0.5 * 3) / 1.25, (0.25 * 10 + 0.5 * 12) / 0.75, np.nan]
    )


def test_without_shared_atoms_the_points_are_piled_up():
    points, weights = mmq.get.average(quantized(n_atoms=3, method="individual"))
    assert len(points) == 7
    assert weights @ points["CD3"] == pytest.approx(np.mean([np.mean(cells) for cells in CELLS.values()]))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"samples": []}, "empty"), ({"samples": "z"}, "'z'"), ({"markers": "CD4"}, "'CD4'")],
)
def test_what_the_cohort_lacks_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        mmq.get.average(quantized(n_atoms=2), **options)
