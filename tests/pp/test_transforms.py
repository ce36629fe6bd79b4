import pickle

import anndata as ad
import flowio
import numpy as np
import pandas as pd
import pytest
from flowutils import transforms as gatingml
from scipy import sparse

import mmq_sc as mmq
from mmq_sc.data import recipe

MARKERS = ["CD3", "CD16/56", "pS6", "DNA"]
STEPS = {
    "arcsinh": lambda samples, **options: mmq.pp.arcsinh(samples, 5, **options),
    "logicle": mmq.pp.logicle,
    "scale": mmq.pp.scale,
    "scale each": lambda samples, **options: mmq.pp.scale(samples, per_sample=True, **options),
    "gate": lambda samples, **options: mmq.pp.gate(samples, {"CD3": (5, np.inf), "pS6": (1, 900)}, **options),
    "drop": mmq.pp.drop_nonfinite,
}
each_step = pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)


@pytest.fixture
def cells():
    rng = np.random.default_rng(0)
    var = pd.DataFrame({"marker_class": ["type", "type", "state", "none"]}, MARKERS)
    sizes = {"a": 50, "b": 2000, "c": 300}
    return {
        name: ad.AnnData(rng.lognormal(3 + shift, 1, (size, 4)).astype(np.float32), var=var.copy())
        for shift, (name, size) in enumerate(sizes.items())
    }


def test_arcsinh_applies_to_the_markers_in_use_and_leaves_the_input(cells):
    raw = cells["a"].X.copy()
    result = mmq.pp.arcsinh(cells, cofactor=5)["a"]
    np.testing.assert_allclose(result.X, np.arcsinh(raw[:, :3] / 5), rtol=1e-6)
    np.testing.assert_array_equal(result.obs["DNA"], raw[:, 3])
    np.testing.assert_array_equal(cells["a"].X, raw)


@pytest.mark.parametrize("container", [dict, pd.Series])
def test_cofactors_go_by_name_in_every_sample(cells, container):
    cofactors = {"DNA": 2, "pS6": 3000, "CD3": 5, "CD16/56": 150}
    raw = cells["b"].to_df()
    cells["b"] = cells["b"][:, ::-1].copy()
    result = mmq.pp.arcsinh(cells, container(cofactors))["b"]
    for marker, values in result.to_df().join(result.obs["DNA"]).items():
        np.testing.assert_allclose(values, np.arcsinh(raw[marker] / cofactors[marker]), rtol=1e-6)


@pytest.mark.parametrize(
    ("cofactor", "message"),
    [
        ({"CD3": 5}, "no cofactor for marker 'CD16/56', 'pS6'"),
        ({"cd3": 5}, "did you mean 'CD3'"),
        (0, "positive"),
        (-5, "positive"),
        (np.nan, "finite number"),
        (None, "finite number"),
        ([5, 5, 5], "dict from marker"),
    ],
)
def test_bad_cofactors_are_refused(cells, cofactor, message):
    with pytest.raises(ValueError, match=message):
        mmq.pp.arcsinh(cells, cofactor)


def test_logicle_takes_a_width_per_marker(cells):
    widths = {"CD3": 0.5, "CD16/56": 1.2}
    result = mmq.pp.logicle(cells, w=widths, markers=list(widths))["a"].to_df()
    raw = cells["a"].to_df().astype(float)
    for marker, w in widths.items():
        np.testing.assert_allclose(
            result[marker], gatingml.logicle(raw[marker].to_numpy(), None, w=w), atol=1e-6
        )
    np.testing.assert_array_equal(result["pS6"], raw["pS6"])
    with pytest.raises(ValueError, match="w=3"):
        mmq.pp.logicle(cells, w=3)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("arcsinh", "arcsinh"),
        ("arcsinh", "logicle"),
        ("logicle", "arcsinh"),
        ("scale", "arcsinh"),
        ("scale", "scale each"),
        ("gate", "gate"),
    ],
)
def test_a_repeat_is_refused_also_after_saving(cells, first, second, tmp_path):
    once = STEPS[first](cells)
    once["a"].write_h5ad(tmp_path / "a.h5ad")
    for samples in (once, {"a": ad.read_h5ad(tmp_path / "a.h5ad")}):
        with pytest.raises(ValueError, match="already been through"):
            STEPS[second](samples)


def test_markers_may_each_have_their_own_transform(cells):
    samples = mmq.pp.logicle(mmq.pp.arcsinh(cells, 5, markers="CD3"), markers=["CD16/56", "pS6"])
    assert mmq.pp.scale(samples, per_sample=True)["c"].X.std(axis=0) == pytest.approx(1, abs=1e-5)


def test_scaling_weighs_each_sample_the_same_in_any_order(cells):
    scaled = mmq.pp.scale(cells)
    values = [adata.X.astype(float) for adata in scaled.values()]
    assert np.mean([own.mean(axis=0) for own in values], axis=0) == pytest.approx(0, abs=1e-6)
    assert np.mean([(own**2).mean(axis=0) for own in values], axis=0) == pytest.approx(1)
    assert mmq.pp.scale(dict(reversed(cells.items()))).recipe == scaled.recipe


@pytest.mark.parametrize("per_sample", [False, True])
def test_scaling_survives_constants_offsets_and_nan(per_sample):
    noise = np.random.default_rng(0).normal(size=1000)
    values = np.column_stack([np.full(1000, 0.1), noise + 1e9, np.r_[np.nan, noise[1:]]])
    result = mmq.pp.scale([values] * 3, per_sample=per_sample)["0"].X
    assert (result[:, 0] == 0).all()
    np.testing.assert_allclose(result[:, 1], (noise - noise.mean()) / noise.std(), atol=1e-6)
    assert np.isnan(result[:, 2]).sum() == 1
    assert np.nanstd(result[:, 2]) == pytest.approx(1)


def test_replayed_scaling_is_frozen_for_the_cohort_and_fresh_per_sample(cells):
    new = mmq.Samples({"new": cells["c"][:, ["CD3"]].copy()})
    overall, each = mmq.pp.scale(cells), mmq.pp.scale(cells, per_sample=True)
    for fitted in (overall, each):
        replayed = new.with_step(*recipe.load(recipe.dump(fitted.recipe)))
        assert recipe.dump(replayed.recipe) == recipe.dump(fitted.recipe)
        np.testing.assert_array_equal(replayed["new"].X[:, 0], fitted["c"].X[:, 0])


@each_step
def test_records_survive_storage_and_ignore_the_marker_order(cells, step):
    steps = step(cells).recipe
    turned = step({name: adata[:, ::-1].copy() for name, adata in cells.items()}).recipe
    assert recipe.dump(turned) == recipe.dump(steps)
    assert [own.record() for own in recipe.load(recipe.dump(steps))] == [own.record() for own in steps]


@each_step
def test_steps_take_one_sparse_anndata_and_can_travel(cells, step):
    joined = ad.concat(cells, label="sample", index_unique="-", merge="same")
    joined = ad.AnnData(obs=joined.obs, var=joined.var, layers={"raw": sparse.csr_matrix(joined.X)})
    samples = step(joined, sample_key="sample", layer="raw")
    reader = pickle.loads(pickle.dumps(samples.cells("b", MARKERS[:3])))
    np.testing.assert_array_equal(reader.read(), step(cells)["b"].X)


@pytest.mark.parametrize("step", [STEPS["arcsinh"], STEPS["logicle"]])
def test_files_marked_as_transformed_are_refused(tmp_path, step):
    with (tmp_path / "done.fcs").open("wb") as file:
        flowio.create_fcs(file, [1.0, 2.0], ["FL1-A"], metadata_dict={"transformation": "custom"})
    with pytest.raises(ValueError, match="'done' is marked as already transformed"):
        step(mmq.io.read_samples(tmp_path))


@each_step
def test_ingest_replays_the_step_without_markers_that_are_not_used(cells, step):
    cohort = mmq.tl.quantize(step(cells), 4, markers=["CD3"], state_markers=["pS6"])
    mapped = mmq.tl.ingest({"c": cells["c"][:, ["pS6", "CD3"]].copy()}, cohort)
    np.testing.assert_array_equal(mapped.obsm["mmq_means"][0], cohort.obsm["mmq_means"][2])
