import threading

import numpy as np
import pandas as pd
import pytest
from napari_user import centers, rgb

import mmq_sc as mmq
from mmq_sc.napari._layers import layer_samples


def quantize(user, n_atoms):
    widget = user.widget("Quantize")
    widget.n_atoms.setValue(n_atoms)
    user.click(widget.run_button)
    assert user.wait(widget).status.message.text() == ""
    return user.widget("Cohort")


def test_the_sample_data_gives_what_a_notebook_gives(user):
    layers = user.viewer.open_sample("mmq-sc", "tissue")
    user.viewer.layers.select_all()
    widget = user.widget("Quantize")
    assert widget.summary.text().startswith("Selected: 8 samples")
    user.click_entry(widget.markers, "Ki67")
    dock, samples = quantize(user, 12), mmq.datasets.tissue()
    expected = mmq.tl.quantize(samples, 12, markers=samples.markers[:-1])
    assert mmq.get.counts(dock.cohort).sort_index().equals(mmq.get.counts(expected))
    assert dock.state.color == "condition"

    user.click_sample(dock, "sim004")
    layer = user.viewer.layers["sim004"]
    assert list(user.viewer.layers) == layers
    assert all(layer.visible for layer in layers)
    cells = layer.features[::20]
    expected = rgb(cells["population"], mmq.pl.unit_colors(dock.cohort, "population"))
    np.testing.assert_allclose(user.sees(layer, centers(layer, cells["index"])), expected, atol=0.02)


def test_results_leave_the_users_columns_and_follow_edits(user):
    rng = np.random.default_rng(0)
    own = pd.DataFrame({"a": np.repeat([0.0, 5], 20), "x": rng.random(40), "atom": ["mine", "too"] * 20})
    own["tags"] = [["a", "list"]] * 40
    layers = [user.viewer.add_points(rng.random((40, 3)), features=own.copy(), name=name) for name in "pq"]
    user.viewer.layers.select_all()
    for _ in range(2):
        dock = quantize(user, 2)
        assert mmq.get.atoms(dock.cohort).columns.tolist() == ["a"]
        assert set(layers[0].features) == {*own, "mmq_atom", "atom_distance", "population"}
        pd.testing.assert_frame_equal(layers[0].features[own.columns], own)
        user.viewer.layers.select_all()

    layers[0].selected_data = set(range(15))
    layers[0].remove_selected()
    user.choose(dock.painting, "atom")
    atoms = mmq.get.atoms(dock.cohort)["a"].sort_values().index.repeat([5, 20])
    np.testing.assert_allclose(
        layers[0].face_color[:, :3], rgb(atoms, mmq.pl.unit_colors(dock.cohort)), atol=1e-6
    )
    user.choose(dock.painting, "enrichment")
    assert "these samples have none" in dock.status.message.text()


def test_images_are_pixel_clouds(user):
    left = np.tile(np.arange(20) < 8, (10, 1)).astype(np.uint8)
    placement = {"scale": (2, 3), "translate": (5, 7), "rotate": 20}
    for name, picture in {"CD3": left, "CD20": 1 - left}.items():
        user.viewer.add_image(picture, name=name, **placement)
    user.viewer.layers.select_all()
    widget = user.widget("Quantize")
    assert widget.summary.text() == "Selected: 2 samples, 400 pixels"
    widget.channels.setChecked(True)
    user.until(lambda: widget.chosen_markers() == ["CD3", "CD20"])
    dock = quantize(user, 2)
    assert sorted(mmq.get.counts(dock.cohort).iloc[0]) == [80, 120]
    user.choose(dock.painting, "atom")
    expected = rgb(mmq.get.atoms(dock.cohort).idxmax(), mmq.pl.unit_colors(dock.cohort))
    np.testing.assert_allclose(user.sees(user.viewer.layers["CD3"], [(8, 7), (1, 8)]), expected, atol=0.02)

    user.viewer.layers.selection = set(user.viewer.layers[:2])
    user.click(dock.attach_button)
    user.click(dock.attach_dialog.layers_button)
    assert user.wait(dock).status.message.text() == ""
    assert [layer.name for layer in user.viewer.layers] == ["CD3", "CD20", "CD3 distance", "CD3 atoms"]


def test_work_runs_in_a_thread_shows_progress_and_can_be_cancelled(user, monkeypatch):
    from mmq_sc.napari._layers import FeatureSource

    for name in "abc":
        layer = user.viewer.add_points(np.zeros((30, 2)), features={"a": np.arange(30.0)}, name=name)
    user.viewer.layers.select_all()
    widget, go_on, opened = user.widget("Quantize"), threading.Event(), FeatureSource.open

    def slow(source):
        assert threading.current_thread() is not threading.main_thread()
        assert source.layer.name != "c" or go_on.wait(300)
        return opened(source)

    monkeypatch.setattr(FeatureSource, "open", slow)
    monkeypatch.setattr(mmq.tl, "populations", lambda *_: pytest.fail("the work went on"))
    widget.n_atoms.setValue(3)
    user.click(widget.run_button)
    user.until(lambda: widget.status.bar.value() > 0)
    assert not widget.run_button.isEnabled()
    user.click(widget.status.cancel_button)
    go_on.set()
    assert user.wait(widget).status.message.text() == "Cancelled"
    assert list(user.viewer.window.dock_widgets) == ["Quantize (mmq-sc)"]
    assert layer.features.columns.tolist() == ["a"]
    assert widget.run_button.isEnabled()


@pytest.mark.parametrize(
    ("features", "expected"),
    [
        ({"a": [9.0, 1, 2]}, [1, 2]),
        ({"a": [2.0, 9, 1], "index": [2, 0, 1]}, [2, 1]),
        ({"a": [1.0, 2], "label": [1, 2]}, [1, 2]),
        ({"a": [1.0, 2]}, "do not say which label"),
        ({"a": [1.0, 2], "index": [1, 1]}, "each row's own label"),
    ],
)
def test_the_background_is_no_cell(features, expected):
    from napari.layers import Labels

    layer = Labels(np.array([[0, 1, 2]]), features=features, name="mask")
    if isinstance(expected, str):
        with pytest.raises(ValueError, match=expected):
            layer_samples([layer])
    else:
        assert layer_samples([layer])["mask"].X.ravel().tolist() == expected


def test_an_image_has_its_channels_first_unless_it_is_rgb():
    from napari.layers import Image

    stack = np.arange(3 * 40 * 50, dtype=np.float32).reshape(3, 40, 50) / 6000
    pyramid = Image([stack, stack[:, ::2, ::2]], multiscale=True)
    for layer in (Image(stack), Image(np.moveaxis(stack, 0, -1), rgb=True), pyramid):
        np.testing.assert_array_equal(layer_samples([layer])[layer.name].X, stack.reshape(3, -1).T)
    with pytest.raises(ValueError, match="gray and of one shape"):
        layer_samples([Image(stack), Image(stack[0])], channels=True)
