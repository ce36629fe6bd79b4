import pickle

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image

import mmq_sc as mmq

NAMES = ["CD3", "CD16/56", "DNA", "Ki67", "SMA"]


def pixels(*shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(0, 256, shape).astype(dtype)


@pytest.mark.parametrize("ending", ["png", "jpg", "tif"])
@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "P"])
def test_pixels_are_points_with_their_places(tmp_path, ending, mode):
    path = tmp_path / f"a.{ending}"
    mode = "RGB" if ending == "jpg" and mode != "L" else mode
    Image.fromarray(pixels(12, 17, 3)).convert(mode).save(path)
    with Image.open(path) as image:
        expected = np.atleast_3d(image.convert("L" if mode == "L" else "RGB"))
    cells = mmq.io.read_images(tmp_path)["a"]
    assert cells.var_names.tolist() == (["gray"] if mode == "L" else ["red", "green", "blue"])
    assert cells.n_obs == 12 * 17
    np.testing.assert_array_equal(cells.X, expected[cells.obs["y"], cells.obs["x"]])


@pytest.mark.parametrize(
    ("order", "options", "named"),
    [
        ((0, 1, 2), {}, False),
        ((1, 2, 0), {}, False),
        ((1, 2, 0), {"photometric": "minisblack", "planarconfig": "contig"}, False),
        ((0, 1, 2), {"imagej": True, "metadata": {"axes": "CYX", "Labels": NAMES}}, True),
        (
            (0, 1, 2),
            {"ome": True, "compression": "zlib", "metadata": {"axes": "CYX", "Channel": {"Name": NAMES}}},
            True,
        ),
    ],
)
def test_multichannel_tiff_in_each_layout(tmp_path, order, options, named):
    stack = pixels(5, 30, 20, dtype=np.uint16)
    tifffile.imwrite(tmp_path / "a.tiff", stack.transpose(order), **options)
    cells = mmq.io.read_images(tmp_path)["a"]
    assert cells.var_names.tolist() == (NAMES if named else [f"channel{n}" for n in range(1, 6)])
    np.testing.assert_array_equal(cells.X, stack[:, cells.obs["y"], cells.obs["x"]].T)
    assert cells.n_obs == 600


def test_planes_in_depth_are_not_taken_for_channels(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", pixels(5, 30, 20), imagej=True, metadata={"axes": "ZYX"})
    with pytest.raises(ValueError, match="a.tif.*ZYX.*channel_axis=0"):
        mmq.io.read_images(tmp_path)
    assert mmq.io.read_images(tmp_path, channel_axis=0, markers=NAMES).markers == NAMES
    with pytest.raises(ValueError, match="has 5 channels"):
        mmq.io.read_images(tmp_path, channel_axis=0, markers=NAMES[:2])


def test_masks_and_sheets_join_by_name(tmp_path):
    image, mask = pixels(10, 8, 3), np.zeros((10, 8), np.uint16)
    mask[2:4, 1:6], mask[9, 7] = 1, 300
    for name, own in {"a": mask, "b": mask[::-1]}.items():
        Image.fromarray(image).save(tmp_path / f"{name}.png")
        tifffile.imwrite(tmp_path / f"{name}_mask.tif", own)
    sheet = pd.DataFrame({"file": ["b.png", "a.png"], "site": ["left", "right"]})
    samples = mmq.io.read_images(tmp_path, masks=tmp_path / "*_mask.tif", metadata=sheet)
    assert samples.metadata["site"].to_dict() == {"b": "left", "a": "right"}
    np.testing.assert_array_equal(samples["a"].X, image[mask > 0])
    assert samples["b"].obs.iloc[0][["y", "x", "mask"]].tolist() == [0, 7, 300]
    reader = pickle.loads(pickle.dumps(samples.cells("a", ["blue"])))
    np.testing.assert_array_equal(reader.read()[:, 0], image[mask > 0, 2])

    with pytest.raises(ValueError, match="'b.png' has no mask"):
        mmq.io.read_images(tmp_path / "*.png", masks=tmp_path / "a_mask.tif")
    tifffile.imwrite(tmp_path / "a_mask.tif", mask.T)
    with pytest.raises(ValueError, match=r"a_mask.tif has shape \(8, 10\)"):
        mmq.io.read_images(tmp_path, masks=tmp_path / "*_mask.tif")


@pytest.mark.parametrize("other", [pixels(9, 9), pixels(9, 9, 3, dtype=np.uint16)])
def test_images_on_other_channels_or_scales_are_refused(tmp_path, other):
    tifffile.imwrite(tmp_path / "a.tif", pixels(9, 9, 3), photometric="rgb")
    tifffile.imwrite(tmp_path / "b.tif", other, photometric="rgb" if other.ndim == 3 else None)
    with pytest.raises(ValueError, match="images differ.*'a'.*'b'"):
        mmq.io.read_images(tmp_path)


def test_reading_is_lazy_and_a_broken_file_is_named(tmp_path):
    path = tmp_path / "a.png"
    Image.fromarray(pixels(40, 40, 3)).save(path)
    path.write_bytes(path.read_bytes()[:500])
    samples = mmq.io.read_images(tmp_path)
    assert samples.n_cells["a"] == 1600
    with pytest.raises(ValueError, match="Cannot read the image .*a.png"):
        samples["a"]


def test_a_rewritten_file_is_read_afresh(tmp_path):
    for level in (3, 4):
        Image.new("L", (4, 4), level).save(tmp_path / "a.png")
        assert (level == mmq.io.read_images(tmp_path)["a"].X).all()
