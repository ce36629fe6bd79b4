import logging

import numpy as np
import pandas as pd
import pytest
from fcs_files import spillover_keyword, write_fcs_file

import mmq_sc as mmq

CHANNELS, LABELS = ["FSC-A", "FITC-A", "PE-A", "APC-A"], [None, "CD3", "CD4", "Viability"]
SPILL = pd.DataFrame([[1, 0.3, 0.02], [0.1, 1, 0.2], [0, 0.45, 1]], CHANNELS[1:], CHANNELS[1:])
TRUE = np.random.default_rng(0).uniform(-50, 1000, (150, 3))
SEEN = np.column_stack([np.ones(150), TRUE @ SPILL.to_numpy()])
ORDER = ["APC-A", "FITC-A", "PE-A"]
OWN = spillover_keyword(ORDER, SPILL.loc[ORDER, ORDER])


def write(path, values=SEEN, channels=CHANNELS, **keywords):
    return write_fcs_file(path, values, channels, LABELS, keywords=keywords)


def assert_true(samples, name="a"):
    np.testing.assert_allclose(samples.cells(name, ["CD4", "CD3"]).read(), TRUE[:, [1, 0]], atol=1e-3)


@pytest.mark.parametrize("keyword", [OWN, spillover_keyword([4, 2, 3], SPILL.loc[ORDER, ORDER])])
def test_own_matrix_by_name_or_number_sees_channels_that_are_left_out(tmp_path, caplog, keyword):
    with caplog.at_level(logging.INFO, "mmq_sc"):
        samples = mmq.io.read_samples(write(tmp_path / "a.fcs", SPILL=keyword))
    assert samples.markers == ["CD3", "CD4"]
    assert_true(samples)
    assert "Compensating 'a.fcs'" in caplog.text
    assert "Viability (viability)" in caplog.text


def test_each_file_has_its_own_matrix_also_when_ingested(tmp_path):
    other = np.array([[1, 0.6, 0], [0, 1, 0], [0.3, 0, 1]])
    write(tmp_path / "a.fcs", SPILL=OWN)
    write(tmp_path / "b.fcs", np.c_[SEEN[:, 0], TRUE @ other], SPILL=spillover_keyword(CHANNELS[1:], other))
    samples = mmq.io.read_samples(tmp_path)
    assert_true(samples, "b")
    cohort = mmq.tl.quantize(mmq.pp.arcsinh(samples[["a"]], 150), 3)
    np.testing.assert_array_equal(mmq.tl.ingest(mmq.io.read_samples(tmp_path / "b.fcs"), cohort).X, cohort.X)


def test_integers_may_become_negative(tmp_path):
    path = write_fcs_file(
        tmp_path / "a.fcs", [[101, 10]], dtype="<u2", keywords={"SPILL": "2,C1,C2,1,0.5,0,1"}
    )
    np.testing.assert_array_equal(mmq.io.read_samples(path)["a"].X, [[101, -40.5]])


def test_a_cell_does_not_depend_on_its_neighbours_or_on_other_channels(tmp_path):
    path = write(tmp_path / "a.fcs", np.c_[np.full(150, np.nan), SEEN[:, 1:]], SPILL=OWN)
    samples, rows = mmq.io.read_samples(path), np.array([3, 64, 149])
    assert_true(samples)
    np.testing.assert_array_equal(samples.cells("a", ["CD4"]).take(rows)[:, 0], samples["a"].X[rows, 1])


@pytest.mark.parametrize(
    "options",
    [
        {"SPILL": "2,absent,PE-A,1,0,0,1"},
        {"SPILL": "2,FITC-A,PE-A"},
        {"SPILL": OWN, "TRANSFORMATION": "custom"},
        {"SPILL": OWN, "channels": ["FSC-A", "Comp-FITC-A", "Comp-PE-A", "Comp-APC-A"]},
        {"SPILL": OWN, "channels": ["FSC-A", "FJComp-FITC-A", "FJComp-PE-A", "FJComp-APC-A"]},
    ],
)
def test_files_that_are_left_alone(tmp_path, options):
    samples = mmq.io.read_samples(write(tmp_path / "a.fcs", **options))
    assert samples.recipe == ()
    np.testing.assert_array_equal(samples["a"].X, SEEN[:, 1:3].astype(np.float32))


def test_false_marks_of_processing(tmp_path):
    marks = {"APPLY COMPENSATION": "TRUE", "TRANSFORMATION": "applied"}
    samples = mmq.io.read_samples(write(tmp_path / "a.fcs", SPILL=OWN, **marks))
    assert_true(samples)
    with pytest.raises(ValueError, match="linear"):
        mmq.tl.quantize(samples, 2)


def test_nothing_is_done_twice(tmp_path):
    path = write(tmp_path / "a.fcs", TRANSFORMATION="custom")
    with pytest.raises(ValueError, match="a.fcs.*already"):
        mmq.io.read_samples(path, compensate=SPILL)
    with pytest.raises(ValueError, match="already transformed"):
        mmq.pp.arcsinh(mmq.io.read_samples(path), 5)


def test_a_file_without_a_matrix_among_others_is_named(tmp_path):
    write(tmp_path / "a.fcs", SPILL=OWN)
    write(tmp_path / "b.fcs")
    with pytest.warns(UserWarning, match="'b' has no spillover"):
        mmq.io.read_samples(tmp_path)
    cohort = mmq.tl.quantize(mmq.pp.arcsinh(mmq.io.read_samples(tmp_path / "a.fcs"), 150), 2)
    with pytest.warns(UserWarning, match="'new' has no spillover"):
        mmq.get.labels({"new": mmq.io.read_fcs(tmp_path / "a.fcs")}, cohort, "new")


@pytest.mark.parametrize(
    ("keyword", "cause"),
    [
        ("2,FITC-A,BV421-A,1,0.1,0,1", "'BV421-A'"),
        ("2,FITC-A,PE-A,1,1,1,1", "inverted"),
        ("2,FITC-A,PE-A,1,nan,0,1", "inverted"),
        ("2,FITC-A,FITC-A,1,0.1,0,1", "twice"),
        ("2,FITC-A,PE-A,1,0.1,0", "square"),
        ("99999999999,FITC-A", "square"),
    ],
)
def test_unusable_matrices_name_the_way_out(tmp_path, keyword, cause):
    path = write(tmp_path / "a.fcs", SPILL=keyword)
    with pytest.raises(ValueError, match=f"a.fcs.*{cause}.*compensate=False"):
        mmq.io.read_samples(path)
    assert mmq.io.read_samples(path, compensate=False).recipe == ()
    assert_true(mmq.io.read_samples(path, compensate=SPILL))


def test_given_matrices_in_every_form(tmp_path):
    path, labels = write(tmp_path / "a.fcs"), dict(zip(CHANNELS, LABELS, strict=True))
    flowjo = SPILL.rename(index=lambda name: f"{name} :: x", columns=lambda name: f"{name} :: x")
    percent = 100 * SPILL.rename(columns=str.lower)
    for frame in (SPILL.loc[ORDER], percent, SPILL.rename(index=labels, columns=labels), flowjo):
        frame.to_csv(tmp_path / "spill.csv", sep=";", decimal=",")
        assert_true(mmq.io.read_samples(path, compensate=frame))
        assert_true(mmq.io.read_samples(path, compensate=tmp_path / "spill.csv"))
    SPILL.to_csv(tmp_path / "spill.csv", index=False)
    assert_true(mmq.io.read_samples(tmp_path, compensate=tmp_path / "spill.csv"))
    for frame in (SPILL.rename(index={"PE-A": "other"}), SPILL.replace(0, np.nan), SPILL - np.eye(3)):
        with pytest.raises(ValueError, match="spillover"):
            mmq.io.read_samples(path, compensate=frame)
