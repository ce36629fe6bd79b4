import anndata as ad
import numpy as np
import pandas as pd
import pytest
from clouds import as_anndata, assert_same_cohort, brute_force, clouds, joined

import mmq_sc as mmq

FRAMES = clouds(8)


def _prepared(frames):
    return mmq.pp.gate(mmq.pp.scale(mmq.pp.arcsinh(frames, 5)), {"CD3": (-1.5, None)})


@pytest.mark.parametrize("method", ["subsampled", "individual", "empirical"])
def test_own_samples_map_to_themselves_through_a_saved_cohort(method, tmp_path):
    samples = _prepared(FRAMES)
    cohort = mmq.tl.quantize(samples, 10, method=method)
    mmq.tl.lot_embed(cohort)
    cohort.write_h5ad(tmp_path / "cohort.h5ad")
    saved, names = ad.read_h5ad(tmp_path / "cohort.h5ad"), ["s5", "s2"]
    raw = {name: FRAMES[name] for name in names}
    for new in (raw, mmq.pp.arcsinh(raw, 5), samples[names], dict(samples[names])):
        mapped = mmq.tl.ingest(new, saved)
        assert_same_cohort(mapped, cohort)
        np.testing.assert_allclose(
            mmq.get.embedding(mapped), mmq.get.embedding(cohort).loc[names], atol=1e-12
        )


def test_other_steps_are_refused():
    cohort = mmq.tl.quantize(mmq.pp.arcsinh(FRAMES, 5), 5)
    with pytest.raises(ValueError, match="other steps.*150"):
        mmq.tl.ingest(mmq.pp.arcsinh(FRAMES, 150), cohort)


def test_the_cohort_remembers_where_the_values_are():
    adata = joined(FRAMES)
    adata.obsm["X_pca"] = -adata.X[:, :3]
    cohort = mmq.tl.quantize(adata, 5, sample_key="sample", use_rep="X_pca")
    assert_same_cohort(cohort, mmq.tl.ingest(adata, cohort))


def test_a_sample_on_another_scale_is_flagged():
    cohort = mmq.tl.quantize(FRAMES, 20)
    with pytest.warns(UserWarning, match="fit sample 'odd' badly"):
        new = mmq.tl.ingest({"usual": clouds(seed=5)["s0"], "odd": FRAMES["s0"] + 3}, cohort)
    assert new.obs["mmq_poor_fit"].tolist() == [False, True]


def test_assign_labels_one_anndata_in_place():
    adata = joined(FRAMES, shuffle=True)
    cohort = mmq.tl.quantize(adata, 10, sample_key="sample")
    mmq.tl.populations(cohort, 3)
    mmq.tl.assign(adata, cohort)
    labels, distances = brute_force(adata.X, mmq.get.atoms(cohort))
    np.testing.assert_array_equal(adata.obs["atom"].cat.codes, labels)
    np.testing.assert_allclose(adata.obs["atom_distance"] ** 2, distances)
    assert adata.obs["population"].tolist() == cohort.var["population"].iloc[labels].tolist()


def test_assign_applies_the_recipe_and_skips_gated_cells():
    adatas = {name: as_anndata(frame) for name, frame in FRAMES.items()}
    cohort = mmq.tl.quantize(_prepared(adatas), 10)
    mmq.tl.assign(adatas, cohort)
    for name, adata in adatas.items():
        assert (
            adata.obs["atom"].value_counts(sort=False).tolist() == mmq.get.counts(cohort).loc[name].tolist()
        )
        np.testing.assert_array_equal(adata.X, FRAMES[name])
    assert any(adata.obs["atom"].isna().any() for adata in adatas.values())


def test_samples_are_labelled_when_read():
    samples = _prepared(FRAMES)
    cohort = mmq.tl.quantize(samples, 10)
    mmq.tl.assign(samples, cohort)
    cells = samples["s1"]
    np.testing.assert_array_equal(cells.obs["atom"].cat.codes, brute_force(cells.X, mmq.get.atoms(cohort))[0])
    pd.testing.assert_frame_equal(mmq.tl.assign(FRAMES, cohort)["s1"].obs, cells.obs)


def test_cells_are_drawn_on_the_cohorts_scale():
    cohort = mmq.tl.quantize(mmq.pp.arcsinh(FRAMES, 5), 5)
    drawn = mmq.get.cells(FRAMES, ["s1", "s3"], markers=["CD4"], n_cells=20, cohort=cohort)
    assert drawn.index.tolist() == ["s1"] * 20 + ["s3"] * 20
    assert brute_force(drawn.loc["s3"], np.arcsinh(FRAMES["s3"][["CD4"]] / 5))[1].max() < 1e-12


@pytest.mark.parametrize("tool", [mmq.tl.ingest, mmq.tl.assign])
def test_values_that_lost_their_record_are_not_transformed_twice(tool):
    samples = mmq.pp.arcsinh({name: 5 * np.sinh(frame / 2) for name, frame in FRAMES.items()}, 5)
    cohort = mmq.tl.quantize(samples, 10)
    options = {"label": "id", "index_unique": "-"}
    with pytest.raises(ValueError, match="already on the cohort's scale"):
        tool(ad.concat(dict(samples), **options), cohort, sample_key="id")
    kept = ad.concat(dict(samples), uns_merge="same", **options)
    assert_same_cohort(mmq.tl.ingest(kept, cohort, sample_key="id"), cohort)


def test_samples_read_from_x_do_not_pass_for_the_cohorts_layer(tmp_path):
    adata = joined(FRAMES)
    adata.layers["own"] = adata.X + 0.2
    adata.write_h5ad(tmp_path / "cells.h5ad")
    cohort = mmq.tl.quantize(adata, 5, sample_key="sample", layer="own")
    for make, data in ((mmq.Samples, adata), (mmq.io.read_samples, tmp_path / "cells.h5ad")):
        with pytest.raises(ValueError, match="pass layer='own'"):
            mmq.tl.ingest(make(data, sample_key="sample"), cohort)
        assert_same_cohort(mmq.tl.ingest(make(data, sample_key="sample", layer="own"), cohort), cohort)


def test_a_list_of_batches_is_split_as_the_cohorts_was():
    batches = [joined(dict(list(FRAMES.items())[part])) for part in (slice(4), slice(4, None))]
    cohort = mmq.tl.quantize(batches, 5, sample_key="sample")
    assert mmq.tl.ingest(batches[1:], cohort).obs_names.tolist() == list(FRAMES)[4:]


def test_assign_keeps_manual_gates_and_leaves_no_stale_populations():
    adata = joined(FRAMES)
    adata.obs["population"] = manual = np.resize(["T", "B", "NK"], adata.n_obs)
    cohort = mmq.tl.quantize(adata, 6, sample_key="sample")
    mmq.tl.assign(adata, cohort)
    mmq.tl.populations(cohort, 3)
    with pytest.warns(UserWarning, match="population_original"):
        mmq.tl.assign(adata, cohort)
    mmq.tl.assign(adata, cohort)
    assert set(adata.obs["population"]) == set(cohort.var["population"])
    mmq.tl.assign(adata, mmq.tl.quantize(adata, 9, sample_key="sample"))
    assert set(adata.obs) == {"sample", "population_original", "atom", "atom_distance"}
    assert adata.obs["population_original"].tolist() == manual.tolist()


def test_a_view_of_a_backed_file_gets_a_way_out(tmp_path):
    joined(FRAMES).write_h5ad(tmp_path / "cells.h5ad")
    backed = ad.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    cohort = mmq.tl.quantize(backed, 5, sample_key="sample")
    with pytest.raises(ValueError, match="cannot take labels"):
        mmq.tl.assign(backed[:400], cohort)
    backed.file.close()


def test_steps_that_read_alike_are_told_apart():
    cohort = mmq.tl.quantize(mmq.pp.scale(FRAMES), 5)
    with pytest.raises(ValueError, match="with other markers or numbers"):
        mmq.tl.ingest(mmq.pp.scale({"new": FRAMES["s0"]}), cohort)
