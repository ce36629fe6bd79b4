import anndata as ad
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from anndata.experimental import AnnCollection
from clouds import MARKERS, as_anndata, assert_same_cohort, clouds, joined
from scipy import sparse

import mmq_sc as mmq
from mmq_sc.data import source

FRAMES = clouds()


def _each(convert):
    return lambda _: ({name: convert(frame) for name, frame in FRAMES.items()}, {})


def _one(change=None, shuffle=False, **options):
    def make(tmp_path):
        adata = joined(FRAMES, shuffle)
        return (change(adata, tmp_path) if change else adata), {"sample_key": "sample", **options}

    return make


def _with_x(convert):
    return lambda adata, _: ad.AnnData(convert(adata.X), obs=adata.obs, var=adata.var)


def _backed(convert):
    def change(adata, tmp_path):
        _with_x(convert)(adata, None).write_h5ad(tmp_path / "cells.h5ad")
        return ad.read_h5ad(tmp_path / "cells.h5ad", backed="r")

    return change


def _elsewhere(adata, _):
    return ad.AnnData(0 * adata.X, adata.obs, adata.var, obsm={"X_pca": adata.X}, layers={"asinh": adata.X})


def _views(_):
    adata = joined(FRAMES, shuffle=True)
    return {name: adata[adata.obs["sample"] == name] for name in FRAMES}, {}


FORMS = {
    "arrays": _each(lambda frame: frame.to_numpy().copy(order="C")),
    "float64": _each(lambda frame: frame.to_numpy(float).copy(order="C")),
    "column-major": _each(lambda frame: np.asfortranarray(frame)),
    "strided": _each(lambda frame: np.repeat(frame.to_numpy(), 2, axis=1)[:, ::2]),
    "big-endian": _each(lambda frame: frame.to_numpy().astype(">f4")),
    "lists": _each(lambda frame: frame.to_numpy().tolist()),
    "sparse": _each(lambda frame: sparse.csr_matrix(frame.to_numpy())),
    "mixed types": _each(lambda frame: frame.astype({"CD4": float}).assign(note="x")),
    "nullable": _each(lambda frame: frame.astype("Float64")),
    "with text": _each(lambda frame: frame.assign(note="x")[["note", *MARKERS]]),
    "anndata": _each(as_anndata),
    "views": _views,
    "list with key": lambda _: (
        [as_anndata(f, sample=n) for n, f in FRAMES.items()],
        {"sample_key": "sample"},
    ),
    "one": _one(),
    "interleaved": _one(shuffle=True),
    "one table": _one(lambda adata, _: adata.to_df().assign(sample=adata.obs["sample"]), shuffle=True),
    "csr": _one(_with_x(sparse.csr_matrix), shuffle=True),
    "csc": _one(_with_x(sparse.csc_array)),
    "dask": _one(_with_x(lambda x: da.from_array(x, chunks=(500, 2))), shuffle=True),
    "backed": _one(_backed(np.asarray), shuffle=True),
    "backed sparse": _one(_backed(sparse.csr_matrix), shuffle=True),
    "layer": _one(_elsewhere, layer="asinh"),
    "use_rep": _one(_elsewhere, use_rep="X_pca"),
    "collection": _one(lambda adata, _: AnnCollection([adata[:450].copy(), adata[450:].copy()])),
    "named collection": lambda _: (
        AnnCollection(
            {name: as_anndata(frame) for name, frame in FRAMES.items()}, index_unique="-", label="sample"
        ),
        {"sample_key": "sample"},
    ),
    "read back": lambda _: (dict(mmq.Samples(FRAMES)), {}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_cohort(form, tmp_path, monkeypatch):
    expected = mmq.tl.quantize(FRAMES, 8, n_cells=900)
    monkeypatch.setattr(source, "CHUNK_VALUES", 1)
    data, options = FORMS[form](tmp_path)
    assert_same_cohort(expected, mmq.tl.quantize(data, 8, n_cells=900, **options))


def test_markers_are_aligned_by_name():
    swapped = FRAMES | {"s3": FRAMES["s3"][MARKERS[::-1]]}
    assert_same_cohort(mmq.tl.quantize(FRAMES, 8), mmq.tl.quantize(swapped, 8))


def test_masked_values_are_missing():
    with pytest.raises(ValueError, match="NaN or Inf in marker '1'"):
        mmq.tl.quantize([np.ma.masked_equal([[1, 2], [3, -1]], -1)], 1)


def test_integers_are_read_exactly():
    big = {"a": np.array([[2**24 + 1], [2**24 + 2]], np.int32)}
    assert mmq.get.atoms(mmq.tl.quantize(big, 1)).iloc[0, 0] == 2**24 + 1.5


def test_rows_keep_the_order_of_the_input():
    adata = joined(dict(reversed(FRAMES.items())))
    assert mmq.tl.quantize(adata, 4, sample_key="sample").obs_names.tolist() == list(FRAMES)[::-1]
    assert mmq.tl.quantize(list(FRAMES.values()) * 2, 4).obs_names.tolist() == list(map(str, range(12)))


def test_constant_columns_become_metadata_and_the_input_is_untouched():
    adata = joined(FRAMES, shuffle=True)
    number = adata.obs["sample"].cat.codes
    adata.obs["stage"] = pd.Categorical.from_codes(number % 2, ["late", "early"], ordered=True)
    adata.obs["age"] = np.where(number == 1, np.nan, 30 + number)
    adata.obs["site"] = np.where(number < 3, "north", "south")
    adata.obs["size"] = np.arange(adata.n_obs)
    before = adata.copy()
    obs = mmq.tl.quantize(adata, 4, sample_key="sample").obs.sort_index()
    assert obs["stage"].cat.categories.tolist() == ["late", "early"]
    np.testing.assert_array_equal(obs["age"], [30, np.nan, 32, 33, 34, 35])
    assert obs["site"].tolist() == ["north"] * 3 + ["south"] * 3
    assert "size" not in obs
    pd.testing.assert_frame_equal(adata.obs, before.obs)
    np.testing.assert_array_equal(adata.X, before.X)


def test_subsets():
    samples = mmq.Samples(
        {name: as_anndata(frame, day=i % 3) for i, (name, frame) in enumerate(FRAMES.items())}
    )
    assert list(samples[["s4", "s1"]]) == ["s4", "s1"]
    assert list(samples[samples.metadata["day"] == 0]) == ["s0", "s3"]
    assert list(samples.subset(day=[1, 2])) == ["s1", "s2", "s4", "s5"]
    assert list(samples[1:3]) == ["s1", "s2"]
    assert samples[["s4"]].metadata["day"].tolist() == [1]
    with pytest.raises(KeyError, match="did you mean 's1'"):
        samples["S1"]
    with pytest.raises(ValueError, match="day is 7"):
        samples.subset(day=7)


def test_samples_made_from_samples_stay_lazy():
    samples = mmq.pp.arcsinh(FRAMES, 5)
    again = mmq.Samples(samples)
    assert again.sources == samples.sources
    assert again.pending == samples.pending != ()
    again.metadata["batch"] = 1
    assert "batch" not in samples.metadata


def test_a_sample_read_is_a_copy():
    arrays = {"a": np.ones((5, 2), np.float32)}
    mmq.Samples(arrays)["a"].X[:] = 0
    assert arrays["a"].all()


def test_names_stay_text_in_the_repr():
    samples = mmq.Samples({"a": pd.DataFrame({"<b>CD3": [1.0], "Time": [2.0]})})
    assert "fitted markers (1): <b>CD3" in repr(samples)
    assert "left out (1): Time" in repr(samples)
    assert "&lt;b&gt;CD3" in samples._repr_html_()


def _unlabelled():
    adata = joined(FRAMES)
    adata.obs.iloc[:3, 0] = np.nan
    return adata


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({}, {}, "no samples"),
        ("fcs/", {}, "read_samples"),
        (["a.fcs"], {}, "read_samples"),
        (np.ones((5, 2)), {}, "dict or list"),
        ({"a": np.ones(5)}, {}, "'a' must be a table"),
        ({1: np.ones((5, 2)), "1": np.ones((5, 2))}, {}, "same id"),
        (joined(FRAMES), {}, "sample_key="),
        (joined(FRAMES), {"sample_key": "Sample"}, "did you mean 'sample'"),
        (joined(FRAMES), {"sample_key": "sample", "use_rep": "X_pca"}, "no representation"),
        (joined(FRAMES), {"sample_key": "sample", "layer": "raw"}, "no layer"),
        (_unlabelled(), {"sample_key": "sample"}, "3 cells have no 'sample'"),
        (FRAMES, {"layer": "raw"}, "AnnData"),
        (FRAMES | {"s2": FRAMES["s2"].astype({"CD4": str})}, {}, "'CD4' holds text in sample 's2'"),
        (mmq.Samples(FRAMES), {"use_rep": "X_pca"}, "already chosen"),
    ],
)
def test_bad_input(data, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mmq.tl.quantize(data, 2, **options)
