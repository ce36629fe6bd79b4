import anndata as ad
import numpy as np
import pandas as pd
import pytest
from clouds import MARKERS, as_anndata, assert_same_cohort, brute_force, clouds
from scipy import sparse

import mmq_sc as mmq
from mmq_sc.tl import _fit, _passes

FRAMES = clouds()
METHODS = ["subsampled", "pooled", "individual", "random", "empirical"]


@pytest.mark.parametrize("offset", [0, 10_000])
@pytest.mark.parametrize("method", ["subsampled", "pooled"])
def test_summaries_match_a_float64_brute_force(method, offset, monkeypatch):
    monkeypatch.setattr(_passes, "_BLOCK_CELLS", 128)
    frames = {name: frame + np.float32(offset) for name, frame in FRAMES.items()}
    cohort = mmq.tl.quantize(frames, 40, method=method, n_cells=600, state_markers=["HLA-DR"])
    for row, frame in enumerate(frames.values()):
        frame = frame.astype(float)
        labels, distances = brute_force(frame[MARKERS[:3]], mmq.get.atoms(cohort))
        means = frame.groupby(labels).mean().reindex(range(40))
        np.testing.assert_array_equal(mmq.get.counts(cohort).iloc[row], np.bincount(labels, minlength=40))
        np.testing.assert_allclose(cohort.obsm["mmq_means"][row], means, rtol=0, atol=1e-9)
        local = ((frame - means.to_numpy()[labels])[MARKERS[:3]] ** 2).sum(axis=1)
        errors = cohort.obs[["mmq_error", "mmq_local_error"]].iloc[row]
        np.testing.assert_allclose(errors, [distances.mean(), local.mean()], rtol=1e-9)


@pytest.mark.parametrize("method", ["subsampled", "pooled"])
def test_a_small_sample_pulls_as_hard_as_a_large_one(method):
    rng = np.random.default_rng(0)
    samples = {"small": rng.normal(10, 1, (500, 2)), "large": rng.normal(0, 1, (200_000, 2))}
    np.testing.assert_allclose(mmq.get.atoms(mmq.tl.quantize(samples, 1, method=method)), 5, atol=0.05)
    assert 8 <= (mmq.get.atoms(mmq.tl.quantize(samples, 20, method=method))["0"] > 5).sum() <= 12


def test_pooled_uses_every_cell_whether_or_not_they_are_held(monkeypatch):
    samples = mmq.pp.arcsinh(clouds(n_cells=3000), 5)
    drawn, pooled = (mmq.tl.quantize(samples, 12, method=method, n_cells=100) for method in METHODS[:2])
    assert pooled.obs["mmq_error"].mean() < 0.95 * drawn.obs["mmq_error"].mean()
    monkeypatch.setattr(_fit, "_HELD_BYTES", 200_000)
    assert_same_cohort(pooled, mmq.tl.quantize(samples, 12, method="pooled", n_cells=100))


@pytest.mark.parametrize("method", METHODS)
def test_threads_and_order_change_nothing_but_the_seed_does(method):
    frames = clouds(4, 30_000)
    first = mmq.tl.quantize(frames, 64, method=method, n_jobs=1)
    assert_same_cohort(first, mmq.tl.quantize(dict(reversed(frames.items())), 64, method=method, n_jobs=2))
    assert (
        not np.array_equal(first.X, mmq.tl.quantize(frames, 64, method=method, rng=1).X)
        or method == "empirical"
    )


def test_given_atoms_are_kept_and_aligned_by_name():
    codes = FRAMES["s0"].iloc[:7, ::-1].astype(float)
    cohort = mmq.tl.quantize(FRAMES, atoms=codes)
    np.testing.assert_array_equal(mmq.get.atoms(cohort)[codes.columns], codes)
    by_position = mmq.tl.quantize(FRAMES, atoms=codes[MARKERS].to_numpy())
    np.testing.assert_array_equal(cohort.X, by_position.X)


def test_kappa_recovers_the_ratio_of_variances():
    rng = np.random.default_rng(0)
    samples = [rng.normal(0, 0.5, 6) + rng.normal(size=(20, 6)) for _ in range(400)]
    cohort = mmq.tl.quantize(samples, atoms=np.zeros((1, 6)))
    kappa = cohort.uns["mmq"]["kappa"]
    assert kappa == pytest.approx(4, rel=0.1)
    np.testing.assert_allclose(
        mmq.get.measure(cohort, "0").points.iloc[0], samples[0].mean(0) * 20 / (20 + kappa)
    )


@pytest.mark.parametrize("method", METHODS[2:])
def test_baselines(method):
    frames = FRAMES | {"tiny": FRAMES["s0"].iloc[[0, 1, 1]]}
    cohort = mmq.tl.quantize(frames, 10, method=method)
    points, weights = mmq.get.measure(cohort, "s2")
    labels, distances = brute_force(frames["s2"], points)
    if method == "individual":
        np.testing.assert_allclose(weights @ points, frames["s2"].astype(float).mean())
        assert cohort.obs.loc["s2", "mmq_error"] == pytest.approx(distances.mean(), rel=0.01)
    else:
        assert brute_force(points, frames["s2"])[1].max() == 0
        np.testing.assert_allclose(
            weights, 0.1 if method == "empirical" else np.bincount(labels) / len(labels)
        )
    points, weights = mmq.get.measure(cohort, "tiny")
    np.testing.assert_allclose(weights @ points, frames["tiny"].astype(float).mean())
    with pytest.raises(ValueError, match="atoms that all samples share"):
        mmq.get.weights(cohort)


def test_rare_cells_get_atoms_of_their_own():
    samples = mmq.datasets.simulate(10, 50_000)
    frames = {name: samples[name].to_df().reset_index(drop=True) for name in samples}
    spiked, rng = list(frames)[:2], np.random.default_rng(0)
    for name in spiked:
        frames[name].iloc[:10] = rng.normal(np.tile([4, 0.3], 5), 0.3, (10, 10)).astype(np.float32)
    cohort = mmq.tl.quantize(frames, 50, n_rare=20)
    own = np.concatenate([mmq.get.labels(frames, cohort, name)["atom"][:10] for name in spiked])
    assert cohort.var.loc[own, "rare"].all()
    assert mmq.get.counts(cohort)[list(set(own))].sum().sum() == 20


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_value_that_is_not_finite_is_named(method, value):
    frames = clouds(3, 20_000)
    frames["s1"].iloc[[5, 19_000], 1] = value
    with pytest.raises(ValueError, match=r"'s1'.*'CD4' \(2\).*drop_nonfinite"):
        mmq.tl.quantize(frames, 4, method=method, n_cells=10)
    assert mmq.tl.quantize(frames, 4, method=method, markers=["CD3"]).n_obs == 3


@pytest.mark.parametrize(
    ("changed", "options", "message"),
    [
        ({"s1": FRAMES["s1"][:0]}, {}, "'s1' is empty.*leave it out"),
        ({"s4": FRAMES["s4"].rename(columns={"HLA-DR": "HLADR"})}, {}, "'s0' lacks marker 'HLADR'.*'HLA-DR'"),
        ({"s4": FRAMES["s4"].drop(columns="CD4")}, {}, "'s4' lacks marker 'CD4'.*markers="),
        ({"s4": FRAMES["s4"][[*MARKERS, "CD3"]]}, {}, "'s4' has several markers named 'CD3'"),
        (dict.fromkeys(FRAMES, FRAMES["s0"][:3]), {}, "3 distinct cells in sample 's0'.*at most 3"),
        ({}, {"markers": ["CD8"]}, "no marker 'CD8'"),
        ({}, {"markers": ["CD3", "CD3"]}, "named twice"),
        ({}, {"markers": []}, "no marker to fit"),
        ({}, {"n_atoms": 0}, "n_atoms"),
        ({}, {"n_atoms": 2.5}, "n_atoms"),
        ({}, {"n_atoms": 10**6}, "10,000"),
        ({}, {"n_cells": 5}, "n_cells"),
        ({}, {"method": "kmeans"}, "method must be one of"),
        ({}, {"method": "random", "n_rare": 2}, "shared atoms"),
        ({}, {"atoms": np.ones((3, 2))}, "by 4 markers"),
        ({}, {"atoms": np.full((3, 4), np.nan)}, "NaN"),
    ],
)
def test_bad_input(changed, options, message):
    with pytest.raises(ValueError, match=message):
        mmq.tl.quantize(FRAMES | changed, **options)


def test_genes_are_refused_with_the_way_out():
    genes = ad.AnnData(sparse.random(50, 20_000, 0.01, "csr", rng=0))
    with pytest.raises(ValueError, match="20,000 markers.*use_rep='X_pca'"):
        mmq.tl.quantize([genes, genes])


def test_linear_intensities_are_refused():
    adatas = {name: as_anndata(1000 * np.exp(frame / 3)) for name, frame in FRAMES.items()}
    for adata in adatas.values():
        adata.var["channel"] = ["FL1-A", "FL2-A", "FL3-A", "FL4-A"]
    with pytest.raises(ValueError, match="linear scale.*pp.arcsinh.*150"):
        mmq.tl.quantize(adatas, 4)
    with pytest.raises(ValueError, match="'CD4'.*linear scale"):
        mmq.tl.quantize(mmq.pp.arcsinh(adatas, 150, markers=["CD3"]), 4)
    assert mmq.tl.quantize(mmq.pp.arcsinh(adatas, 150), 4).shape == (6, 4)
    assert mmq.tl.quantize(adatas, 4, markers=["CD3"], allow_linear=True).shape == (6, 4)


def test_a_marker_that_drowns_the_others_is_named():
    with pytest.warns(UserWarning, match="'CD4' carries") as caught:
        mmq.tl.quantize({name: frame * [1, 100, 1, 1] for name, frame in FRAMES.items()}, 4)
    assert caught[0].filename == __file__


def test_most_kidney_samples_have_fewer_points_than_atoms(data_dir):
    adata = ad.read_h5ad(data_dir / "kidney_igan" / "Kidney_IgAN_G.h5ad")
    samples = mmq.pp.scale(adata, sample_key="sampleID")
    cohort = mmq.tl.quantize(samples, 50, method="individual")
    small = cohort.obs["mmq_n_cells"] <= 50
    assert small.mean() > 0.5
    assert cohort.obs.loc[small, "mmq_error"].max() < 1e-20
    assert isinstance(cohort.obs["status"].dtype, pd.CategoricalDtype)


def test_small_samples_counted_together_equal_each_counted_alone():
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, 3000, 120)
    data = {f"s{i}": rng.normal(size=(n, 5)).astype("f4" if i % 3 else "f8") for i, n in enumerate(sizes)}
    cohort = mmq.tl.quantize(data, 12)
    for row, name in list(enumerate(data))[::7]:
        alone = mmq.tl.ingest({name: data[name]}, cohort)
        np.testing.assert_array_equal(alone.obsm["mmq_means"][0], cohort.obsm["mmq_means"][row])
        assert alone.obs["mmq_error"].item() == cohort.obs["mmq_error"].iloc[row]
    data["s57"][-1, 2] = np.nan
    with pytest.raises(ValueError, match="Sample 's57' has cells that are NaN"):
        mmq.tl.ingest(data, cohort)
