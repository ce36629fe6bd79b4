import anndata as ad
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from clouds import assert_same_cohort, clouds

import mmq_sc as mmq

IDS = ["007", "07", "1.10", "1.1", "NA", "1E3"]


@pytest.fixture
def cohort():
    samples = mmq.Samples(dict(zip(IDS, clouds().values(), strict=True)))
    samples.metadata["group"] = ["a/b", "c"] * 3
    cohort = mmq.tl.quantize(mmq.pp.arcsinh(samples, 5), 8)
    mmq.tl.lot_embed(cohort)
    mmq.tl.wasserstein(cohort)
    mmq.tl.barycenter(cohort, "group")
    return cohort


def _saved(cohort, path):
    getattr(cohort, f"write_{path.suffix[1:]}")(path)
    return getattr(ad, f"read_{path.suffix[1:]}")(path)


@pytest.mark.parametrize("name", ["c.h5ad", "c.zarr"])
def test_round_trip(cohort, tmp_path, name):
    back = _saved(cohort, tmp_path / name)
    assert back.obs_names.tolist() == IDS
    assert_same_cohort(cohort, back)
    for getter in (
        mmq.get.atoms,
        mmq.get.embedding,
        mmq.get.distances,
        lambda c: mmq.get.barycenter(c, "a/b")[0],
    ):
        pd.testing.assert_frame_equal(getter(back), getter(cohort))


@pytest.mark.parametrize("name", ["c.h5ad", "c.zarr"])
def test_any_metadata_can_be_saved(tmp_path, name):
    samples = mmq.Samples(clouds(3))
    samples.metadata = samples.metadata.assign(
        **{"CD4/CD8": [1.5, 2, 3]},
        day=pd.to_datetime(["2020-01-01", None, "2020-03-01"]),
        mixed=[1, "a", None],
        flag=[True, None, False],
        count=pd.array([1, None, 3], "Int64"),
        nothing=None,
        band=pd.cut([1, 5, 9], [0, 4, 10]),
    )
    with pytest.warns(UserWarning, match="named 'CD4_CD8'"):
        obs = _saved(mmq.tl.quantize(samples, 3), tmp_path / name).obs
    assert obs["CD4_CD8"].tolist() == [1.5, 2, 3]
    assert obs["mixed"].tolist()[:2] == ["1", "a"]
    assert obs["day"].iloc[0].startswith("2020-01-01")
    assert obs["count"].sum() == 4


def test_a_subset_works_but_its_summaries_are_stale(cohort):
    part = cohort[[4, 1, 2]]
    pd.testing.assert_frame_equal(mmq.get.embedding(part), mmq.get.embedding(cohort).iloc[[4, 1, 2]])
    np.testing.assert_array_equal(
        mmq.get.distances(part), mmq.get.distances(cohort).iloc[[4, 1, 2], [4, 1, 2]]
    )
    with pytest.raises(ValueError, match=r"refresh it with mmq.tl.barycenter\(cohort, groupby='group'"):
        mmq.get.barycenter(part, "c")


def test_a_summary_survives_reordering_but_not_relabelling(cohort):
    np.testing.assert_array_equal(
        mmq.get.barycenter(cohort[::-1], "c")[0], mmq.get.barycenter(cohort, "c")[0]
    )
    cohort.obs["group"] = cohort.obs["group"].to_numpy()[::-1]
    with pytest.raises(ValueError, match="refresh"):
        mmq.get.barycenter(cohort, "c")


def test_a_tool_on_a_view_leaves_the_parent_alone(cohort):
    before, view = mmq.get.barycenters(cohort), cohort[:4]
    mmq.tl.barycenter(view, "group")
    mmq.tl.lot_embed(view, reference="uniform")
    assert mmq.get.barycenters(view)["n_samples"].tolist() == [2, 2]
    pd.testing.assert_frame_equal(mmq.get.barycenters(cohort), before)
    assert len(mmq.get.reference(cohort).weights) == 8


@pytest.mark.parametrize("atoms", [slice(3), slice(None, None, -1)])
def test_sliced_atoms_are_refused(cohort, atoms):
    with pytest.raises(ValueError, match="pp.subset_atoms"):
        mmq.get.weights(cohort[:, atoms])


def test_anndata_concat_is_caught(cohort):
    other = mmq.tl.quantize(clouds(seed=1), 8)
    with pytest.raises(ValueError, match="'s0'.* not quantized on the atoms"):
        mmq.get.weights(ad.concat([cohort, other], uns_merge="first"))
    with pytest.raises(ValueError, match="lost its atoms"):
        mmq.get.weights(ad.concat([cohort[:3], cohort[3:]]))
    with pytest.raises(ValueError, match="wasserstein"):
        mmq.get.distances(ad.concat([cohort[:3], cohort[3:]], uns_merge="first", pairwise=True))


def test_editing_x_or_a_table_changes_no_result(cohort):
    before = cohort.copy()
    cohort.X[:] = 0
    for table in (mmq.get.weights(cohort), mmq.get.atoms(cohort), mmq.get.measure(cohort, "07").points):
        table.iloc[:] = 0
    assert_same_cohort(before, cohort)


def test_edited_weights_or_atoms_are_refused(cohort):
    edited = cohort.copy()
    edited.obsm["mmq_weights"] = edited.obsm["mmq_weights"] * 2
    with pytest.raises(ValueError, match="sum to 1"):
        mmq.tl.lot_embed(edited)
    cohort.uns["mmq"]["atoms"][0, 0] += 1
    with pytest.raises(ValueError, match="not quantized on the atoms"):
        mmq.tl.lot_embed(cohort)


def test_what_is_not_a_cohort_of_ours(cohort):
    with pytest.raises(ValueError, match="not a cohort"):
        mmq.get.atoms(ad.AnnData(np.ones((2, 2))))
    cohort.uns["mmq"]["schema"] = 2
    with pytest.raises(ValueError, match="schema 2.*upgrade"):
        mmq.get.atoms(cohort)


def test_scanpy_works_on_a_cohort():
    cohort = mmq.tl.quantize(clouds(20, 50), 8)
    mmq.tl.lot_embed(cohort)
    weights = mmq.get.weights(cohort)
    sc.pp.scale(cohort)
    sc.pp.pca(cohort, n_comps=2)
    assert mmq.get.embedding(cohort, "pca").shape == (20, 2)
    pd.testing.assert_frame_equal(mmq.get.weights(cohort), weights)
