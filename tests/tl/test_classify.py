import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import balanced_accuracy_score, confusion_matrix
from sklearn.neighbors import KNeighborsClassifier
from studies import folds, study

import mmq_sc as mmq
from mmq_sc.core.classify import shrinkage_lda, stratified_splits


def accuracy(cohort, target="condition", **options):
    return mmq.get.classification(mmq.tl.classify(cohort, target, copy=True, **options))["accuracy"]


@pytest.mark.parametrize("n_columns", [1, 5, 30, 200])
def test_lda_agrees_with_scikit_learn(n_columns):
    rng, classes = np.random.default_rng(0), np.repeat([2, 0, 1], [8, 30, 12])
    rows = rng.normal(size=(70, 4)) @ rng.normal(size=(4, n_columns)) + rng.normal(size=(70, n_columns))
    rows *= rng.lognormal(size=n_columns)
    rows[:8, 2:3], rows[:, 3:4] = 0.3, 0
    reference = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto").fit(rows[:50], classes)
    scores, expected = shrinkage_lda(rows[:50], classes, rows[50:]), reference.decision_function(rows[50:])
    np.testing.assert_allclose(scores - scores[:, :1], expected - expected[:, :1], atol=1e-6)


def test_splits_are_stratified_and_keep_units_together():
    rng, classes = np.random.default_rng(0), np.repeat([0, 1, 2], [100, 12, 2])
    for held in stratified_splits(classes, np.arange(114), 10, 0.33, rng):
        assert np.bincount(classes[held]).tolist() == [33, 4, 1]
    units = np.arange(114) % 19
    splits = stratified_splits(classes, units, 30, 0.33, rng)
    assert splits.any(axis=0).all()
    for held in splits:
        assert not set(units[held]) & set(units[~held])
        assert set(classes[~held]) == {0, 1, 2}


@pytest.mark.parametrize("use_rep", ["X_lot", "X_lot_pca", "weights", "sqrt_weights", "means"])
def test_a_clear_difference_is_learnt(use_rep):
    cohort = study(12, fold=folds({0: 6, 2: 6}), spread=0.1, shift=0.5)
    mmq.tl.lot_embed(cohort, n_comps=5)
    scores = accuracy(cohort, use_rep=use_rep)
    assert len(scores) == 30
    assert scores.mean() > 0.95


@pytest.mark.parametrize("n", [2, 3])
def test_the_smallest_classes_work(n):
    assert accuracy(study(n, fold=folds({0: 9}), spread=0.02), use_rep="weights").mean() > 0.9


def test_group_key_stops_a_patient_being_recognised():
    cohort = study(30, spread=0.02, patients=1)
    cohort.obs["label"] = cohort.obs["patient"] % 2
    options = {"use_rep": "weights", "classifier": KNeighborsClassifier(1), "n_splits": 10}
    assert accuracy(cohort, "label", **options).mean() > 0.75
    assert accuracy(cohort, "label", group_key="patient", **options).mean() < 0.62


def test_tables_agree_with_scikit_learn():
    cohort = study(15)
    cohort.obs["label"] = np.repeat(["b", "a", "c"], [18, 6, 6])
    mmq.tl.classify(cohort, "label", use_rep="weights", n_splits=1)
    table = mmq.get.predictions(cohort)
    assert table["truth"].tolist() == cohort.obs["label"].tolist()
    held = table.dropna()
    assert len(held) == table["n_splits"].sum() == 10
    scores = mmq.get.classification(cohort).iloc[0]
    assert scores["accuracy"] == held["accuracy"].mean() == (held["truth"] == held["predicted"]).mean()
    assert scores["balanced_accuracy"] == pytest.approx(
        balanced_accuracy_score(held["truth"], held["predicted"])
    )
    np.testing.assert_array_equal(
        mmq.get.confusion(cohort), confusion_matrix(held["truth"], held["predicted"])
    )


@pytest.mark.parametrize("classifier", [None, ExtraTreesClassifier(3)])
def test_the_seed_alone_decides(classifier):
    cohort, options = study(), {"use_rep": "weights", "classifier": classifier, "n_splits": 8}
    expected = accuracy(cohort, **options)
    pd.testing.assert_series_equal(accuracy(cohort[::-1], n_jobs=1, **options), expected)
    assert not accuracy(cohort, rng=1, **options).equals(expected)


def test_it_says_when_classes_differ_in_cell_count():
    cohort = study(depths=(100, 2000))
    with pytest.warns(UserWarning, match="confounded with cell count"):
        mmq.tl.classify(cohort, "condition", use_rep="weights")
    assert "cell count" in mmq.get.classification(cohort).attrs["notice"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"use_rep": "X_lot"}, "run mmq.tl.lot_embed"),
        ({"use_rep": "weight"}, "did you mean 'weights'"),
        ({"use_rep": "mmq_means"}, "samples by coordinates"),
        ({"use_rep": "holes"}, "NaN or Inf in sample 's0002'"),
        ({"group_key": "condition"}, "the same 'condition'"),
        ({"classifier": "svm"}, "scikit-learn classifier"),
        ({"test_size": 33}, "between 0 and 1"),
    ],
)
def test_bad_input(options, message):
    cohort = study(3)
    cohort.obsm["holes"] = np.array([[1, 2, np.nan, 4, 5, 6]]).T
    with pytest.raises(ValueError, match=message):
        accuracy(cohort, **{"use_rep": "weights"} | options)
