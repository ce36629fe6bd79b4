import anndata as ad
import numpy as np
import pandas as pd
import pytest
from fcs_files import write_fcs_file

import mmq_sc as mmq
from mmq_sc.io._table import read_table

SHEET = "file,sample_id,group,dose,n\nb.fcs,007,ko,0.5,1200\na.fcs,NA,wt,1.25,3\nc.fcs,1.10,wt,,4\n"
EXPECTED = pd.DataFrame(
    {"group": ["ko", "wt", "wt"], "dose": [0.5, 1.25, np.nan], "n": [1200, 3, 4]}, index=["007", "NA", "1.10"]
)


@pytest.fixture
def folder(tmp_path):
    for value, name in enumerate("abc"):
        write_fcs_file(tmp_path / f"{name}.fcs", [[value, 0], [value, 1]])
    return tmp_path


def read(folder, text):
    (folder / "sheet.csv").write_bytes(text.encode())
    return mmq.io.read_samples(folder, metadata=folder / "sheet.csv")


def check(samples):
    pd.testing.assert_frame_equal(samples.metadata[list(EXPECTED)], EXPECTED)
    assert [adata.X[0, 0] for adata in samples.values()] == [1, 0, 2]


@pytest.mark.parametrize(
    "text",
    [
        SHEET,
        "\ufeff" + SHEET.replace("\n", "\r\n"),
        SHEET.replace("\n", "\r"),
        SHEET.replace(",", "\t"),
        SHEET.replace(",", " , "),
        "sep=;\n" + SHEET.replace(",", ";"),
        SHEET.replace(",", ";").replace("0.5", "0,5").replace("1.25", "1,25").replace("1200", "1.200"),
        SHEET.replace("0.5", '"0,5"').replace("1.25", '"1,25"'),
        SHEET.replace("1200", '"1,200"'),
        SHEET.replace("file,sample_id", "File Name,Sample ID"),
        "Study 12, samples\nSample,,,,\n\n" + SHEET.replace("\n", "\n,,,,\n\n"),
        "".join(f",{line},,\n" for line in SHEET.splitlines()),
        "".join(f'"{i or ""}",{line}\n' for i, line in enumerate(SHEET.splitlines())),
        SHEET.replace("\nb", "\n1,b").replace("\na", "\n2,a").replace("\nc", "\n3,c"),
        SHEET.replace(".fcs", ""),
        SHEET.replace(".fcs", ".FCS").replace("\nb", "\nC:\\data\\b"),
        SHEET.replace(",,", ",NA,"),
    ],
)
def test_sheets_as_people_save_them(folder, text):
    samples = read(folder, text)
    check(samples)
    assert samples.metadata.columns.tolist() == ["file", *EXPECTED]


def test_workbooks_and_frames(folder):
    sheet = EXPECTED.assign(file_name=["b.fcs", "a.fcs", "c.fcs"]).rename_axis("sample_id")
    with pd.ExcelWriter(folder / "sheet.xlsx") as book:
        pd.DataFrame(["Some notes"]).to_excel(book, sheet_name="Notes")
        pd.DataFrame(["A title"]).to_excel(book, header=False, index=False)
        sheet.to_excel(book, startrow=2, startcol=1)
    before = sheet.copy()
    for metadata in (folder / "sheet.xlsx", sheet, sheet.reset_index(), sheet.rename_axis(None)):
        check(mmq.io.read_samples(folder, metadata=metadata))
    pd.testing.assert_frame_equal(sheet, before)


def test_ids_stay_text_through_saving(tmp_path):
    ids = ["007", "07", "1.10", "1.1", "NA", "1E3"]
    for i, name in enumerate(ids):
        write_fcs_file(tmp_path / f"{name}.fcs", [[i, 0], [1, i]])
    rows = "".join(f"{name},{name},{name},{i}\n" for i, name in enumerate(ids))
    cohort = mmq.tl.quantize(read(tmp_path, "sample_id,patient,donor_id,day\n" + rows), 2)
    cohort.write_h5ad(tmp_path / "cohort.h5ad")
    obs = ad.read_h5ad(tmp_path / "cohort.h5ad").obs
    assert obs.index.tolist() == obs["patient"].tolist() == obs["donor_id"].tolist() == ids
    assert obs["day"].tolist() == list(range(6))


def test_one_error_lists_every_mismatch(folder):
    with pytest.raises(ValueError, match="sheet.csv") as raised:
        read(folder, "file,sample_id\na.fcs,x\na.fcs,y\nd.fcs,x\n")
    for part in ("without a row: 'b.fcs', 'c.fcs'", "file: 'd.fcs'", "several rows: 'a.fcs'", "ids: 'x'"):
        assert part in str(raised.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("name,group\na,1\n", "needs a column 'file'.*'name', 'group'"),
        ("file,x,x\na,1,2\n", "several columns named 'x'"),
        ("file,dose\na,1\nb,1,5\nc,2\n", "more cells in the row 'b'"),
        ('file,n\na,"1,200"\nb,3\nc,4\n', "'1,200' in column 'n' may have a decimal mark"),
        ("file;n\na;1.200\nb;3\nc;4\n", "'1.200' in column 'n' may have a decimal mark"),
    ],
)
def test_doubtful_sheets_are_refused(folder, text, message):
    with pytest.raises(ValueError, match=message):
        read(folder, text)


def test_groups_that_look_the_same_are_the_same(folder):
    samples = read(folder, "Sample,group\na,Réf 1\nb,Re\u0301f 1\nc,Réf\xa01\n")
    assert samples.metadata["group"].to_dict() == dict.fromkeys("abc", "Réf 1")


def test_other_encodings_get_a_remedy(folder):
    (folder / "sheet.csv").write_text("file,site\na,Zürich\n", "cp1252")
    with pytest.raises(ValueError, match="sheet.csv.*CSV UTF-8"):
        read_table(folder / "sheet.csv")


def test_files_in_subfolders(tmp_path):
    for value, name in enumerate(["day0/é.fcs", "day1/e\u0301.fcs"]):
        write_fcs_file(tmp_path / name, [[value]])
    samples = read(tmp_path, "file,sample_id\nday1\\é.fcs,late\nday0/é.fcs,early\n")
    assert {name: adata.X.item() for name, adata in samples.items()} == {"late": 1, "early": 0}
    with pytest.raises(ValueError, match="fit several files"):
        read(tmp_path, "file\né.fcs\n")


@pytest.mark.parametrize(
    ("name", "options", "n_samples", "n_markers"),
    [
        ("bcr_xl", {}, 16, 24),
        ("flowcap_aml20", {}, 20, 5),
        ("covid_cd8", {}, 32, 15),
        ("kidney_igan", {"sample_key": "sampleID"}, 634, 14),
        ("stephenson_pca", {"use_rep": "X_pca"}, 20, 50),
    ],
)
def test_public_cohorts_open_with_their_sheets(data_dir, name, options, n_samples, n_markers):
    samples = mmq.io.read_samples(data_dir / name, metadata=data_dir / name / "samples.csv", **options)
    assert (len(samples), len(samples.markers)) == (n_samples, n_markers)
    assert samples.n_cells.tolist() == samples.metadata["n_cells"].tolist()
