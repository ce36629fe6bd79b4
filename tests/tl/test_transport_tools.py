"""What holds for every transport tool."""

import anndata as ad
import numpy as np
import pytest
from transport_cases import METHODS, measures, pot_costs, small_cohort

import mmq_sc as mmq
from mmq_sc.core import transport


def _run(cohort, n_jobs=None, client=None, n_steps=2):
    where = {"n_jobs": n_jobs, "client": client}
    for reference in ("barycenter", "uniform", "gaussian"):
        mmq.tl.lot_embed(cohort, reference=reference, n_reference=9, key_added=reference, **where)
    mmq.tl.lot_embed(cohort, **where)
    mmq.tl.wasserstein(cohort, **where)
    mmq.tl.barycenter(cohort, **where)
    mmq.tl.barycenter(cohort, fixed=True, max_iter=n_steps, key_added="fixed", **where)
    mmq.tl.kme_embed(cohort, n_jobs=n_jobs)
    if cohort.n_obs > 1:
        mmq.tl.explain(cohort, "group")
    return cohort


def _read(cohort):
    cohort = cohort[cohort.obs_names.sort_values()]
    found = [mmq.get.embedding(cohort, name) for name in sorted(cohort.obsm) if name.startswith("X_")]
    found += [
        mmq.get.distances(cohort),
        *mmq.get.barycenter(cohort),
        *mmq.get.barycenter(cohort, key="fixed"),
    ]
    found += [mmq.get.barycenters(cohort), *mmq.get.component(cohort)]
    return found + ([mmq.get.explain(cohort, by="point")] if cohort.n_obs > 1 else [])


def _assert_identical(first, second):
    for one, other in zip(_read(first), _read(second), strict=True):
        np.testing.assert_array_equal(one, other)


def _lattice(method="pooled"):
    """Samples on a grid, with twins, between which many plans are optimal."""
    rng = np.random.default_rng(0)
    samples = [rng.integers(0, 3, (12, 2)).astype(float) for _ in range(7)]
    cohort = mmq.tl.quantize([*samples, samples[0]], 9, method=method)
    cohort.obs["group"] = ["a", "b"] * 4
    return cohort


@pytest.mark.parametrize("make", [small_cohort, _lattice])
@pytest.mark.parametrize("method", ["pooled", "empirical"])
def test_threads_and_sample_order_change_nothing(make, method, monkeypatch):
    cohort = make(method)
    expected = _run(cohort.copy(), n_jobs=1)
    monkeypatch.setattr(transport, "_COSTS_PER_TASK", (0, 1500))
    _assert_identical(expected, _run(cohort[np.random.default_rng(0).permutation(cohort.n_obs)], n_jobs=3))
    assert "lot" not in cohort.uns


def test_dask_changes_nothing(monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(transport, "_COSTS_PER_TASK", (0, 1500))
    options = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        _assert_identical(_run(_lattice()), _run(_lattice(), client=client))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n_samples", [1, 2])
def test_one_or_two_samples(method, n_samples):
    cohort = _run(small_cohort(method)[:n_samples].copy())
    assert mmq.get.variance_ratio(cohort).tolist() == pytest.approx([n_samples - 1, 0])
    # No measure is nearer to two than their midpoint.
    least = mmq.get.distances(cohort).iloc[0, -1] ** 2 / 4
    assert least - 1e-9 <= mmq.get.barycenters(cohort)["objective"].item() <= 4 * least + 1e-9


@pytest.mark.parametrize("suffix", ["h5ad", "zarr"])
def test_results_survive_saving(suffix, tmp_path):
    cohort, path = _run(small_cohort()), tmp_path / f"cohort.{suffix}"
    getattr(cohort, f"write_{suffix}")(path)
    _assert_identical(cohort, getattr(ad, f"read_{suffix}")(path))


@pytest.mark.parametrize("tool", ["lot_embed", "kme_embed", "wasserstein", "barycenter"])
def test_shared_support_needs_shared_atoms(tool):
    with pytest.raises(ValueError, match="atoms that all samples share"):
        getattr(mmq.tl, tool)(small_cohort("individual"), support="shared")


@pytest.mark.parametrize("method", ["subsampled", "individual"])
def test_real_samples_with_mostly_empty_atoms(method, data_dir):
    cohort = mmq.tl.quantize(mmq.datasets.kidney_igan(), method=method)[::32].copy()
    cohort.obs["group"] = ["a", "b"] * 10
    assert all(
        np.isfinite(np.asarray(found, float)).all() for found in _read(_run(cohort, 1, n_steps=200))[:-1]
    )
    own = measures(cohort[:8])
    np.testing.assert_allclose(mmq.get.distances(cohort[:8]) ** 2, pot_costs(own, own), atol=1e-10)
