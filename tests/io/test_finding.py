import numpy as np
import pandas as pd
import pytest
from fcs_files import write_fcs_file

import mmq_sc as mmq


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "run [1]"
    for name in ("s10.fcs", "s2.FCS", "s1.lmd", "Compensation Controls_PE.fcs", "old/s1.fcs"):
        write_fcs_file(folder / name, np.eye(2))
    for name in ("._s2.FCS", ".DS_Store", "~$sheet.xlsx", "notes.txt", "counts.csv"):
        (folder / name).write_text("a,b\n1,2\n")
    return folder


def test_a_folder_gives_its_samples_in_natural_order(folder):
    assert list(mmq.io.read_samples(folder)) == ["s1", "s2", "s10"]


def test_globs_and_lists(folder):
    assert list(mmq.io.read_samples(folder.parent / "run*" / "s1*")) == ["s1", "s10"]
    assert list(mmq.io.read_samples([folder / "s10.fcs", str(folder / "s1.lmd")])) == ["s10", "s1"]
    assert list(mmq.io.read_samples([folder / "s1.lmd", folder / "old"])) == ["s1", "old/s1"]
    assert list(mmq.io.read_samples(write_fcs_file(folder / "tube.001", np.eye(2)))) == ["tube"]


def test_the_sheet_chooses_the_format(folder):
    assert list(mmq.io.read_samples(folder, metadata=pd.DataFrame({"file": ["counts.csv"]}))) == ["counts"]


def test_sheets_and_results_among_tables_are_skipped(tmp_path):
    tables = {
        "a": "x,y,sample_id\n1,2,a\n3,4,a\n",
        "b": "x,y,sample_id\n5,6,b\n",
        "samples": "file,age\na.csv,30\nb.csv,40\n",
        "panel": "channel,mass\nx,141\ny,142\n",
        "spill": ",x,y\nx,1,0.1\ny,0,1\n",
    }
    for name, text in tables.items():
        (tmp_path / f"{name}.csv").write_text(text)
    mmq.tl.quantize(mmq.io.read_samples(tmp_path), 2).write_h5ad(tmp_path / "cohort.h5ad")
    assert list(mmq.io.read_samples(tmp_path)) == ["a", "b"]
    with pytest.raises(ValueError, match="is a cohort"):
        mmq.io.read_samples(tmp_path / "cohort.h5ad")


def test_nothing_to_read(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        mmq.io.read_samples(tmp_path / "absent")
    with pytest.raises(ValueError, match="no samples in"):
        mmq.io.read_samples(tmp_path)
    with pytest.raises(TypeError, match="mmq.Samples"):
        mmq.io.read_samples([np.eye(2)])


@pytest.mark.parametrize("name", ["a.fcs", "a.h5ad", "a.parquet", "a.csv", "a.csv.gz", "a.zarr"])
def test_a_broken_file_is_named(tmp_path, name):
    (tmp_path / name).write_bytes(b"\xff\xfe not what its name says")
    with pytest.raises(ValueError, match=f"Cannot read .*{name}"):
        mmq.io.read_samples(tmp_path)


def test_a_dict_is_not_taken_for_a_list_of_its_keys():
    with pytest.raises(TypeError, match="list of paths, not dict"):
        mmq.io.read_samples({"p1": "a.fcs"})
