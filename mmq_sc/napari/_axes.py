"""The widget that chooses the markers of dot plots."""

from napari import Viewer
from napari.layers import Points
from qtpy.QtWidgets import QVBoxLayout, QWidget

from ._controls import Choice, Cofactor, Text, form
from ._notes import notes
from ._scatter import fit, is_scatter, place
from ._status import Status


class AxesWidget(QWidget):
    """Puts all dot plots in the viewer on two markers. They share one plane, and so one pair of axes."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.viewer, self.status, self.hint = (
            napari_viewer,
            Status(),
            Text("Open an FCS file to choose its axes."),
        )
        self.axes, self.cofactor = [Choice(self._place), Choice(self._place)], Cofactor()
        self.cofactor.valueChanged.connect(self._place)
        layout = QVBoxLayout(self)
        layout.addWidget(self.hint)
        layout.addLayout(form({"x": self.axes[0], "y": self.axes[1], "Cofactor": self.cofactor}))
        layout.addWidget(self.status)
        layout.addStretch()
        events = self.viewer.layers.events
        for event in (events.inserted, events.removed, self.viewer.dims.events.axis_labels):
            event.connect(self._offer)
        self._offer()

    def _plots(self) -> list[Points]:
        return [layer for layer in self.viewer.layers if is_scatter(layer)]

    def _offer(self, _: object = None) -> None:
        plots = self._plots()
        self.hint.setVisible(not plots)
        for control in (*self.axes, self.cofactor):
            control.setEnabled(bool(plots))
        if plots:
            own, numbers = notes(plots[-1]), plots[-1].features.select_dtypes("number")
            shared = [name for name in numbers if all(name in plot.features for plot in plots)]
            for axis, marker in zip(self.axes, own.axes or (), strict=True):
                axis.offer(shared, marker)
            self.cofactor.offer(own.cofactor)
            self.cofactor.setEnabled(own.cofactor is not None)

    def _place(self, _: object) -> None:
        axes, cofactor = [axis.value for axis in self.axes], self.cofactor.cofactor
        self.status.say("")
        with self.status.reporting():
            for plot in self._plots():
                # Values that are already transformed are shown as they are, and the others never.
                own = notes(plot).cofactor
                place(plot, axes, own and (cofactor or own))
            fit(self.viewer, self._plots())
        self._offer()
