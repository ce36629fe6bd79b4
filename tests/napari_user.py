"""Use napari with the mouse, and by looking. Without napari or a display, importing this skips."""

import os
import sys

import numpy as np
import pytest
from matplotlib.colors import to_rgb

pytest.importorskip("napari.layers", reason='needs napari: pip install ".[test-gui]"')
pytest.importorskip("pytestqt", reason='needs pytest-qt: pip install ".[test-gui]"')
if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
    pytest.skip("needs a display: run under xvfb-run -a", allow_module_level=True)

from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

_PATIENCE = 300_000


class User:
    def __init__(self, viewer, qtbot):
        self.viewer, self.qtbot = viewer, qtbot

    def widget(self, name):
        frame, widget = self.viewer.window.add_plugin_dock_widget("mmq-sc", name, tabify=True)
        frame.raise_()
        return self.wait(widget)

    def until(self, condition):
        self.qtbot.waitUntil(condition, timeout=_PATIENCE)

    def wait(self, widget):
        QApplication.processEvents()
        self.until(lambda: not widget.status.busy)
        QApplication.processEvents()
        return widget

    def click(self, widget, point=None, *, ctrl=False):
        assert widget.isVisible()
        keys = Qt.KeyboardModifier.ControlModifier if ctrl else Qt.KeyboardModifier.NoModifier
        QTest.mouseClick(widget, Qt.MouseButton.LeftButton, keys, point or widget.rect().center())

    def hover(self, chart, place):
        QTest.mouseMove(chart, _spot(chart, place))
        self.until(lambda: bool(chart.toolTip()))
        return chart.toolTip()

    def click_sample(self, dock, name, **keys):
        self.click(dock.embedding, _spot(dock.embedding, dock.embedding.table.loc[name]), **keys)
        self.wait(dock)

    def click_atom(self, dock, name, **keys):
        self.click(dock.heatmap, _spot(dock.heatmap, (dock.heatmap.table.index.get_loc(name), 0)), **keys)

    def click_entry(self, listing, text):
        (item,) = listing.findItems(text, Qt.MatchFlag.MatchExactly)
        box = listing.visualItemRect(item)
        self.click(listing.viewport(), QPoint(box.left() + 8, box.center().y()))

    def choose(self, box, text):
        assert box.isVisible()
        assert box.isEnabled()
        assert box.findText(text) >= 0
        box.setCurrentText(text)

    def sees(self, layer, places):
        """Give the RGB, from 0 to 1, that the canvas shows at some places of a layer."""
        QApplication.processEvents()
        picture, camera = self.viewer.screenshot(flash=False), self.viewer.scene.camera
        offsets = (
            np.array([layer.data_to_world(place) for place in places]) - camera.center[1:]
        ) * camera.zoom
        offsets[:, 0] *= -1 if camera.orientation2d[0] == "up" else 1
        rows, columns = (offsets + np.array(picture.shape[:2]) / 2).astype(int).T
        return picture[rows, columns, :3] / 255


def _spot(chart, place):
    x, y = chart.ax.transData.transform(np.asarray(place, float)) / chart.device_pixel_ratio
    return QPoint(round(x), chart.height() - round(y))


def rgb(names, palette):
    return np.array([to_rgb(palette[name]) for name in names])


def centers(layer, objects):
    """Give a pixel well inside each object of a Labels layer."""
    from scipy import ndimage

    return ndimage.maximum_position(ndimage.distance_transform_edt(layer.data > 0), layer.data, list(objects))
