import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score, silhouette_score
from studies import from_counts, study

import mmq_sc as mmq
from mmq_sc.core.populations import _silhouette


def names(cohort):
    return mmq.get.populations(cohort)["population"].tolist()


def test_clusters_are_found_named_by_marker_and_ordered_by_size():
    truth = np.repeat([0, 1, 2, 3], [4, 9, 2, 6])
    centres = 4.0 * np.array([[1, 1, 0, 0], [1, 0, 1, 0], [0, 0, 0, 0], [0, 0, 0, 1]])
    atoms = centres[truth] + np.random.default_rng(0).normal(0, 0.2, (21, 4))
    cohort = from_counts(np.full((2, 21), 10), {}, atoms=atoms)
    mmq.tl.populations(cohort)
    table = mmq.get.populations(cohort)
    assert adjusted_rand_score(truth, table["population"]) == 1
    assert table["weight"].sum() == pytest.approx(1)
    ordered = [set(name.split()) for name in table["population"].cat.categories]
    for name, markers in zip(
        ordered, [{"CD1+", "CD3+"}, {"CD4+"}, {"CD1+", "CD2+"}, {"CD1-", "CD4-"}], strict=True
    ):
        assert markers <= name


def test_a_marker_that_all_cells_have_names_no_population():
    atoms = np.array([[9.0, 0, 0], [9.1, 5, 0], [9.2, 0, 5], [9.3, 5, 5]])
    cohort = from_counts(np.full((2, 4), 10), {}, atoms=atoms)
    mmq.tl.populations(cohort, 4)
    expected = [{"CD2-", "CD3-"}, {"CD2+", "CD3-"}, {"CD2-", "CD3+"}, {"CD2+", "CD3+"}]
    assert [set(name.split()) for name in names(cohort)] == expected


def test_silhouette_agrees_with_scikit_learn():
    points, clusters = np.random.default_rng(0).normal(size=(12, 2)), np.repeat([0, 1, 2], [6, 5, 1])
    assert _silhouette(cdist(points, points), clusters) == pytest.approx(silhouette_score(points, clusters))


@pytest.mark.parametrize("n_atoms", [1, 2, 8])
def test_every_number_of_populations_is_met_even_with_ties(n_atoms):
    cohort = from_counts(np.ones((2, n_atoms), int), {}, atoms=np.arange(n_atoms, dtype=float)[:, None])
    for count in range(1, n_atoms + 1):
        assert len(set(names(mmq.tl.populations(cohort, count, copy=True)))) == count
    assert len(names(mmq.tl.populations(cohort, copy=True))) == n_atoms
    with pytest.raises(ValueError, match="n_populations"):
        mmq.tl.populations(cohort, n_atoms + 1)


@pytest.mark.parametrize(
    "mapping",
    [
        {0: "T", "1": "T", 2.0: "B"},
        {"T": [0, "1"], "B": np.array([2])},
        pd.Series(["T", "T", "B", None]),
        pd.DataFrame({"population": ["B", "T", "T"], "atom": [2, 1, 0], "note": ""}),
        pd.DataFrame({"old_cluster": [0, 1, 2], "new_cluster": ["T", "T", "B"]}),
        "Atom;Population\n0;T\n1;T\n2;B\n3;\n",
    ],
)
def test_every_form_of_mapping(mapping, tmp_path):
    if isinstance(mapping, str):
        (tmp_path / "names.csv").write_text(mapping)
        mapping = tmp_path / "names.csv"
    assert names(mmq.tl.populations(study(n_atoms=4), mapping=mapping, copy=True)) == [
        "T",
        "T",
        "B",
        "unassigned",
    ]


def test_populations_are_renamed_and_merged_and_the_rest_kept(tmp_path):
    cohort = study(n_atoms=5)
    mmq.tl.populations(cohort, mapping={"CD4": [0, 1], "CD8": [2], "007": [3], "NA": [4]})
    table = mmq.get.populations(cohort)
    table.to_csv(tmp_path / "names.csv")
    for mapping in (table, tmp_path / "names.csv"):
        assert names(mmq.tl.populations(study(n_atoms=5), mapping=mapping, copy=True)) == names(cohort)
    mmq.tl.populations(cohort, mapping={"T": ["CD4", "CD8"], 1: "Treg"})
    assert names(cohort) == ["T", "Treg", "T", "007", "NA"]


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ({99: "T"}, "no atom or population '99'"),
        ({"T": [0], "B": [0]}, "names '0' both"),
        (pd.DataFrame({"a": [0], "b": [1], "c": [2]}), "needs 'atom' and 'population'"),
        (["T", "B"], "mapping must be"),
    ],
)
def test_a_bad_mapping_changes_nothing(mapping, message):
    cohort = study()
    with pytest.raises(ValueError, match=message):
        mmq.tl.populations(cohort, 3, mapping=mapping)
    with pytest.raises(ValueError, match="run mmq.tl.populations"):
        mmq.get.populations(cohort)


def test_a_view_does_not_name_its_parent():
    cohort = study()
    part = cohort[:4]
    mmq.tl.populations(part, 2)
    assert len(set(names(part))) == 2
    assert "population" not in cohort.var


def test_an_outlying_atom_does_not_hide_the_populations():
    atoms = np.repeat([0.0, 5, 10, 500], [5, 5, 5, 1])[:, None] + np.random.default_rng(0).normal(
        0, 0.1, (16, 1)
    )
    cohort = from_counts(np.full((2, 16), 10), {}, atoms=atoms)
    assert len(set(names(mmq.tl.populations(cohort, copy=True)))) >= 3


@pytest.mark.parametrize("mapping", [{"B": "X"}, {"X": [2, 3]}, {0: "A", 1: "A", 2: "X", 3: "X", 4: "C"}])
def test_a_renamed_population_keeps_its_place_and_colour(mapping):
    cohort = study(n_atoms=5)
    mmq.tl.populations(cohort, mapping={"C": [4], "B": [2, 3], "A": [0, 1]})
    cohort.uns["population_colors"] = ["red", "green", "blue"]
    mmq.tl.populations(cohort, mapping=mapping)
    assert cohort.var["population"].cat.categories.tolist() == ["C", "X", "A"]
    assert cohort.uns["population_colors"] == ["red", "green", "blue"]
    mmq.tl.populations(cohort, mapping={"X": "A"})
    assert "population_colors" not in cohort.uns
