"""Work in a thread, with its progress, a way to cancel it, and its errors in the widget."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event
from typing import Any

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QProgressBar, QVBoxLayout, QWidget
from superqt.utils import FunctionWorker

from ..core.progress import watch
from ..data.messages import log
from ._controls import Text, button, row

_RED, _AMBER = "#e5534b", "#c69026"


class _Cancelled(Exception):
    """Raised in the worker, where it next reports progress."""


class Status(QWidget):
    """The foot of a widget."""

    changed = Signal()
    """Work has begun or ended."""
    _progressed = Signal(str, object, object)
    _ended = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.message, self.bar, self.cancel_button = Text(), QProgressBar(), button("Cancel", self.cancel)
        self._latest: dict[str, Event] = {}
        self._n_running = 0
        self._progressed.connect(self._show_progress)
        self._ended.connect(self._end)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.message)
        layout.addLayout(row(self.bar, self.cancel_button))
        self.say("")
        self._count(0)

    @property
    def busy(self) -> bool:
        return self._n_running > 0

    def say(self, text: str, color: str | None = None) -> None:
        self.message.setText(text)
        self.message.setStyleSheet(f"color: {color}" if color else "")
        self.message.setVisible(bool(text))

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Show an error here. Raised in a slot, it would reach only the console."""
        try:
            yield
        except Exception as error:
            log.debug("Shown in napari", exc_info=True)
            worded = isinstance(error, ValueError | OSError)
            self.say(str(error) if worded else f"{type(error).__name__}: {error}", _RED)

    def run(self, label: str, work: Callable[[], Any], done: Callable[[Any], object]) -> None:
        """Call ``done(work())``, with `work` in another thread.

        Earlier work with the same label is cancelled. Cancelled work never reaches `done`.
        """
        self._latest.pop(label, Event()).set()
        stop = self._latest[label] = Event()
        outcome: list[Any] = []
        warned: list[str] = []

        def report(stage: str, count: int, total: int) -> None:
            if stop.is_set():
                raise _Cancelled
            self._progressed.emit(stage, count, total)

        def watched() -> Any:
            with watch(report):
                return work()

        def note(details: tuple[Any, ...]) -> None:
            log.debug("%s", details[0])
            if details[1] is UserWarning:  # the other kinds are meant for programmers
                warned.append(str(details[0]))

        def finish() -> None:
            if not stop.is_set():
                self.say("")
                with self.reporting():
                    if isinstance(outcome[0], Exception):
                        raise outcome[0]
                    done(outcome[0])
                    if warned:
                        self.say("\n".join(dict.fromkeys(warned)), _AMBER)

        worker = FunctionWorker(watched)
        worker.returned.connect(outcome.append)
        worker.errored.connect(outcome.append)
        worker.warned.connect(note)
        worker.finished.connect(lambda *_: self._ended.emit(finish))
        self.say("")
        self._show_progress(label, 0, 0)
        self._count(1)
        worker.start()

    def drop(self) -> None:
        """Stop all work, and drop its results."""
        for stop in self._latest.values():
            stop.set()

    def cancel(self) -> None:
        self.drop()
        self.say("Cancelled")

    def _end(self, finish: Callable[[], None]) -> None:
        finish()
        self._count(-1)

    def _count(self, change: int) -> None:
        self._n_running += change
        self.bar.setVisible(self.busy)
        self.cancel_button.setVisible(self.busy)
        self.changed.emit()

    def _show_progress(self, stage: str, count: int, total: int) -> None:
        # After a finished stage comes one of unknown length.
        self.bar.setRange(0, 100 if count < total else 0)
        self.bar.setValue(100 * count // max(total, 1))
        self.bar.setFormat(f"{stage} %p%")
