"""Samples whose metadata, panel or underlying object the user goes on to edit."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from clouds import clouds, joined

import mmq_sc as mmq
from mmq_sc.data import schema

FRAMES = clouds(3)


@pytest.mark.parametrize("axis", ["cells", "genes"])
def test_an_anndata_that_was_filtered_in_place_is_refused(axis):
    adata = joined(FRAMES)
    samples = mmq.Samples(adata, sample_key="sample")
    totals = adata.X.sum(axis=int(axis == "cells"))
    getattr(sc.pp, f"filter_{axis}")(adata, max_counts=float(np.median(totals)))
    with pytest.raises(ValueError, match="make them again"):
        mmq.tl.quantize(samples, 3, markers=["CD3", "CD4"])


def test_a_table_that_loses_a_column_in_place_is_read_as_it_was():
    frames = clouds(3)
    samples = mmq.Samples(frames)
    del frames["s0"]["CD3"]
    np.testing.assert_array_equal(samples["s0"].X, FRAMES["s0"])


def test_new_metadata_is_joined_by_id():
    samples = mmq.Samples(dict(zip((3, 1, 2), FRAMES.values(), strict=True)))
    samples.metadata = pd.DataFrame({"age": [10, 20, 30, 40]}, index=[1, 2, 3, 4])
    assert samples.metadata["age"].tolist() == [30, 10, 20]
    assert mmq.tl.quantize(samples, 3).obs["age"].tolist() == [30, 10, 20]
    with pytest.raises(ValueError, match="one row for sample '3'"):
        samples.metadata = samples.metadata.merge(pd.DataFrame({"age": [10, 20, 30], "old": [0, 0, 1]}))


def test_a_slip_in_the_panel_drops_no_marker():
    samples = mmq.Samples(FRAMES)
    samples.panel.loc["CD3", "marker_class"] = "State"
    assert samples.state_markers == ["CD3"]
    samples.panel.loc["CD3", "marker_class"] = "lineage"
    with pytest.raises(ValueError, match="marker_class of 'CD3'"):
        mmq.tl.quantize(samples, 3)


def test_groups_of_an_added_text_column_keep_their_order_through_saving(tmp_path):
    cohort = mmq.tl.quantize(FRAMES, 3)
    cohort.obs["day"] = ["d10", "d2", "d10"]
    before = schema.read(cohort).groups("day").categories.tolist()
    cohort.write_h5ad(tmp_path / "cohort.h5ad")
    after = schema.read(ad.read_h5ad(tmp_path / "cohort.h5ad")).groups("day").categories.tolist()
    assert before == after == ["d2", "d10"]
