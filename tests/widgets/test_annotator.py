import numpy as np
import pandas as pd
import pytest

import mmq_sc as mmq
from mmq_sc.widgets import AtomAnnotator


def name(annotator, atoms, text):
    annotator.selected_atoms = atoms
    annotator.merge(text)


def test_names_land_as_the_tool_puts_them(cohort):
    expected, annotator = cohort.copy(), AtomAnnotator(cohort)
    name(annotator, ["1", "2"], " T cells ")
    name(annotator, ["4"], "B")
    name(annotator, ["7"], "T cells")
    mmq.tl.populations(expected, mapping={"T cells": ["1", "2", "7"], "B": ["4"]})
    pd.testing.assert_frame_equal(cohort.var, expected.var)
    assert annotator.selected_atoms == []


@pytest.mark.parametrize("seed", [0, 1])
def test_the_call_reproduces_every_state(cohort, fitted, seed):
    rng, names = np.random.default_rng(seed), ["a'\"\\", "$x^^$", "3", "NK", "unassigned"]
    if seed:
        mmq.tl.populations(cohort, mapping={"NK": ["0", "1"], "3": ["5"], "B": ["6"]})
    first, annotator = cohort.copy(), AtomAnnotator(cohort)
    for step in ["name", "name", "name", "undo", "name", "cluster", "name"]:
        if step == "name":
            name(annotator, rng.choice(cohort.var_names, 4), rng.choice(names))
        else:
            getattr(annotator, step)()
        for rerun in (first.copy(), fitted.copy(), cohort.copy()):
            exec(annotator._code.value, {"mmq": mmq, "cohort": rerun})
            pd.testing.assert_frame_equal(rerun.var, cohort.var)
        assert not any(panel.problem for panel in annotator._panels.values())


def test_undo_goes_all_the_way_back(cohort):
    annotator = AtomAnnotator(cohort)
    annotator.cluster(3)
    cohort.uns["population_colors"] = ["red", "green", "blue"]
    clustered = cohort.var.copy()
    name(annotator, "0", "T")
    annotator.undo()
    pd.testing.assert_frame_equal(cohort.var, clustered)
    assert cohort.uns["population_colors"] == ["red", "green", "blue"]
    annotator.undo()
    assert "population" not in cohort.var
    assert "population_colors" not in cohort.uns
    with pytest.raises(ValueError, match="nothing to undo"):
        annotator.undo()


def test_names_from_another_cell_are_kept(cohort):
    annotator = AtomAnnotator(cohort)
    name(annotator, "0", "T")
    annotator.selected_atoms = "2"
    mmq.tl.populations(cohort, mapping={"1": "B"})
    annotator.merge("NK")
    annotator.undo()
    assert cohort.var["population"].tolist()[:3] == ["T", "B", "unassigned"]
    assert annotator._undo.disabled


def test_a_views_parent_is_left_alone(cohort):
    view = cohort[:6]
    name(AtomAnnotator(view), "0", "T")
    assert view.var["population"].iloc[0] == "T"
    assert "population" not in cohort.var


def test_refusals(cohort, samples):
    annotator = AtomAnnotator(cohort)
    with pytest.raises(ValueError, match="No atom is selected"):
        annotator.merge("T")
    with pytest.raises(ValueError, match="Type a name"):
        name(annotator, "0", "  ")
    assert "population" not in cohort.var
    with pytest.raises(ValueError, match="AtomAnnotator needs atoms that all samples share"):
        AtomAnnotator(mmq.tl.quantize(samples, 3, method="individual"))


@pytest.mark.parametrize("beforehand", [False, True])
def test_renaming_a_population_changes_no_colour(cohort, beforehand):
    if beforehand:
        mmq.tl.populations(cohort, 4)
    annotator = AtomAnnotator(cohort)
    annotator.cluster(4)
    before = mmq.pl.unit_colors(cohort, "population")
    first, *others = before
    name(annotator, first, "T")
    assert mmq.pl.unit_colors(cohort, "population") == dict(zip(["T", *others], before.values(), strict=True))
