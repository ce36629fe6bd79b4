import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from studies import folds, study

import mmq_sc as mmq
from mmq_sc.core import permanova as core


def permanova(cohort, groupby="condition", **options):
    return mmq.get.permanova(mmq.tl.permanova(cohort, groupby, copy=True, **options)).iloc[0]


@pytest.mark.parametrize("n_blocks", [1, 10])
def test_in_one_dimension_it_is_analysis_of_variance(n_blocks):
    rng, groups, blocks = np.random.default_rng(1), np.repeat([0, 1, 2], 10), np.arange(30) % n_blocks
    values = rng.normal(size=30) + 0.4 * groups + 3 * blocks
    found = core.permanova(
        np.abs(values[:, None] - values), core.group_basis(groups, blocks), blocks, 9999, rng
    )
    null = sm.OLS(values, np.eye(n_blocks)[blocks]).fit()
    full = sm.OLS(values, np.c_[null.model.exog, np.eye(3)[groups, 1:]]).fit()
    statistic, pvalue, _ = full.compare_f_test(null)
    assert found.statistic == pytest.approx(statistic)
    assert found.r2 == pytest.approx(1 - full.ssr / null.ssr)
    assert found.pvalue == pytest.approx(pvalue, abs=0.02)


@pytest.mark.parametrize("distance", ["lot", "wasserstein"])
def test_a_difference_is_found_with_stored_or_missing_distances(distance):
    cohort = study(fold=folds({0: 3, 1: 3}))
    computed = permanova(cohort, distance=distance)
    assert computed["pvalue"] < 0.005
    assert not computed["thinned"]
    mmq.tl.lot_embed(cohort) if distance == "lot" else mmq.tl.wasserstein(cohort)
    pd.testing.assert_series_equal(permanova(cohort), computed)


def test_labels_move_only_within_pairs():
    # Of the 2**4 ways to swap within four pairs, the true one and its mirror image are the most extreme.
    cohort = study(4, fold=folds({0: 6}), spread=0.05)
    assert permanova(cohort, paired_by="patient", n_permutations=9999)["pvalue"] == pytest.approx(
        1 / 8, abs=0.01
    )


def test_cell_count_alone_is_no_difference():
    cohorts = [study(25, n_atoms=20, depths=(100, 2000), spread=0.05, rng=seed) for seed in range(40)]
    found = pd.DataFrame([permanova(cohort, n_permutations=99) for cohort in cohorts])
    assert found["thinned"].all()
    assert stats.kstest(found["pvalue"], "uniform").pvalue > 0.01


def test_a_shift_within_atoms_survives_thinning_in_any_order():
    cohort = study(depths=(1000, 5000), shift=0.5)
    found = permanova(cohort)
    assert found["thinned"]
    assert found["pvalue"] < 0.005
    pd.testing.assert_series_equal(permanova(cohort[::-1], n_jobs=1), found)


@pytest.mark.parametrize("method", ["individual", "random", "empirical"])
def test_methods_without_shared_atoms(method):
    def tested(few, many):
        rng = np.random.default_rng(0)
        cells = [rng.normal(3 * (i > 5), 1, (many if i > 5 else few, 2)) for i in range(12)]
        cohort = mmq.tl.quantize(cells, 8, method=method)
        cohort.obs["condition"] = np.arange(12) > 5
        return permanova(cohort)

    assert tested(50, 400 if method == "empirical" else 50)["pvalue"] < 0.01
    with pytest.raises(ValueError, match="confounded with cell count.*default method"):
        tested(5, 400)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"paired_by": "condition"}, "confounded"),
        ({"distance": "kme"}, "neither"),
        ({"distance": "euclidean"}, "no result 'euclidean'"),
        ({"n_permutations": 0}, "n_permutations"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        permanova(study(3), **options)


def test_the_kept_permutations_give_the_pvalue():
    cohort = study()
    mmq.tl.permanova(cohort, "condition", n_permutations=99)
    found, null = mmq.get.permanova(cohort).iloc[0], mmq.get.permutations(cohort)
    assert found["pvalue"] == pytest.approx((1 + (null >= found["statistic"]).sum()) / 100)
