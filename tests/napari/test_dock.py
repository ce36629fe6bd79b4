import anndata
import numpy as np
import pandas as pd
import pytest
import tifffile
from matplotlib import colormaps
from napari_user import centers, rgb
from PIL import Image
from steinbock_files import write_steinbock

import mmq_sc as mmq


def test_from_a_sample_to_its_cells_in_each_painting(user, tissue, cohort):
    dock = user.wait(mmq.napari.view(cohort, tissue, viewer=user.viewer))
    assert "X_lot" not in cohort.obsm
    user.click_sample(dock, "sim002")
    x, y = dock.state.markers
    names = [f"sim002 {region}{channel}" for region in ("roi1", "roi2") for channel in (f" {x}", f" {y}", "")]
    assert [layer.name for layer in user.viewer.layers] == names
    layer, cells = user.viewer.layers[-1], mmq.tl.assign(tissue[["sim002"]], cohort)["sim002"].obs
    cells = cells[cells["image"] == "roi2"]
    places = centers(layer, cells["Object"])

    def check(expected, column):
        np.testing.assert_allclose(user.sees(layer, places), expected, atol=0.02)
        assert layer.features[column].tolist() == cells[column].tolist()

    check(rgb(cells["atom"], mmq.pl.unit_colors(cohort)), "atom")
    user.choose(dock.painting, "population")
    assert "no populations yet" in dock.status.message.text()
    assert dock.painting.currentText() == "atom"
    user.click(dock.populations_button)
    cells = cells.assign(population=cohort.var["population"][cells["atom"]].array)
    check(rgb(cells["population"], mmq.pl.unit_colors(cohort, "population")), "population")
    user.choose(dock.painting, "distance")
    farthest = float(list(dock.cell_legend.entries)[-1])
    check(colormaps["viridis"](cells["atom_distance"] / farthest)[:, :3], "atom_distance")

    user.choose(dock.painting, "enrichment")
    user.choose(dock.group, "inflamed (condition)")
    enrichment = mmq.get.enrichment(cohort, "condition")["inflamed"][cells["atom"]].to_numpy()
    np.testing.assert_array_equal(layer.features["enrichment"], enrichment)
    red, _, blue = user.sees(layer, places).T
    clear = np.abs(enrichment) > 0.2
    assert clear.sum() > 20
    np.testing.assert_array_equal((red > blue)[clear], enrichment[clear] > 0)

    user.choose(dock.axes[0], "CD20")
    user.wait(dock)
    channels = tissue.sources["sim002"].regions[1].channels()
    np.testing.assert_array_equal(user.viewer.layers["sim002 roi2 CD20"].data, channels["CD20"])
    user.click(dock.outlines)
    assert layer.contour == 1


def test_atoms_and_populations_highlight_their_cells(user, tissue, cohort, tmp_path):
    sheet = write_steinbock(tmp_path, tissue)
    table = pd.read_csv(tmp_path / "intensities/sim001_roi1.csv")
    table[table["Object"] != 7].to_csv(tmp_path / "intensities/sim001_roi1.csv", index=False)
    (tmp_path / "img/sim001_roi1.tiff").unlink()
    samples = mmq.pp.gate(mmq.io.read_steinbock(tmp_path, metadata=sheet), {"CD68": (None, 5)})
    cohort = mmq.tl.quantize(mmq.pp.arcsinh(samples, 1), 10)
    mmq.tl.populations(cohort, 4)
    dock = user.wait(mmq.napari.view(cohort, samples, viewer=user.viewer))
    layer = user.viewer.layers["sim001_roi1"]
    cells = layer.features.set_index("index")
    np.testing.assert_allclose(cells["CD3"], np.arcsinh(table.set_index("Object")["CD3"][cells.index]))
    unpainted = [7, *table["Object"][table["CD68"] > 5]]
    assert len(unpainted) > 1
    assert user.sees(layer, centers(layer, unpainted)).max() == 0

    def lit():
        return set(cells.index[np.ptp(user.sees(layer, centers(layer, cells.index)), axis=1) > 0.1])

    first, second = cells["atom"].value_counts().index[:2]
    user.click_atom(dock, first)
    assert lit() == set(cells.index[cells["atom"] == first])
    user.click_atom(dock, second, ctrl=True)
    assert lit() == set(cells.index[cells["atom"].isin([first, second])])
    population = cells["population"].iloc[0]
    user.click_entry(dock.cell_legend, population)
    assert lit() == set(cells.index[cells["population"] == population])
    user.click_entry(dock.cell_legend, population)
    assert dock.state.selected_atoms == []
    assert lit() == set(cells.index)

    (tmp_path / "masks/sim003_roi2.tiff").write_text("damaged")
    user.click_sample(dock, "sim003")
    assert "sim003_roi2.tiff" in dock.status.message.text()


@pytest.mark.parametrize("kind", ["png", "tiff"])
def test_an_image_sample_is_painted_by_pixel(user, tmp_path, kind):
    colors = np.array([[250, 0, 0], [0, 250, 0], [0, 0, 250], [0, 10, 240]], np.uint8)
    (tmp_path / "masks").mkdir()
    for number in range(2):
        picture = np.repeat(colors, [8 + 4 * number, 12 - 4 * number, 8, 2], axis=0)[None].repeat(20, axis=0)
        if kind == "png":
            Image.fromarray(picture).save(tmp_path / f"{number}.png")
        else:
            tifffile.imwrite(
                tmp_path / f"{number}.tiff", picture.transpose(2, 0, 1), photometric="minisblack"
            )
        Image.fromarray(np.pad(np.ones((16, 30), np.uint8), ((4, 0), (0, 0)))).save(
            tmp_path / f"masks/{number}.png"
        )
    samples = mmq.io.read_images(tmp_path, masks=tmp_path / "masks")
    cohort = mmq.tl.quantize(samples, atoms=colors[:3])
    dock = user.wait(mmq.napari.view(cohort, samples, viewer=user.viewer))
    user.click_sample(dock, "1")
    layer, places = user.viewer.layers["1 atoms"], [(10, 10), (10, 15), (10, 22), (10, 29)]
    np.testing.assert_allclose(user.sees(layer, places), rgb("0122", mmq.pl.unit_colors(cohort)), atol=0.02)
    assert not layer.data[:4].any()
    assert layer.features[["index", "atom"]].to_numpy().tolist() == [[1, "0"], [2, "1"], [3, "2"]]
    if kind == "png":
        np.testing.assert_allclose(user.sees(layer, [(1, 3)]), colors[:1] / 255, atol=0.03)
    user.choose(dock.painting, "distance")
    np.testing.assert_allclose(
        user.sees(layer, places), colormaps["viridis"]([0, 0, 0, 1.0])[:, :3], atol=0.02
    )


def test_names_stay_text_and_the_dock_stays_narrow(user, tmp_path, monkeypatch):
    odd, rng = "<b>$\\x$</b>" + "w" * 200, np.random.default_rng(0)
    cells = {f"{odd}{n}": pd.DataFrame(rng.normal(n, size=(50, 2)), columns=[odd, "$y^$"]) for n in range(3)}
    cohort = mmq.tl.quantize(cells, 4)
    cohort.obs["group"] = [odd, odd, "other"]
    mmq.tl.populations(cohort, mapping={odd: list("0123")})
    dock = user.wait(mmq.napari.view(cohort, cells, viewer=user.viewer))
    dock.state.painting = "enrichment"
    user.viewer.theme = "light"
    assert odd in dock.caption.text()
    assert dock.caption.textFormat().name == dock.status.message.textFormat().name == "PlainText"
    assert "&lt;b&gt;" in user.hover(dock.embedding, dock.embedding.table.iloc[0])
    assert dock.minimumSizeHint().width() < 400
    assert dock.heatmap.grab().toImage().pixelColor(1, 1).lightness() > 200

    monkeypatch.setattr("qtpy.QtWidgets.QFileDialog.getSaveFileName", lambda *_: (str(tmp_path / "a.1"), ""))
    user.click(dock.save_button)
    assert mmq.get.populations(anndata.read_h5ad(tmp_path / "a.1.h5ad")).equals(mmq.get.populations(cohort))
    saved, cohort.uns["mine"] = (tmp_path / "a.1.h5ad").read_bytes(), object()
    user.click(dock.save_button)
    assert "No method registered" in dock.status.message.text()
    assert [path.read_bytes() for path in tmp_path.glob("a.*")] == [saved]


def test_a_cohort_without_shared_atoms_shows_only_its_samples(user, tissue):
    cohort = mmq.tl.quantize(mmq.pp.arcsinh(tissue, 1), 4, method="individual")
    dock = user.wait(mmq.napari.view(cohort, viewer=user.viewer))
    user.click_sample(dock, "sim003")
    assert dock.state.selected_samples == ["sim003"]
    assert not dock.heatmap.isVisible()
    with pytest.raises(ValueError, match="needs atoms that all samples share"):
        mmq.napari.view(cohort, tissue, viewer=user.viewer)
