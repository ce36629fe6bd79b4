import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
import tifffile
from scipy import ndimage
from steinbock_files import write_steinbock

import mmq_sc as mmq


@pytest.fixture(scope="module")
def tissue():
    return mmq.datasets.tissue(4, n_images=2, size=64, raw=True)


@pytest.fixture
def sheet(tmp_path, tissue):
    return write_steinbock(tmp_path, tissue)


def edit(path, change):
    change(pd.read_csv(path)).to_csv(path, index=False)


def first_region(folder):
    return mmq.io.read_steinbock(folder).sources["sim001_roi1"].regions[0]


def test_tables_masks_and_images_agree_by_object(tmp_path, sheet):
    samples = mmq.io.read_steinbock(tmp_path)
    assert list(samples) == [name.removesuffix(".tiff") for name in sheet["image"]]
    assert samples.panel.loc["CD3", "channel"] == "Nd143"
    cells, (region,) = samples["sim002_roi2"], samples.sources["sim002_roi2"].regions
    mask, objects = region.mask(), cells.obs["Object"]
    assert not objects.is_monotonic_increasing
    for marker, picture in region.channels().items():
        np.testing.assert_allclose(cells[:, marker].X[:, 0], ndimage.mean(picture, mask, objects), rtol=1e-6)
    places = ndimage.center_of_mass(mask > 0, mask, objects)
    np.testing.assert_allclose(cells.obs[["centroid-0", "centroid-1"]], places)


def test_images_of_one_patient_are_one_sample_in_any_order(tmp_path, sheet, tissue):
    edit(tmp_path / "intensities/sim003_roi2.csv", lambda table: table.iloc[:, ::-1])
    samples = mmq.io.read_steinbock(tmp_path, metadata=sheet.iloc[[7, 0, 2, 5, 1, 3, 4, 6]])
    assert samples.metadata["condition"].to_dict() == tissue.metadata["condition"].to_dict()
    assert list(samples) == ["sim004", "sim001", "sim002", "sim003"]
    assert samples["sim003"].obs["image"].unique().tolist() == ["sim003_roi1", "sim003_roi2"]
    assert samples["sim003"].obs_names.is_unique
    expected = mmq.tl.quantize(mmq.pp.arcsinh(tissue, 1), 6)
    found = mmq.tl.ingest(pickle.loads(pickle.dumps(samples)), expected)
    pd.testing.assert_frame_equal(mmq.get.counts(found).loc[expected.obs_names], mmq.get.counts(expected))


def test_a_range_of_rows_may_span_images(tmp_path, sheet):
    cells = mmq.io.read_steinbock(tmp_path, metadata=sheet).cells("sim001", ["CD8", "CD3"])
    np.testing.assert_array_equal(np.concatenate(list(cells.chunks(30, 70))), cells.read()[30:70])


def test_ids_stay_text_and_image_columns_go_to_the_cells(tmp_path, sheet):
    sheet["sample_id"] = np.repeat(["007", "7", "NA", "1.10"], 2)
    sheet["site"] = ["core", "margin"] * 4
    sheet.loc[1, "condition"] = None
    sheet.to_csv(tmp_path / "samples.csv", index=False, sep=";")
    with pytest.warns(UserWarning, match="'site' differs among the images of sample '007'"):
        samples = mmq.io.read_steinbock(tmp_path, metadata=tmp_path / "samples.csv")
    assert samples.metadata.to_dict() == {
        "condition": {"007": "cold", "7": "inflamed", "NA": "cold", "1.10": "inflamed"}
    }
    obs = samples["7"].obs
    assert (obs["site"] == "core").equals(obs["image"] == "sim002_roi1")


def test_a_sheet_that_does_not_match_lists_every_fault(tmp_path, sheet):
    sheet.loc[0, "image"] = "other.tiff"
    with pytest.raises(ValueError, match="without a row: 'sim001_roi1.csv'.*without a file: 'other'"):
        mmq.io.read_steinbock(tmp_path, metadata=sheet)


def test_objects_that_a_table_lacks(tmp_path, sheet):
    edit(tmp_path / "intensities/sim001_roi1.csv", lambda table: table[table["Object"] != 3])
    edit(tmp_path / "regionprops/sim001_roi1.csv", lambda table: table[table["Object"] != 5])
    region = first_region(tmp_path)
    areas = region.obs().set_index("Object")["area"]
    assert 3 in region.mask()
    assert 3 not in areas
    assert areas.index[areas.isna()].tolist() == [5]
    assert areas[6] == (region.mask() == 6).sum()


def test_an_image_without_cells_adds_none(tmp_path, sheet, tissue):
    for folder in ("intensities", "regionprops"):
        edit(tmp_path / folder / "sim001_roi1.csv", lambda table: table[:0])
    cells = mmq.io.read_steinbock(tmp_path, metadata=sheet)["sim001"]
    assert cells.n_obs == tissue.sources["sim001"].regions[1].table.n_cells


def test_only_the_cell_tables_are_needed(tmp_path, sheet, tissue):
    (tmp_path / "img/sim001_roi1.tiff").write_bytes(b"not an image")
    assert mmq.io.read_steinbock(tmp_path)["sim001_roi1"].n_vars == 8
    for folder in ("img", "masks", "regionprops"):
        shutil.rmtree(tmp_path / folder)
    (tmp_path / "panel.csv").unlink()
    assert mmq.io.read_steinbock(tmp_path).markers == tissue.markers
    assert (first_region(tmp_path).mask(), first_region(tmp_path).channels()) == (None, {})


def test_the_panel_chooses_the_markers(tmp_path, sheet):
    for path in [*(tmp_path / "intensities").iterdir(), tmp_path / "panel.csv"]:
        path.write_text(path.read_text().replace("CD31", "DNA1"))
    assert mmq.io.read_steinbock(tmp_path).panel.loc["DNA1", "reason"] == "DNA"
    edit(
        tmp_path / "panel.csv",
        lambda panel: panel.assign(marker_class=["", *["type"] * 3, *[""] * 4, "state"]),
    )
    samples = mmq.io.read_steinbock(tmp_path)
    assert (samples.markers, samples.state_markers) == (["PanCK", "CD3", "SMA"], ["Ki67"])


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        (
            "intensities/sim001_roi1.csv",
            lambda t: t.drop(columns="Object"),
            "roi1.csv has no column .* 'Object'",
        ),
        ("intensities/sim001_roi1.csv", lambda t: t.assign(Object=2), "roi1.csv has Object 2 in row 2"),
        ("regionprops/sim001_roi1.csv", lambda t: t.assign(Object=0.5), "roi1.csv has Object 0.5 in row 1"),
        ("intensities/sim002_roi1.csv", lambda t: t.drop(columns="CD8"), "sim002_roi1.csv has 'CD8'"),
        ("panel.csv", lambda t: t.replace("CD8", "CD8a"), "keeps no channel named 'CD8'"),
        ("panel.csv", lambda t: t[:0], "keeps no channel named 'PanCK'"),
        ("panel.csv", lambda t: t.assign(keep="x"), "'x' in its column 'keep'"),
    ],
)
def test_faulty_tables_are_named(tmp_path, sheet, file, change, message):
    edit(tmp_path / file, change)
    with pytest.raises(ValueError, match=message):
        mmq.io.read_steinbock(tmp_path)["sim001_roi1"]


def test_pictures_that_do_not_fit_are_refused(tmp_path, sheet):
    mask = first_region(tmp_path).mask()
    tifffile.imwrite(tmp_path / "masks/sim001_roi1.tiff", mask[:50])
    with pytest.raises(ValueError, match=r"shape \(50, 64\), and its image has \(64, 64\)"):
        first_region(tmp_path).mask()
    tifffile.imwrite(tmp_path / "masks/sim001_roi1.tiff", np.where(mask == 4, 0, mask))
    with pytest.raises(ValueError, match="lacks object '4'"):
        first_region(tmp_path).mask()
    edit(tmp_path / "panel.csv", lambda panel: panel.assign(keep=1))
    with pytest.raises(ValueError, match="has 8 channels, and the panel keeps 9"):
        first_region(tmp_path).channels()


def test_another_folder_is_refused(tmp_path):
    with pytest.raises(ValueError, match="has no folder 'intensities'"):
        mmq.io.read_steinbock(tmp_path)
