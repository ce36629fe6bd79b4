import pickle
import tracemalloc

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import mmq_sc as mmq
from mmq_sc.io import _stores

RNG = np.random.default_rng(0)
VALUES = (RNG.poisson(0.8, (600, 4)) * RNG.uniform(size=(600, 4))).astype(np.float32)
DONORS = RNG.choice(["p1", "p2", "p3"], 600, p=[0.49, 0.49, 0.02])


def cells(kind=np.array):
    obs = pd.DataFrame({"donor": DONORS, "sick": DONORS == "p1"}, index=[f"c{i}" for i in range(600)])
    adata = ad.AnnData(kind(VALUES), obs=obs, var=pd.DataFrame(index=list("ABCD")))
    adata.layers["twice"] = kind(2 * VALUES)
    adata.obsm["X_pca"], adata.obsm["table"] = VALUES[:, :2], pd.DataFrame(VALUES, obs.index, list("wxyz"))
    return adata


def save(adata, path):
    (adata.write_zarr if path.suffix == ".zarr" else adata.write_h5ad)(path)
    return path


@pytest.mark.parametrize("name", ["all.h5ad", "all.zarr"])
@pytest.mark.parametrize("kind", [np.array, sparse.csr_matrix, sparse.csc_matrix])
def test_one_store_of_many_samples(tmp_path, monkeypatch, name, kind):
    monkeypatch.setattr(_stores, "_PIECE_VALUES", 1000)
    save(cells(kind), tmp_path / name)
    choices = {"layer": ("twice", 2 * VALUES), "use_rep": ("X_pca", VALUES[:, :2])}
    for options, expected in [
        ({}, VALUES),
        *(({key: own}, values) for key, (own, values) in choices.items()),
    ]:
        samples = mmq.io.read_samples(tmp_path, sample_key="donor", **options)
        for donor in ("p1", "p3"):
            reader, own = pickle.loads(pickle.dumps(samples.cells(donor, samples.markers))), donor == DONORS
            np.testing.assert_array_equal(reader.read(), expected[own])
            np.testing.assert_array_equal(reader.take(np.array([1, 1, 4])), expected[own][[1, 1, 4]])
    assert samples.metadata["sick"].to_dict() == {"p1": True, "p2": False, "p3": False}
    assert samples["p3"].obs_names.tolist() == [f"c{i}" for i in np.flatnonzero(DONORS == "p3")]


def test_files_give_the_same_cohort_as_memory(tmp_path):
    adata = cells()
    for donor in ("p1", "p2", "p3"):
        save(adata[donor == DONORS].copy(), tmp_path / f"{donor}.h5ad")
    from_files = mmq.tl.quantize(mmq.io.read_samples(tmp_path, use_rep="table"), 5)
    in_memory = mmq.tl.quantize(adata, 5, sample_key="donor", use_rep="table")[from_files.obs_names]
    np.testing.assert_array_equal(from_files.obsm["mmq_means"], in_memory.obsm["mmq_means"])
    assert from_files.obs["sick"].tolist() == [True, False, False]


def test_the_sheet_finds_the_sample_key(tmp_path):
    path = save(cells(), tmp_path / "all.h5ad")
    sheet = pd.DataFrame({"sample_id": ["p3", "p1", "p2"], "age": [3, 1, 2]})
    assert mmq.io.read_samples(path, metadata=sheet).metadata["age"].tolist() == [3, 1, 2]
    with pytest.raises(ValueError, match="without a row: 'p3'.*without a sample: 'p4'"):
        mmq.io.read_samples(path, metadata=sheet.replace("p3", "p4"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layer": "twise"}, "'twice'"),
        ({"use_rep": "X_umap"}, "X_umap"),
        ({"sample_key": "Donor"}, "'donor'"),
    ],
)
def test_wrong_choices_name_the_file(tmp_path, options, message):
    with pytest.raises(ValueError, match=f"all.h5ad.*{message}"):
        mmq.io.read_samples(save(cells(), tmp_path / "all.h5ad"), **options)


def test_saved_samples_remember_their_steps(tmp_path):
    samples = mmq.pp.arcsinh(mmq.Samples(cells(), sample_key="donor"), 5)
    save(samples["p1"], tmp_path / "p1.h5ad")
    again = mmq.io.read_samples(tmp_path)
    np.testing.assert_array_equal(again["p1"].X, samples["p1"].X)
    with pytest.raises(ValueError, match="already"):
        mmq.pp.arcsinh(again, 5)
    save(cells(), tmp_path / "raw.h5ad")
    with pytest.raises(ValueError, match="different steps"):
        mmq.io.read_samples(tmp_path)


def test_genes_are_never_made_dense(tmp_path):
    rows = np.arange(5000)
    matrix = sparse.csr_matrix((np.ones(5000, np.float32), (rows, rows % 3)), shape=(5000, 20_000))
    samples = mmq.io.read_samples(save(ad.AnnData(matrix), tmp_path / "a.h5ad"))
    with pytest.raises(ValueError, match="20,000 markers.*use_rep"):
        mmq.tl.quantize(samples, 2)
    reader = samples.cells("a", ["0", "2"])
    reader.take(rows[:2])
    tracemalloc.start()
    values, peak = reader.read(), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert values.sum(axis=0).tolist() == [1667, 1666]
    assert peak < 10e6
