import anndata as ad
import numpy as np
import ot
import pytest
from clouds import clouds
from transport_cases import METHODS, empirical, measures, pot_costs, small_cohort

import mmq_sc as mmq


@pytest.mark.parametrize(("method", "support"), [("subsampled", "shared"), *((m, "local") for m in METHODS)])
def test_distances_are_pots(method, support):
    cohort = small_cohort(method)
    mmq.tl.wasserstein(cohort, support=support)
    own = measures(cohort, support)
    np.testing.assert_allclose(cohort.obsp["wasserstein"] ** 2, pot_costs(own, own), atol=1e-11)


@pytest.mark.parametrize("seed", range(4))
def test_theorem_3_3_and_propositions_4_2_and_4_3(seed):
    samples = clouds(n_samples=5, n_cells=50, seed=seed)
    cohort = mmq.tl.quantize(samples, 3 + 6 * seed, method="pooled", rng=seed)
    mmq.tl.wasserstein(cohort, support="shared")
    cells = [empirical(frame) for frame in samples.values()]
    true, quantized = pot_costs(cells, cells), cohort.obsp["wasserstein"] ** 2
    error, crossed = cohort.obs["mmq_error"].mean(), pot_costs(cells, measures(cohort, "shared"))

    np.testing.assert_allclose(crossed.diagonal(), cohort.obs["mmq_error"], rtol=1e-6)
    assert ot.emd2(ot.unif(5), ot.unif(5), crossed) == pytest.approx(error, rel=1e-6)
    for lam in (0.1, 1, 10):
        assert quantized.mean() <= (1 + 2 / lam) * true.mean() + (4 + 2 * lam) * error
    assert quantized[:2, :2].mean() <= 3 * true[:2, :2].mean() + 6 * 5 / 2 * error
    assert quantized[:2, 2:].mean() >= true[:2, 2:].mean() / 3 - (5 / 2 + 5 / 3) * error


@pytest.mark.parametrize("cut", [1, 3, 5])
def test_subsets_work_and_the_zeros_of_concat_are_refused(cut):
    cohort = small_cohort()
    mmq.tl.wasserstein(cohort)
    rows = [4, 0, 2]
    np.testing.assert_array_equal(mmq.get.distances(cohort[rows]), mmq.get.distances(cohort).iloc[rows, rows])
    for parts in ([cohort[:cut], cohort[cut:]], [cohort[0], cohort[cut]]):
        with pytest.raises(ValueError, match="has 0 between samples that differ.*mmq.tl.wasserstein"):
            mmq.get.distances(ad.concat(parts, pairwise=True, uns_merge="first"))


def test_twins_may_be_at_zero():
    samples = clouds(2)
    cohort = mmq.tl.quantize(samples | {"twin": samples["s0"]}, 8)
    mmq.tl.wasserstein(cohort)
    assert mmq.get.distances(cohort).loc["s0", "twin"] == 0


def _check_bounds(cohort, samples):
    cells = [empirical(frame) for frame in samples.values()]
    true = np.sqrt(pot_costs(cells, cells).clip(0))
    lower, upper = (bound.to_numpy() for bound in mmq.get.wasserstein_bounds(cohort))
    assert (lower <= true + 1e-6).all()
    assert (true <= upper + 1e-6).all()
    return true, lower, upper


@pytest.mark.parametrize("method", ["subsampled", "individual"])
def test_bounds_hold_the_distance_between_real_cells(method, data_dir):
    samples = mmq.datasets.flowcap_aml20()
    samples = {name: samples[name].to_df().iloc[:300] for name in list(samples)[::5]}
    true, lower, upper = _check_bounds(mmq.tl.quantize(samples, 32, method=method), samples)
    apart = ~np.eye(len(true), dtype=bool)
    assert (upper[apart] < 1.5 * true[apart]).all()
    assert (lower[apart] > 0).all()


def test_bounds_meet_when_every_cell_is_an_atom():
    samples = {name: frame.iloc[:10] for name, frame in clouds(3).items()}
    _, lower, upper = _check_bounds(mmq.tl.quantize(samples, 10, method="individual"), samples)
    np.testing.assert_allclose(lower, upper, atol=1e-6)


@pytest.mark.parametrize("method", ["random", "empirical"])
def test_bounds_need_true_means(method):
    with pytest.raises(ValueError, match="mean in each atom"):
        mmq.get.wasserstein_bounds(small_cohort(method))
