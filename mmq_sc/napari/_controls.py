"""Small Qt parts that the widgets share. Users' names are always shown as plain text."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from qtpy.QtCore import QSignalBlocker, Qt
from qtpy.QtWidgets import (
    QComboBox,
    QDoubleSpinBox,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QPushButton,
    QSizePolicy,
    QWidget,
)

SHEETS = "Tables (*.csv *.tsv *.txt *.xlsx)"


class Text(QLabel):
    """A label that wraps, never widens its dock, and does not read its text as HTML."""

    def __init__(self, text: str = "") -> None:
        super().__init__(text)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setWordWrap(True)
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Minimum)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)


class Choice(QComboBox):
    """A list to choose from, which calls back only when the user chooses."""

    def __init__(self, chosen: Callable[[Any], object]) -> None:
        super().__init__()
        self.values: list[Any] = []
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(5)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.currentIndexChanged.connect(lambda index: chosen(self.values[index]))

    @property
    def value(self) -> Any:
        return self.values[self.currentIndex()] if self.currentIndex() >= 0 else None

    def offer(self, values: Iterable[Any], current: Any, text: Callable[[Any], str] = str) -> None:
        with QSignalBlocker(self):
            if (values := list(values)) != self.values:
                self.values = values
                self.clear()
                self.addItems(list(map(text, values)))
            self.setCurrentIndex(values.index(current) if current in values else -1)


class Cofactor(QDoubleSpinBox):
    """The cofactor of an arcsinh transform, or none."""

    def __init__(self) -> None:
        super().__init__()
        self.setRange(0, 1e6)
        self.setDecimals(1)
        self.setSpecialValueText("no transform")
        self.setKeyboardTracking(False)
        self.setToolTip("arcsinh(x / cofactor): about 1 for imaging, 5 for mass, 150 for flow cytometry")

    @property
    def cofactor(self) -> float | None:
        return self.value() or None

    def offer(self, cofactor: float | None) -> None:
        with QSignalBlocker(self):
            self.setValue(cofactor or 0)


class PathField(QWidget):
    """A path that is typed or browsed for: a file of some `kinds`, or without them a folder."""

    def __init__(self, hint: str, kinds: str | None = None) -> None:
        super().__init__()
        self.line, self._kinds = QLineEdit(), kinds
        self.line.setPlaceholderText(hint)
        self.setLayout(row(self.line, button("…", self._browse)))

    @property
    def path(self) -> str:
        return str(self.line.text()).strip()

    def _browse(self) -> None:
        start = str(Path(self.path).expanduser())
        if self._kinds is None:
            path = QFileDialog.getExistingDirectory(self, "Choose a folder", start)
        else:
            path = QFileDialog.getOpenFileName(self, "Choose a file", start, self._kinds)[0]
        if path:
            self.line.setText(path)


def button(text: str, clicked: Callable[[], object]) -> QPushButton:
    """Make a button whose callback takes no argument."""
    made = QPushButton(text)
    made.clicked.connect(lambda: clicked())
    return made


def row(*widgets: QWidget) -> QHBoxLayout:
    """Put widgets side by side."""
    layout = QHBoxLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(widget)
    return layout


def form(rows: dict[str, Any]) -> QFormLayout:
    """Put a label before each widget or row."""
    layout = QFormLayout()
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    layout.setVerticalSpacing(3)
    for label, field in rows.items():
        layout.addRow(label, field)
    return layout
