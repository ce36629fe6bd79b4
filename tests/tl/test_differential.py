import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests
from studies import folds, from_counts, study

import mmq_sc as mmq


def abundance(cohort, groupby="condition", **options):
    return mmq.get.abundance(mmq.tl.differential_abundance(cohort, groupby, copy=True, **options))


def state(cohort, groupby="condition", **options):
    return mmq.get.state(mmq.tl.differential_state(cohort, groupby, copy=True, **options))


both = pytest.mark.parametrize("test", [abundance, state])


@both
@pytest.mark.parametrize(
    ("n", "depths", "paired_by"),
    [(4, (3000, 3000), None), (50, (100, 2000), None), (12, (100, 2000), "patient")],
)
def test_level(test, n, depths, paired_by):
    cohorts = (study(n, depths=depths, patients=0.3 * bool(paired_by), rng=seed) for seed in range(50))
    tables = [test(cohort, paired_by=paired_by) for cohort in cohorts]
    assert 0.01 < (pd.concat(tables)["pvalue"].dropna() < 0.05).mean() <= 0.07
    assert np.mean([(table["padj"] < 0.05).any() for table in tables]) <= 0.1


def test_power_is_no_worse_than_wilcoxon():
    ours = theirs = 0
    for seed in range(25):
        cohort = study(6, fold=folds({5: 1.7, 10: 0.6, 20: 1.7}), rng=seed)
        ours += (abundance(cohort)["pvalue"][[5, 10, 20]] < 0.05).sum()
        theirs += (stats.mannwhitneyu(*np.split(cohort.X[:, [5, 10, 20]], 2)).pvalue < 0.05).sum()
    assert ours >= theirs > 25


def test_effect_is_the_log2_fold_change_over_the_reference():
    cohort = study(30, fold=folds({20: 8, 21: 0.125}), spread=0.1)
    table = abundance(cohort)
    assert table.attrs == {
        "groupby": "condition",
        "reference": "ctrl",
        "groups": ["stim"],
        "paired_by": None,
        "level": "atom",
        "effect": "log2 fold change",
    }
    np.testing.assert_allclose(
        table["effect"], np.log2(table["mean_group"] / table["mean_reference"]), atol=0.05
    )
    assert table.query("padj < 0.01")["atom"].tolist() == ["20", "21"]
    flipped = abundance(cohort, reference="stim")
    np.testing.assert_allclose(flipped["effect"], -table["effect"], atol=1e-6)
    np.testing.assert_allclose(flipped["pvalue"], table["pvalue"])


@pytest.mark.parametrize("fold", [5, 0.05])
def test_one_population_changing_does_not_make_the_others_discoveries(fold):
    table = abundance(study(20, fold=folds(dict.fromkeys(range(4), fold))))
    assert (table["padj_share"][4:] < 0.05).mean() > 0.8
    assert (table["padj"][:4] < 1e-6).all()
    assert (table["padj"][4:] < 0.05).mean() <= 0.05


@pytest.mark.parametrize("n_changed", [15, 21])
def test_a_large_population_that_expands_is_not_taken_for_the_background(n_changed):
    table = abundance(study(20, fold=folds(dict.fromkeys(range(30 - n_changed, 30), 4))))
    assert (table["padj"][-n_changed:] < 0.05).all()
    assert (table["effect"][-n_changed:] > 0).all()


def test_empty_and_rare_atoms_stay_out_of_the_correction():
    counts = mmq.get.counts(study()).to_numpy().copy()
    counts[:, -3:] = 0
    counts[0, -2], counts[8:, -3] = 4, 30
    cohort = from_counts(counts, {"condition": np.repeat(["a", "b"], 8)})
    shares, means = abundance(cohort), state(cohort)
    assert shares["atom"][shares["pvalue"].isna()].tolist() == ["28", "29"]
    assert shares["padj"][27] < 1e-4
    assert 5 < shares["effect"][27] < 12
    assert set(means["atom"][means["effect"].isna()]) == {"27", "28", "29"}
    for table in (shares, means):
        tested = table.dropna(subset="pvalue")
        assert table["padj"].count() == len(tested)
        np.testing.assert_allclose(tested["padj"], multipletests(tested["pvalue"], method="fdr_bh")[1])


def test_one_tiny_sample_costs_no_discovery():
    counts = mmq.get.counts(study(12, fold=folds({10: 2.5}))).to_numpy().copy()
    counts[-1] = np.arange(30) == 0
    table = abundance(from_counts(counts, {"condition": np.repeat(["a", "b"], 12)}))
    assert table.query("padj < 0.01")["atom"].tolist() == ["10"]


@both
def test_a_single_population_or_cell_gives_no_error(test):
    cohort = study()
    mmq.tl.populations(cohort, 1)
    assert test(cohort, level="population")["pvalue"].count() == (0 if test is abundance else 3)
    assert test(study(3, depths=(1, 1)))["pvalue"].isna().all()


def test_pairing_removes_the_patients():
    cohort = study(6, fold=folds({3: 2}), spread=0.05, patients=1)
    assert abundance(cohort)["padj"][3] > 0.05
    assert abundance(cohort, paired_by="patient").query("padj < 0.001")["atom"].tolist() == ["3"]


def test_a_covariate_takes_its_own_effect():
    cohort = study(30, fold=folds({8: 4}))
    cohort.obs["group"] = np.repeat(list("abab"), [24, 6, 6, 24])
    assert abundance(cohort, "group")["padj"][8] < 0.001
    assert abundance(cohort, "group", covariates="condition")["pvalue"][8] > 0.05


def test_a_float_is_a_slope_per_unit():
    dose = np.linspace(0, 100, 40)
    rates = np.ones((40, 30))
    rates[:, 0] = 0.2 * 2 ** (0.01 * dose)
    shift = np.zeros((40, 30, 3))
    shift[:, 1, 2] = 0.02 * dose
    cohort = from_counts(np.random.default_rng(0).poisson(2000 * rates), {"dose": dose}, shift=shift)
    table = abundance(cohort, "dose")
    assert table["effect"][0] == pytest.approx(0.01, rel=0.1)
    assert table.attrs["effect"] == "log2 fold change per unit of dose"
    assert table.attrs["reference"] is None
    assert state(cohort, "dose")["effect"][5] == pytest.approx(0.02, rel=0.1)


@both
def test_each_group_is_compared_with_the_reference(test):
    cohort = study(9)
    cohort.obs["day"] = np.tile([0, 7, 14], 6)
    with pytest.raises(ValueError, match="groups or a quantity"):
        test(cohort, "day")
    table = test(cohort, "day", reference=7)
    assert table.attrs["groups"] == table["group"].unique().tolist() == ["0", "14"]
    alone = test(cohort[cohort.obs["day"] > 0], "day", reference="7")
    np.testing.assert_allclose(table.query("group == '14'")["padj"], alone["padj"])


def test_state_finds_a_shift_and_uses_only_samples_with_enough_cells():
    shift = np.zeros((30, 3))
    shift[4, 2] = 0.8
    cohort = study(shift=shift, depths=(600, 600))
    table = state(cohort, min_cells=5)
    assert table.query("padj < 0.01")[["atom", "marker"]].to_numpy().tolist() == [["4", "pS6/7"]]
    assert table["effect"][14] == pytest.approx(0.8, abs=0.15)
    enough = mmq.get.counts(cohort) >= 5
    assert table["n_samples"][::3].tolist() == enough.sum().where(enough.sum() > 1, 0).tolist()

    cohort.obsm["mmq_means"][~enough.to_numpy()] = 1e6
    pd.testing.assert_frame_equal(state(cohort, min_cells=5), table)
    np.testing.assert_allclose(state(cohort, min_cells=5, markers="pS6/7")["pvalue"], table["pvalue"][2::3])


def test_state_is_not_fooled_by_which_shallow_samples_have_the_atom():
    rng = np.random.default_rng(0)
    logs = rng.normal(0, 0.8, (600, 30))
    shares = np.exp(logs) / np.exp(logs).sum(axis=1, keepdims=True)
    counts = rng.multinomial(np.repeat([100, 2000], 300), shares)
    cohort = from_counts(counts, {"condition": np.repeat(["a", "b"], 300)}, shift=0.3 * logs[:, :, None])
    assert (state(cohort)["pvalue"] < 0.05).mean() <= 0.07


def test_a_constant_marker_is_not_tested():
    cohort = study()
    cohort.obsm["mmq_means"][:, :, 2] = 0.1
    assert state(cohort).query("marker == 'pS6/7'")["pvalue"].isna().all()


@both
def test_the_order_of_samples_does_not_matter(test):
    cohort = study(depths=(200, 900))
    shuffled = cohort[np.random.default_rng(0).permutation(16)]
    expected = test(cohort, paired_by="patient")
    pd.testing.assert_frame_equal(test(shuffled, paired_by="patient"), expected, check_exact=True)


@both
def test_samples_without_metadata_or_partner_are_left_out(test):
    cohort = study()
    expected = test(cohort[cohort.obs["patient"] != 0], paired_by="patient")
    cohort.obs.loc["s0000", "condition"] = np.nan
    with pytest.warns(UserWarning, match="Left out") as caught:
        table = test(cohort, paired_by="patient")
    assert [str(warning.message) for warning in caught] == [
        "Left out for lack of a value in 'condition': sample 's0000'",
        "Left out for lack of a partner in 'patient': sample 's0008'",
    ]
    pd.testing.assert_frame_equal(table, expected)


@both
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariates": ["batch"]}, "confounded with 'batch'"),
        ({"paired_by": "batch"}, "confounded with 'batch'"),
        ({"paired_by": "age"}, "No two samples share"),
        ({"covariates": ["condition"]}, "twice"),
        ({"covariates": ["patient"]}, "groups or a quantity"),
        ({"covariates": ["age", "height"], "paired_by": "patient"}, "too few"),
        ({"covariates": ["ratio"]}, "infinite in sample 's0005'"),
        ({"groupby": "lone"}, "Group 'y' of 'lone' has only one sample"),
        ({"groupby": "site"}, "only the group 'x'"),
        ({"groupby": "blank"}, "Every sample lacks"),
        ({"groupby": "conditon"}, "did you mean 'condition'"),
        ({"reference": "Ctrl"}, "did you mean 'ctrl'"),
        ({"level": "population"}, "tl.populations"),
    ],
)
def test_bad_designs_are_refused(test, options, message):
    cohort = study(3)
    cohort.obs = cohort.obs.assign(batch=list("xxxyyy"), lone=list("xxxxxy"), site="x", blank=np.nan)
    cohort.obs[["age", "height"]] = np.random.default_rng(0).normal(size=(6, 2))
    cohort.obs["ratio"] = [1, 2, 3, 4, 5, np.inf]
    with pytest.raises(ValueError, match=message):
        test(cohort, **options)


def test_populations_reach_the_tables():
    cohort = study(fold=folds({10: 3, 11: 3}))
    mmq.tl.differential_abundance(cohort, "condition")
    mmq.tl.populations(cohort, mapping={"B/plasma": [10, 11], "T": range(10)})
    assert mmq.get.abundance(cohort)["population"][[0, 10, 20]].tolist() == ["T", "B/plasma", "unassigned"]
    mmq.tl.differential_abundance(cohort, "condition", level="population")
    assert mmq.get.abundance(cohort).query("padj < 0.01")["population"].tolist() == ["B/plasma"]
    mmq.tl.populations(cohort, mapping={0: "NK"})
    with pytest.raises(ValueError, match="refresh it with mmq.tl.differential_abundance"):
        mmq.get.abundance(cohort)


@pytest.mark.parametrize("form", ["h5ad", "zarr"])
def test_every_statistic_survives_saving(form, tmp_path):
    cohort = study(6, n_atoms=8)
    cohort.obs["arm"] = ["007", "NA", "a/b"] * 4
    mmq.tl.populations(cohort, 3)
    mmq.tl.differential_abundance(cohort, "arm", covariates=["condition"])
    mmq.tl.differential_state(cohort, "condition", level="population", markers=["pS6/7"])
    mmq.tl.permanova(cohort, "arm")
    mmq.tl.dispersion(cohort, "arm")
    mmq.tl.classify(cohort, "arm", use_rep="weights")
    getattr(cohort, f"write_{form}")(tmp_path / f"cohort.{form}")
    loaded = getattr(ad, f"read_{form}")(tmp_path / f"cohort.{form}")
    summaries = [
        "abundance",
        "state",
        "permanova",
        "dispersion",
        "classification",
        "predictions",
        "confusion",
    ]
    for get in (getattr(mmq.get, name) for name in ["populations", *summaries]):
        pd.testing.assert_frame_equal(
            get(loaded), get(cohort), check_index_type=False, check_categorical=False
        )
        assert get(loaded).attrs == get(cohort).attrs
    for name in summaries:
        with pytest.raises(ValueError, match="refresh"):
            getattr(mmq.get, name)(loaded[:-1])


def test_ps6_rises_in_stimulated_b_cells(data_dir):
    cohort = mmq.tl.quantize(mmq.datasets.bcr_xl())
    mmq.tl.populations(cohort)
    b_cells = mmq.get.atoms(cohort, level="population")["CD20"].idxmax()
    assert "CD20+" in b_cells
    table = state(cohort, reference="Ref", paired_by="patient", level="population")
    row = table.set_index(["population", "marker"]).loc[b_cells, "pS6"]
    assert row["effect"] > 1
    assert row["padj"] < 0.001


def test_noisy_effects_of_all_sizes_are_no_background(data_dir):
    table = abundance(mmq.tl.quantize(mmq.datasets.kidney_igan()), "status")
    assert (table["padj"] < 0.05).sum() >= 0.9 * (table["padj_share"] < 0.05).sum() > 10
