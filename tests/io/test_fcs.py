import json
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import psutil
import pytest
from fcs_files import write_fcs_file

import mmq_sc as mmq
from mmq_sc.io import _fcs

TWELVE = np.arange(1, 13).reshape(4, 3)


def test_instrument_files_read_to_their_known_values(fcs_dir):
    manifest = pd.read_csv(fcs_dir / "manifest.csv")
    assert len(manifest) == 29
    for row in manifest.itertuples():
        for scale, first, means in (
            (False, row.first_event, row.column_means),
            (True, row.scaled_first_event, row.scaled_column_means),
        ):
            adata = mmq.io.read_fcs(fcs_dir / row.file, scale=scale)
            assert adata.n_obs == row.n_events, row.file
            assert adata.var["channel"].tolist() == json.loads(row.channels), row.file
            if isinstance(first, str):
                np.testing.assert_allclose(adata.X[0], json.loads(first), rtol=1e-6, err_msg=row.file)
                found = adata.X.mean(axis=0, dtype=float)
                np.testing.assert_allclose(found, json.loads(means), rtol=1e-6, err_msg=row.file)


def test_instrument_files_open_as_samples(fcs_dir):
    for name in pd.read_csv(fcs_dir / "manifest.csv")["file"]:
        (adata,) = mmq.io.read_samples(fcs_dir / name).values()
        assert np.isfinite(adata.X).all(), name


@pytest.mark.parametrize(
    ("name", "markers", "n_events"),
    [
        ("byteord_padded", "M1 M2 M3", 4),
        ("v32_mixed", "M1 M2 M3", 4),
        ("v32_no_mode", "M1 M2 M3", 4),
        ("empty_pns", "C1 M2 M3", 4),
        ("two_empty_pns", "C1 C2 M3", 4),
        ("no_pns", "C1 C2 C3", 4),
        ("names", "LIVE/DEAD IFN\u03b3 A$B", 4),
        ("spill_order", "M1 M2 M3", 4),
        ("one_event", "M1 M2 M3", 1),
        ("zero_events", "M1 M2 M3", 0),
    ],
)
def test_synthetic_files(fcs_dir, name, markers, n_events):
    adata = mmq.io.read_fcs(fcs_dir / "synthetic" / f"{name}.fcs")
    assert adata.var_names.tolist() == markers.split()
    np.testing.assert_array_equal(adata.X, TWELVE[:n_events])


@pytest.mark.parametrize(
    ("name", "sizes"),
    [("tot_too_big", "5 events.*holds 4"), ("tot_too_small", "3 events.*holds 4"), ("truncated", "48.*30")],
)
def test_wrong_sizes_are_both_named(fcs_dir, name, sizes):
    with pytest.raises(ValueError, match=f"{name}.fcs.*{sizes}"):
        mmq.io.read_fcs(fcs_dir / "synthetic" / f"{name}.fcs")


@pytest.mark.parametrize("dtype", ["<f4", ">f4", "<f8", ">f8", "u1", "<u2", ">u2", ">u4", "<u8"])
def test_chunks_and_draws_agree_with_the_values(tmp_path, monkeypatch, dtype):
    monkeypatch.setattr(_fcs, "_WINDOW_BYTES", 5000)
    rng = np.random.default_rng(0)
    values = rng.uniform(0, 255, (3001, 5)).astype(dtype)
    source = _fcs.FcsSource(write_fcs_file(tmp_path / "a.fcs", values, dtype=dtype))
    columns, rows = np.array([4, 0, 2]), np.sort(rng.integers(0, 3001, 700))
    np.testing.assert_array_equal(np.vstack(list(source.chunks(columns, 7, 2999))), values[7:2999, columns])
    np.testing.assert_array_equal(source.take(columns, rows), values[rows][:, columns])


def test_a_draw_of_far_apart_events_reaches_the_last_one(tmp_path):
    values = np.random.default_rng(0).random((30_000, 7), np.float32)
    source, rows = _fcs.FcsSource(write_fcs_file(tmp_path / "a.fcs", values)), np.array([5, 12_345, 29_999])
    np.testing.assert_array_equal(source.take(np.arange(7), rows), values[rows])


@pytest.mark.parametrize("delimiter", ["/", "\\", "|", "*", "\x0c", "^", "!"])
def test_names_keep_delimiters_and_dollars(tmp_path, delimiter):
    labels = [f"CD16{delimiter}56", "$5", f"a{delimiter}{delimiter}b"]
    keywords = {"FOLDER": f"{delimiter}data{delimiter}", "P1N": "not a standard keyword"}
    path = write_fcs_file(tmp_path / "a.fcs", TWELVE, None, labels, keywords=keywords, delimiter=delimiter)
    adata = mmq.io.read_fcs(path)
    assert adata.var_names.tolist() == labels
    assert adata.var["channel"].tolist() == ["C1", "C2", "C3"]


def test_scales(tmp_path):
    keywords = {"$P1E": "4,0", "$P1R": 1024, "$P2G": 2, "$P3G": 0.01, "$TIMESTEP": 0.5}
    values, channels = [[512, 10, 8], [1024 + 256, 3, 2]], ["FL1", "FSC", "Time"]
    whole = write_fcs_file(tmp_path / "i.fcs", values, channels, dtype="<u2", keywords=keywords)
    np.testing.assert_allclose(mmq.io.read_fcs(whole).X, [[100, 5, 4], [10, 1.5, 1]])
    np.testing.assert_array_equal(mmq.io.read_fcs(whole, scale=False).X, [[512, 10, 8], [256, 3, 2]])
    # Floats are neither on a log scale, nor masked or clipped to their range.
    floats = write_fcs_file(tmp_path / "f.fcs", values, channels, keywords=keywords)
    np.testing.assert_array_equal(mmq.io.read_fcs(floats).X[:, 0], [512, 1280])


def test_repeated_labels_give_way_to_channels(tmp_path):
    channels = ["FL1-A", "FL2-A", "FL3-A", "FL3-H", "X", "X"]
    path = write_fcs_file(
        tmp_path / "a.fcs", np.ones((1, 6)), channels, ["CD3", "CD3", "CD4", "CD4", None, None]
    )
    assert mmq.io.read_fcs(path).var_names.tolist() == ["FL1-A", "FL2-A", "CD4", "FL3-H", "X (P5)", "X (P6)"]


def test_read_fcs_can_be_saved(tmp_path):
    adata = mmq.io.read_fcs(write_fcs_file(tmp_path / "a.fcs", TWELVE, keywords={"$CYT": "A/B"}))
    adata.write_h5ad(tmp_path / "a.h5ad")
    assert ["$CYT", "A/B"] in adata.uns["fcs"].to_numpy().tolist()
    assert adata.obs_names.tolist() == list("0123")
    np.testing.assert_array_equal(mmq.io.read_samples(tmp_path / "a.h5ad")["a"].X, TWELVE)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"$TOT": 10**15}, "1,000,000,000,000,000 events"),
        ({"$TOT": 10**12, "$ENDDATA": 10**13}, "events"),
        ({"$PAR": 10**12}, r"\$P4B is missing"),
        ({"$PAR": 0}, "no channels"),
        ({"$TOT": -4}, r"\$TOT is '-4'"),
        ({"$P1B": 10**9}, "bits"),
        ({"$DATATYPE": "A"}, "DATATYPE"),
        ({"$MODE": "U"}, "histograms"),
        ({"$BYTEORD": "3,4,1,2"}, "byte order"),
        ({"MMQ_RECIPE": '[{"step": "other"}]'}, "MMQ_RECIPE"),
    ],
)
def test_false_claims_are_refused(tmp_path, keywords, message):
    with pytest.raises(ValueError, match=f"a.fcs.*{message}"):
        mmq.io.read_fcs(write_fcs_file(tmp_path / "a.fcs", TWELVE, keywords=keywords))


@pytest.mark.parametrize("dtype", ["<f4", ">u2"])
def test_damaged_files_are_read_or_refused_in_little_memory(tmp_path, dtype):
    keywords = {"$SPILLOVER": "2,C1,C2,1,0.1,0.2,1", "$P1E": "4,1", "$P2G": 2}
    path = write_fcs_file(tmp_path / "a.fcs", TWELVE, dtype=dtype, keywords=keywords)
    whole, rng, refusals = path.read_bytes(), np.random.default_rng(0), []
    mmq.io.read_fcs(path)
    tracemalloc.start()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="Cannot read .*a.fcs"):
            _fcs.FcsSource(path)
    for _ in range(500):
        damaged = bytearray(whole)
        for place in rng.integers(0, len(whole), rng.integers(1, 4)):
            damaged[place] = rng.choice(list(b"0123456789999 /$,-e\0\x01\x02\x03\xff"))
        path.write_bytes(damaged)
        try:
            source = _fcs.FcsSource(path)
        except ValueError as error:
            refusals.append(str(error))
        else:
            assert source.take(np.arange(len(source.markers)), np.arange(source.n_cells)).size <= len(whole)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6
    assert 50 < len(refusals) < 450
    assert all("a.fcs" in message for message in refusals)


def test_sources_travel_and_notice_a_change(tmp_path, monkeypatch):
    write_fcs_file(tmp_path / "in" / "a.fcs", np.tile(TWELVE, (5000, 1)))
    monkeypatch.chdir(tmp_path)
    samples = mmq.io.read_samples("in")
    monkeypatch.chdir(tmp_path / "in")
    packed = pickle.dumps(samples.cells("a", ["C2"]))
    assert len(packed) < 3000
    np.testing.assert_array_equal(pickle.loads(packed).read()[:4, 0], TWELVE[:, 1])
    write_fcs_file(tmp_path / "in" / "a.fcs", TWELVE)
    with pytest.raises(ValueError, match="a.fcs has changed"):
        samples["a"]


def test_many_files_under_a_low_limit_of_open_files(tmp_path):
    resource, rng = pytest.importorskip("resource"), np.random.default_rng(0)
    for i in range(300):
        write_fcs_file(tmp_path / f"{i}.fcs", rng.normal(size=(5, 2)))
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (psutil.Process().num_fds() + 100, limits[1]))
    try:
        cohort = mmq.tl.quantize(mmq.io.read_samples(tmp_path), 3, n_jobs=4)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert cohort.obs_names.tolist() == list(map(str, range(300)))


def test_memory_does_not_grow_with_the_file(tmp_path):
    path, n_events, start = tmp_path / "a.fcs", 3_000_000, 2000
    keywords = {"$TOT": n_events, "$BEGINDATA": start, "$ENDDATA": start - 1 + 100 * n_events}
    with write_fcs_file(path, np.zeros((1, 25)), keywords=keywords).open("ab") as file:
        file.truncate(start + 100 * n_events)
    source, process, columns = _fcs.FcsSource(path), psutil.Process(), np.arange(2)
    source.take(columns, np.arange(2))
    before = process.memory_info().rss
    assert max(process.memory_info().rss for _ in source.chunks(columns, 0, n_events)) - before < 80e6


def test_empty_and_non_finite_files_are_named(tmp_path):
    rng = np.random.default_rng(0)
    for name, values in {"a": rng.normal(size=(50, 2)), "one": [[0, 0]], "none": np.empty((0, 2))}.items():
        write_fcs_file(tmp_path / f"{name}.fcs", values)
    write_fcs_file(tmp_path / "bad.fcs", [[0, np.inf], [1, 1], [1, np.nan]])
    samples = mmq.io.read_samples(tmp_path)
    with pytest.raises(ValueError, match="'none' is empty"):
        mmq.tl.quantize(samples, 2)
    with pytest.raises(ValueError, match="'bad'.*'C2'"):
        mmq.tl.quantize(samples[["a", "bad"]], 2)
    cohort = mmq.tl.quantize(samples[["a", "one", "bad"]], 2, markers=["C1"])
    assert cohort.obs["mmq_n_cells"].tolist() == [50, 1, 3]
