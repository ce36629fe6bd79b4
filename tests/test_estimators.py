import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import mmq_sc as mmq
from mmq_sc.estimators import LOTEmbedding, MeanMeasureQuantizer

SAMPLES = mmq.datasets.simulate(18, 400)
ARRAYS = [adata.X for adata in SAMPLES.values()]
LABELS = SAMPLES.metadata["condition"].to_numpy(str)


def _pipeline(*steps):
    return make_pipeline(*steps, KNeighborsClassifier(1))


def test_they_give_what_the_tools_give():
    cohort = mmq.tl.quantize(ARRAYS, 12)
    mmq.tl.lot_embed(cohort)
    np.testing.assert_array_equal(MeanMeasureQuantizer(12).fit(ARRAYS).transform(ARRAYS), cohort.X)
    chained = make_pipeline(MeanMeasureQuantizer(12), LOTEmbedding())
    for embedding in (chained, LOTEmbedding(quantizer=MeanMeasureQuantizer(12))):
        np.testing.assert_array_equal(embedding.fit_transform(ARRAYS), cohort.obsm["X_lot"])
        restored = pickle.loads(pickle.dumps(embedding))
        np.testing.assert_allclose(restored.transform(ARRAYS[:3]), cohort.obsm["X_lot"][:3], atol=1e-12)
        assert len(embedding.get_feature_names_out()) == 120
        with pytest.raises(NotFittedError):
            clone(embedding).transform(ARRAYS)
    np.testing.assert_array_equal(LOTEmbedding().fit_transform(cohort), cohort.obsm["X_lot"])


@pytest.mark.parametrize("data", [ARRAYS, SAMPLES], ids=["list", "Samples"])
def test_each_fold_sees_only_its_training_samples(data):
    pipeline = _pipeline(MeanMeasureQuantizer(12), LOTEmbedding())
    folds = cross_validate(pipeline, data, LABELS, cv=3, return_estimator=True, return_indices=True)
    assert folds["test_score"].mean() > 0.7
    for fitted, rows in zip(folds["estimator"], folds["indices"]["train"], strict=True):
        own = mmq.tl.quantize([ARRAYS[row] for row in rows], 12)
        reference = mmq.get.reference(fitted[1].cohort_)
        assert fitted[0].cohort_.n_obs == 12
        np.testing.assert_array_equal(reference.points, fitted[0].atoms_)
        np.testing.assert_allclose(reference.weights, fitted[0].cohort_.X.mean(axis=0))
        if data is ARRAYS:
            np.testing.assert_array_equal(fitted[0].atoms_, mmq.get.atoms(own))


def test_grid_search():
    grid = {
        "meanmeasurequantizer__method": ["subsampled", "individual"],
        "lotembedding__reference": ["uniform"],
    }
    search = GridSearchCV(_pipeline(MeanMeasureQuantizer(8), LOTEmbedding()), grid, cv=2, error_score="raise")
    assert search.fit(ARRAYS, LABELS).score(ARRAYS, LABELS) == 1


def test_a_classifier_takes_the_weights():
    assert cross_val_score(_pipeline(MeanMeasureQuantizer(12)), ARRAYS, LABELS, cv=3).mean() > 0.6


def test_samples_on_other_atoms_are_refused():
    embedding = LOTEmbedding().fit(MeanMeasureQuantizer(5).fit_transform(ARRAYS))
    with pytest.raises(ValueError, match="other atoms"):
        embedding.transform(MeanMeasureQuantizer(5, random_state=1).fit_transform(ARRAYS))
