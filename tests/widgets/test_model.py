import subprocess
import sys

import pytest

import mmq_sc as mmq
from mmq_sc.widgets._model import Selection


def test_names_come_in_any_form_and_are_kept_in_the_cohorts_order(cohort):
    selection, ids = Selection(cohort), cohort.obs_names
    selection.selected_samples = ids[[4, 1, 4]]
    assert selection.selected_samples == [ids[1], ids[4]]
    selection.selected_samples, selection.selected_atoms = ids[0], [10, "2"]
    assert (selection.selected_samples, selection.selected_atoms) == ([ids[0]], ["2", "10"])
    selection.selected_samples = None
    assert selection.selected_samples == []


def test_a_population_stands_for_its_atoms(cohort):
    mmq.tl.populations(cohort, mapping={"T": ["1", "5"], "3": ["7"]})
    assert Selection(cohort, selected_atoms=["T", "3"]).selected_atoms == ["1", "3", "5"]


@pytest.mark.parametrize(
    ("trait", "value", "message"),
    [
        ("selected_samples", ["sim001", "sim01"], "no sample 'sim01'; did you mean"),
        ("selected_atoms", "99", "no atom or population '99'"),
        ("color", "conditon", "did you mean 'condition'"),
        ("markers", ["CD45"], "two markers"),
        ("markers", ["CD45", "CD999"], "no marker 'CD999'"),
    ],
)
def test_a_bad_value_changes_nothing(cohort, trait, value, message):
    selection = Selection(cohort)
    before = getattr(selection, trait)
    with pytest.raises(ValueError, match=message):
        setattr(selection, trait, value)
    assert getattr(selection, trait) == before


def test_the_default_colour_is_the_coarsest_grouping(cohort):
    cohort.obs.insert(0, "age", [20.5, 31.0] * 6)
    cohort.obs.insert(0, "tube", list("abcdefghijkl"))
    assert Selection(cohort).color == "condition"


def test_the_model_needs_no_widget_library():
    code = "import sys, mmq_sc.widgets._model; assert not {'ipywidgets', 'anywidget'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
