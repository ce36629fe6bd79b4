import numpy as np
import pandas as pd
import pytest
from clouds import assert_same_cohort, brute_force, clouds

import mmq_sc as mmq

FRAMES = clouds(8)
FIRST, LATER = dict(list(FRAMES.items())[:5]), dict(list(FRAMES.items())[5:])


def test_concat_keeps_metadata_names_and_the_embedding():
    cohort = mmq.tl.quantize(FIRST, 10)
    cohort.obs["stage"] = pd.Categorical(["late", "early"] * 2 + ["late"], ["late", "early"])
    mmq.tl.lot_embed(cohort)
    mmq.tl.wasserstein(cohort)
    new = mmq.tl.ingest(LATER, cohort)
    new.obs["stage"] = pd.Categorical(["cured"] * 3)
    mmq.tl.populations(new, 3)
    both, expected = mmq.pp.concat([cohort, new]), mmq.tl.ingest(FRAMES, cohort)
    assert_same_cohort(expected, both)
    np.testing.assert_allclose(mmq.get.embedding(both), mmq.get.embedding(expected), atol=1e-12)
    assert both.obs["stage"].cat.categories.tolist() == ["late", "early", "cured"]
    assert both.var["population"].nunique() == 3
    assert "wasserstein" not in both.obsp


def test_parts_on_given_atoms_join_into_the_whole():
    atoms = FRAMES["s0"][:6]
    parts = [mmq.tl.quantize(part, atoms=atoms) for part in (FIRST, LATER)]
    assert_same_cohort(mmq.tl.quantize(FRAMES, atoms=atoms), mmq.pp.concat(parts))


def test_concat_refuses_other_atoms_and_repeats():
    cohort = mmq.tl.quantize(FIRST, 10)
    with pytest.raises(ValueError, match="different atoms.*ingest"):
        mmq.pp.concat([cohort, mmq.tl.quantize(LATER, 10)])
    with pytest.raises(ValueError, match="'s0' is in several"):
        mmq.pp.concat([cohort, cohort[:1]])


def test_a_subset_of_atoms_is_the_cohort_of_their_cells():
    cohort = mmq.tl.quantize(FRAMES, 10)
    atoms, chosen = mmq.get.atoms(cohort), [0, 2, 3]
    inside = {name: frame[np.isin(brute_force(frame, atoms)[0], chosen)] for name, frame in FRAMES.items()}
    expected, subset = mmq.tl.quantize(inside, atoms=atoms.iloc[chosen]), mmq.pp.subset_atoms(cohort, chosen)
    assert subset.var_names.tolist() == ["0", "2", "3"]
    np.testing.assert_allclose(mmq.get.weights(subset), expected.X)
    np.testing.assert_allclose(mmq.get.qc(subset).iloc[:, :3], mmq.get.qc(expected).iloc[:, :3])
    with pytest.raises(ValueError, match="only some of its atoms"):
        mmq.tl.ingest(FRAMES, subset)

    mmq.tl.populations(cohort, mapping={"B cells": chosen})
    for same in ("B cells", cohort.var["population"] == "B cells"):
        assert_same_cohort(subset, mmq.pp.subset_atoms(cohort, same))


def test_a_sample_without_cells_in_the_subset_is_named():
    cohort = mmq.tl.quantize({"low": np.zeros((5, 1)), "both": np.eye(2)[:, :1]}, atoms=[[0], [1]])
    with pytest.raises(ValueError, match="'low' has no cell"):
        mmq.pp.subset_atoms(cohort, ["1"])
