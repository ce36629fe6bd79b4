import csv

import flowio
import numpy as np
import pandas as pd
import pytest
from fcs_files import write_fcs_file

import mmq_sc as mmq
from mmq_sc.io._table import read_table
from mmq_sc.io._write_csv import file_names

VALUES = np.random.default_rng(0).uniform(0, 3000, (2, 200, 4)).astype(np.float32)
CHANNELS, LABELS = ["Time", "B530/30-A", "PE-A", "APC-A"], [None, "CD16/56", "CD4", "CD8"]


@pytest.fixture
def raw(tmp_path):
    keywords = {"SPILL": "2,B530/30-A,PE-A,1,0.2,0.1,1", "$P4G": 2, "$TIMESTEP": 0.01, "$CYT": "Simulated"}
    for name, values in zip("ab", VALUES, strict=True):
        write_fcs_file(
            tmp_path / "in" / f"{name}.fcs", values, CHANNELS, LABELS, dtype=">f4", keywords=keywords
        )
    sheet = pd.DataFrame({"file": ["a", "b"], "sample_id": ["../=x", "=SUM(A1)"], "day": [0, 7]})
    return mmq.io.read_samples(tmp_path / "in", metadata=sheet)


@pytest.fixture
def cohort(raw):
    return mmq.tl.quantize(mmq.pp.arcsinh(raw, 150), 4)


def events(path):
    data = flowio.FlowData(path)
    return pd.DataFrame(data.as_array(preprocess=False), columns=data.pnn_labels)


def test_events_come_back_with_their_labels(raw, tmp_path):
    samples = mmq.pp.gate(mmq.pp.arcsinh(raw, 150), {"CD8": (2, None)})
    cohort = mmq.tl.quantize(samples, 4)
    mmq.tl.populations(cohort, mapping={"0": "T", "1": "B", "2": "T", "3": "=NK"})
    paths = mmq.io.write_fcs(raw, cohort, tmp_path / "out" / "fcs")
    key = read_table(tmp_path / "out" / "fcs" / "mmq_populations.csv")
    for name, path, values in zip(raw, paths, VALUES, strict=True):
        assert path.parent == tmp_path / "out" / "fcs"
        table, labels = events(path), mmq.get.labels(samples, cohort, name)
        np.testing.assert_array_equal(table[CHANNELS], values)
        assert 0 < len(labels) < 200
        assert table["atom"][labels.index].tolist() == labels["atom"].astype(int).tolist()
        names = table["population"][labels.index].map(dict(zip(key["population"], key["name"], strict=True)))
        assert names.tolist() == labels["population"].tolist()
        assert (table.drop(index=labels.index)[["atom", "population"]] == -1).all(axis=None)


def test_written_files_read_like_the_originals(raw, cohort, tmp_path):
    first = mmq.io.write_fcs(raw, cohort, tmp_path / "out")
    again = mmq.io.read_samples(tmp_path / "out", metadata=tmp_path / "out" / "mmq_samples.csv")
    assert (again.markers, again.recipe, list(again)) == (raw.markers, raw.recipe, list(raw))
    for name in raw:
        np.testing.assert_array_equal(again[name].X, raw[name].X)
        np.testing.assert_array_equal(again[name].obs["Time"], raw[name].obs["Time"])
    second = mmq.io.write_fcs(again, cohort, tmp_path / "twice")
    pd.testing.assert_frame_equal(events(first[0]), events(second[0]))


@pytest.mark.filterwarnings("ignore:The given atoms lie far")  # any atoms will do here
def test_instrument_files_survive_export(fcs_dir, tmp_path):
    for name in pd.read_csv(fcs_dir / "manifest.csv")["file"]:
        samples = mmq.io.read_samples(fcs_dir / name)
        markers = samples.markers[:1] or ["FSC"]
        cohort = mmq.tl.quantize(samples, markers=markers, atoms=[[0.0], [9.0]], allow_linear=True)
        (path,) = mmq.io.write_fcs(samples, cohort, tmp_path / name)
        original, written = mmq.io.read_fcs(fcs_dir / name), mmq.io.read_fcs(path)
        assert written.var_names.tolist() == [*original.var_names, "atom"], name
        np.testing.assert_allclose(written.X[:, :-1], original.X, rtol=1e-6, err_msg=name)
        assert flowio.FlowData(path, only_text=True).pnn_labels[:-1] == original.var["channel"].tolist(), name
        again = mmq.io.read_samples(path)
        assert (again.markers, again.recipe) == (samples.markers, samples.recipe), name


def test_values_from_memory_keep_their_history(raw, cohort, tmp_path):
    prepared = dict(mmq.pp.arcsinh(raw, 150))
    mmq.io.write_fcs(prepared, cohort, tmp_path / "out")
    again = mmq.io.read_samples(tmp_path / "out", metadata=tmp_path / "out" / "mmq_samples.csv")
    np.testing.assert_array_equal(mmq.tl.ingest(again, cohort).X, cohort.X)
    with pytest.raises(ValueError, match="already"):
        mmq.pp.arcsinh(again, 150)


def test_other_measurements_do_not_become_intensities(tmp_path):
    cohort = mmq.tl.quantize(list(VALUES), 3)
    mmq.io.write_fcs(list(VALUES), cohort, tmp_path)
    np.testing.assert_array_equal(mmq.tl.quantize(mmq.io.read_samples(tmp_path), 3).X, cohort.X)


def test_nothing_is_overwritten_unasked(raw, cohort, tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "in")
    for folder in ("in", "link"):
        with pytest.raises(ValueError, match="own files"):
            mmq.io.write_fcs(raw, cohort, tmp_path / folder, overwrite=True)
    path = mmq.io.write_fcs(raw, cohort, tmp_path / "out")[0]
    path.write_text("earlier")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        mmq.io.write_fcs(raw, cohort, tmp_path / "out")
    assert path.read_text() == "earlier"
    mmq.io.write_fcs(raw, cohort, tmp_path / "out", overwrite=True)
    assert len(events(path)) == 200


def test_a_failure_leaves_nothing(raw, cohort, tmp_path):
    write_fcs_file(tmp_path / "in" / "b.fcs", VALUES[0])
    with pytest.raises(ValueError, match="has changed"):
        mmq.io.write_fcs(raw, cohort, tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_names_stay_text_in_csv(tmp_path):
    names = ["=SUM(A1)", "+IL2", "-/-", "@x", " =1", "'=1", "-5", "IFN\u03b3", "a\r=b"]
    table = pd.DataFrame({"=head": pd.Categorical(names), "value": -1.5}, pd.Index(names, name="@id"))
    mmq.io.write_csv(table, tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'@id", "'=head", "value"]
    assert rows == [[f"'{name}" if i < 6 else name] * 2 + ["-1.5"] for i, name in enumerate(names)]
    assert table.index.tolist() == table["=head"].tolist() == names


def test_csv_keeps_levels_and_drops_row_numbers(tmp_path):
    table = pd.DataFrame({"atom": ["=a"], "marker": ["CD3"], "p": [0.5]})
    for form in (table, table.set_index(["atom", "marker"])):
        mmq.io.write_csv(form, tmp_path / "a.csv")
        assert (tmp_path / "a.csv").read_text() == "atom,marker,p\n'=a,CD3,0.5\n"


def test_file_names_are_safe_and_distinct():
    ids = ["a/b", "a_b", "A_B", "..", "", "../../x", "C:\\x", "NUL", "-rf", "é" * 300, "é" * 301, "p1 Ref"]
    names = file_names(ids)
    assert len({name.casefold() for name in names}) == len(ids)
    assert all(
        name[0] not in ".-" and len(name.encode()) < 200 and not set(name) & set("/\\:") for name in names
    )
    assert (names[-1], names[7]) == ("p1 Ref", "_NUL")
    assert file_names(ids[::-1]) == names[::-1]
