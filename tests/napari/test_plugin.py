import subprocess
import sys
from importlib.resources import files

import anndata
import numpy as np
import pytest
from fcs_files import write_fcs_file
from napari_user import rgb
from npe2 import PluginManifest

import mmq_sc as mmq
from mmq_sc.napari._readers import cohort_reader, fcs_reader


def test_the_manifest_is_valid_and_installed():
    manifest = PluginManifest.from_file(files("mmq_sc.napari") / "napari.yaml")
    manifest.validate_imports()
    assert PluginManifest.from_distribution("mmq-sc").contributions == manifest.contributions
    assert "Simulated" in manifest.contributions.sample_data[0].display_name


def test_importing_loads_no_qt():
    code = "import sys, mmq_sc; mmq_sc.napari.view; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"napari", "qtpy", "PyQt6", "PySide6"} & set(loaded.split())


def test_other_files_are_declined(tmp_path, cohort):
    anndata.AnnData(np.ones((2, 2))).write_h5ad(tmp_path / "cells.h5ad")
    cohort.write_h5ad(tmp_path / "cohort.h5ad")
    for name in ("text.h5ad", "text.fcs"):
        (tmp_path / name).write_text("something else")
    for name in ("cells.h5ad", "text.h5ad", "text.fcs", "absent.h5ad", "."):
        assert cohort_reader(str(tmp_path / name)) is None
        assert fcs_reader(str(tmp_path / name)) is None
    assert callable(cohort_reader(str(tmp_path / "cohort.h5ad")))
    assert cohort_reader([str(tmp_path / "cohort.h5ad")] * 2) is None


@pytest.fixture
def study(tmp_path):
    """Four files with spillover. Each has three tight clusters, in other shares."""
    rng, true = np.random.default_rng(0), {}
    clusters, spill = np.array([[100, 100, 9000], [9000, 100, 100], [100, 9000, 100]]), np.eye(3)
    spill[0, 1] = 0.3
    keywords = {"$SPILLOVER": "3,A-A,B-A,C-A," + ",".join(map(str, spill.ravel()))}
    for number in range(4):
        true[f"f{number}"] = np.repeat(clusters, [100 + 60 * number, 200, 150], axis=0).astype(float)
        true[f"f{number}"] *= rng.normal(1, 0.01, true[f"f{number}"].shape)
        values = np.column_stack([true[f"f{number}"] @ spill, np.arange(len(true[f"f{number}"]))])
        channels, labels = ["A-A", "B-A", "C-A", "Time"], ["CD3", "CD19", "CD16/56", ""]
        write_fcs_file(tmp_path / f"f{number}.fcs", values, channels, labels, keywords=keywords)
    (tmp_path / "samples.csv").write_text(
        "file,sample_id,arm\nf0.fcs,a,x\nf1.fcs,b,x\nf2.fcs,c,y\nf3.fcs,d,y\n"
    )
    return true


def test_fcs_files_become_dot_plots_and_then_a_cohort(user, tmp_path, study):
    viewer = user.viewer
    layers = viewer.open([tmp_path / f"f{number}.fcs" for number in range(3)], plugin="mmq-sc")
    assert layers[0].features.columns.tolist() == ["CD3", "CD19", "CD16/56", "Time"]
    np.testing.assert_allclose(layers[0].features.iloc[:, :3], study["f0"], rtol=1e-4)
    np.testing.assert_allclose(layers[0].data, np.arcsinh(study["f0"][:, [1, 0]] / 150), rtol=1e-4)

    axes = user.widget("Marker axes")
    user.choose(axes.axes[1], "CD16/56")
    axes.cofactor.setValue(500)
    np.testing.assert_allclose(layers[1].data, np.arcsinh(study["f1"][:, [2, 0]] / 500), rtol=1e-4)
    assert viewer.canvas.overlays["text"].text == "x: CD3    y: CD16/56"

    viewer.layers.select_all()
    widget = user.widget("Quantize")
    assert (widget.chosen_markers(), widget.cofactor.value()) == (["CD3", "CD19", "CD16/56"], 500)
    widget.n_atoms.setValue(3)
    widget.cofactor.setValue(0)
    user.click(widget.run_button)
    assert "still on a linear scale" in user.wait(widget).status.message.text()
    widget.cofactor.setValue(500)
    widget.sheet.line.setText(str(tmp_path / "samples.csv"))
    user.click(widget.run_button)
    user.wait(widget)
    dock = user.widget("Cohort")
    assert dock.cohort.obs["arm"].to_dict() == {"a": "x", "b": "x", "c": "y"}

    user.choose(dock.painting, "atom")
    user.click_sample(dock, "b")
    assert [layer.visible for layer in layers] == [False, True, False]
    rows = [0, 200, 400]
    places = [layers[1].data[row : row + 100].mean(axis=0) for row in rows]
    expected = rgb(layers[1].features["atom"][rows], mmq.pl.unit_colors(dock.cohort))
    np.testing.assert_allclose(user.sees(layers[1], places), expected, atol=0.03)

    # The cohort records compensation and transform, so that the files themselves give the same counts.
    files = mmq.io.read_samples(tmp_path, metadata=tmp_path / "samples.csv")
    assert mmq.get.counts(mmq.tl.ingest(files, dock.cohort))[:3].equals(mmq.get.counts(dock.cohort))
    viewer.add_image(np.eye(4))
    assert viewer.scene.camera.orientation2d[0] == "down"
    assert not viewer.canvas.overlays["text"].visible


def test_a_saved_cohort_opens_in_the_dock_and_takes_its_cells(user, tmp_path, study):
    samples = mmq.io.read_samples(tmp_path, metadata=tmp_path / "samples.csv")
    cohort = mmq.tl.quantize(mmq.pp.arcsinh(samples, 150), 3)
    cohort.write_h5ad(tmp_path / "cohort.h5ad")
    assert user.viewer.open(tmp_path / "cohort.h5ad", plugin="mmq-sc") == []
    dock = user.wait(user.viewer.window.dock_widgets["Cohort (mmq-sc)"])
    user.click_sample(dock, "c")
    assert "attach" in dock.status.message.text()

    def attach(sheet):
        user.click(dock.attach_button)
        dock.attach_dialog.cells.line.setText(str(tmp_path))
        dock.attach_dialog.sheet.line.setText(sheet)
        user.click(dock.attach_dialog.files_button)
        return user.wait(dock).status.message.text()

    assert "None of these samples ('f0'" in attach("")
    (tmp_path / "swapped.csv").write_text("file,sample_id\nf0.fcs,c\nf1.fcs,b\nf2.fcs,a\nf3.fcs,d\n")
    assert "450 cells of sample 'c' do not fall into the atoms" in attach(str(tmp_path / "swapped.csv"))
    assert attach(str(tmp_path / "samples.csv")) == ""
    (layer,) = user.viewer.layers
    np.testing.assert_allclose(layer.features[samples.markers], np.arcsinh(study["f2"] / 150), rtol=1e-4)
    assert layer.features["atom"].value_counts().to_dict() == mmq.get.counts(cohort).loc["c"].to_dict()

    user.choose(dock.axes[0], "CD16/56")
    user.choose(dock.axes[1], "CD19")
    np.testing.assert_array_equal(layer.data, layer.features[["CD19", "CD16/56"]])
    user.click_atom(dock, layer.features["atom"][0])
    lit, faded = user.sees(layer, [layer.data[:100].mean(axis=0), layer.data[-100:].mean(axis=0)])
    assert np.ptp(lit) > 0.3
    assert np.ptp(faded) < 0.02
    user.click_sample(dock, "a", ctrl=True)
    assert user.viewer.canvas.grid.enabled
    user.click_sample(dock, "b")
    assert [layer.name for layer in user.viewer.layers] == ["b"]
    assert not user.viewer.canvas.grid.enabled
    assert user.viewer.scene.camera.orientation2d[0] == "up"
    user.viewer.add_image(np.eye(4))
    assert user.viewer.scene.camera.orientation2d[0] == "down"


def test_the_menu_and_python_open_the_same_dock(user, cohort):
    (plugin,) = (entry for entry in user.viewer.window.plugins_menu.actions() if entry.text() == "mmq-sc")
    entries = {entry.text(): entry for entry in plugin.menu().actions()}
    assert set(entries) == {"Quantize", "Cohort", "Marker axes"}
    entries["Cohort"].trigger()
    (dock,) = user.viewer.window.dock_widgets.values()
    assert not dock.save_button.isEnabled()
    assert mmq.napari.view(cohort, viewer=user.viewer) is dock
