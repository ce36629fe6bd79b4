import anndata as ad
import numpy as np
import pandas as pd
import pytest
from clouds import MARKERS, clouds
from transport_cases import METHODS, measures, pot_plan, small_cohort

import mmq_sc as mmq
from mmq_sc.data.measure import Measure


def _by_pot(cohort, support="local"):
    reference = mmq.get.reference(cohort)
    mass, rows = reference.weights[:, None], []
    for measure in measures(cohort, support):
        images = pot_plan(reference, measure) @ measure.points.to_numpy() / mass
        rows.append((np.sqrt(mass) * (images - reference.points.to_numpy())).ravel())
    return rows


@pytest.mark.parametrize("reference", ["mean", "barycenter", "uniform", "gaussian"])
@pytest.mark.parametrize(("method", "support"), [("subsampled", "shared"), *((m, "local") for m in METHODS)])
def test_coordinates_are_pots(method, support, reference):
    cohort = small_cohort(method)
    mmq.tl.lot_embed(cohort, reference=reference, support=support, n_reference=20)
    np.testing.assert_allclose(cohort.obsm["X_lot"], _by_pot(cohort, support), atol=1e-10)


def test_named_references():
    cohort = small_cohort()
    points = np.concatenate([measure.points[measure.weights > 0] for measure in measures(cohort)])
    mass = np.concatenate([measure.weights[measure.weights > 0] for measure in measures(cohort)])

    def reference(name):
        return mmq.get.reference(mmq.tl.lot_embed(cohort, reference=name, n_reference=3000, copy=True))

    np.testing.assert_array_equal(reference("mean").points, mmq.get.atoms(cohort))
    np.testing.assert_allclose(reference("mean").weights, mmq.get.weights(cohort).mean())
    barycenter = mmq.get.barycenter(mmq.tl.barycenter(cohort, copy=True))
    np.testing.assert_allclose(reference("barycenter").points, barycenter.points)
    box = reference("uniform").points
    np.testing.assert_allclose([box.min(), box.max()], [points.min(axis=0), points.max(axis=0)], atol=0.05)
    normal = reference("gaussian").points
    np.testing.assert_allclose(normal.mean(), np.average(points, axis=0, weights=mass), atol=0.2)
    np.testing.assert_allclose(normal.cov(), np.cov(points.T, aweights=mass, bias=True), rtol=0.1, atol=0.4)
    assert "lot" not in cohort.uns


def test_a_given_reference_is_aligned_by_name_and_may_have_empty_points():
    cohort = small_cohort()
    points = pd.DataFrame(np.random.default_rng(0).normal(size=(3, 4)), columns=MARKERS)
    mmq.tl.lot_embed(cohort, reference=points.to_numpy()[1:], key_added="array")
    mmq.tl.lot_embed(cohort, reference=Measure(points[MARKERS[::-1]], np.array([0, 5, 5])))
    assert not cohort.obsm["X_lot"][:, :4].any()
    np.testing.assert_allclose(cohort.obsm["X_lot"][:, 4:], cohort.obsm["X_array"])
    np.testing.assert_array_equal(mmq.get.component(cohort).points.iloc[0], points.iloc[0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": "median"}, "one of 'mean'"),
        ({"reference": np.zeros((5, 3))}, "4 markers"),
        ({"reference": np.full((5, 4), np.nan)}, "NaN"),
        ({"reference": pd.DataFrame({"CD3": [1.0]})}, "lacks marker 'CD4'"),
        ({"reference": Measure(np.zeros((2, 4)), np.array([1, -1]))}, "none negative"),
        ({"reference": "uniform", "n_reference": 10**11}, "GB"),
        ({"reference": "uniform", "n_reference": 100_001}, "100,000 points"),
        ({"n_reference": 0}, "n_reference"),
        ({"support": "own"}, "support"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        mmq.tl.lot_embed(small_cohort(), **options)


@pytest.mark.parametrize("method", ["subsampled", "individual"])
def test_own_samples_map_to_themselves_through_a_saved_cohort(method, tmp_path):
    cohort = small_cohort(method)
    mmq.tl.lot_embed(cohort)
    mmq.tl.lot_embed(cohort, reference="uniform", key_added="box")
    cohort.write_h5ad(tmp_path / "cohort.h5ad")
    again = mmq.tl.ingest({"s4": clouds()["s4"]}, ad.read_h5ad(tmp_path / "cohort.h5ad"))
    for basis in ("lot", "lot_pca", "box", "box_pca"):
        np.testing.assert_array_equal(mmq.get.embedding(again, basis), cohort["s4"].obsm[f"X_{basis}"])


def test_joining_keeps_an_embedding_only_on_one_reference():
    cohort = small_cohort()
    mmq.tl.lot_embed(cohort)
    first, second = cohort[:2].copy(), cohort[2:].copy()
    np.testing.assert_array_equal(
        mmq.get.embedding(mmq.pp.concat([first, second])), mmq.get.embedding(cohort)
    )
    mmq.tl.lot_embed(first, reference=mmq.get.reference(cohort))
    np.testing.assert_array_equal(
        mmq.get.embedding(mmq.pp.concat([first, second])), mmq.get.embedding(cohort)
    )
    mmq.tl.lot_embed(first)
    assert "X_lot" not in mmq.pp.concat([first, second]).obsm
    with pytest.raises(ValueError, match="refresh it with mmq.tl.lot_embed"):
        mmq.get.embedding(ad.concat([first, second], uns_merge="first"))
