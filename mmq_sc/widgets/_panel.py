"""What explorers put in the browser: a picture that can be clicked, plain text, and a box to type in."""

from collections.abc import Callable, Iterable, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import traitlets
from anywidget import AnyWidget

from ..data.messages import log
from ._frame import Frame, Shape, Target, blank_figure

_HERE = Path(__file__).parent


class Text(AnyWidget):
    """Text that is shown as it is, never as HTML or mathematics."""

    _esm, _css = _HERE / "text.js", _HERE / "style.css"

    value = traitlets.Unicode().tag(sync=True)
    kind = traitlets.Enum(["note", "error", "code"], "note").tag(sync=True)


class Entry(AnyWidget):
    """A text box with a button. Either one sends ``{"text": ...}``, and any message to it empties it."""

    _esm = _HERE / "entry.js"

    label = traitlets.Unicode().tag(sync=True)
    hint = traitlets.Unicode().tag(sync=True)
    initial = traitlets.Unicode().tag(sync=True)


class Panel(AnyWidget):
    """A matplotlib picture with targets to hover over, click and drag around.

    `draw` paints a frame and gives its targets. It is called again when a trait in `needs` changes. `overlay`
    gives the shapes on top, which follow every change.
    """

    _esm = _HERE / "panel.js"

    title = traitlets.Unicode().tag(sync=True)
    size = traitlets.Tuple().tag(sync=True)
    image = traitlets.Bytes().tag(sync=True)
    targets = traitlets.List[Target]().tag(sync=True)
    shapes = traitlets.List[Shape]().tag(sync=True)
    problem = traitlets.Unicode().tag(sync=True)
    busy = traitlets.Bool().tag(sync=True)
    dark = traitlets.Bool().tag(sync=True)

    def __init__(
        self,
        title: str,
        size: tuple[int, int],
        draw: Callable[[Frame], list[Target]],
        needs: Iterable[str],
        overlay: Callable[["Panel"], list[Shape]],
        pick: Callable[[list[str], bool], None],
    ) -> None:
        super().__init__(title=title, size=size)
        self.draw, self.needs, self.overlay, self.pick = draw, set(needs), overlay, pick
        self.ink = ""
        self.observe(lambda _: self.redraw(), "dark")

    def redraw(self) -> None:
        """Draw the picture again, or say in its place why that cannot be done."""
        self.busy, picture = True, BytesIO()
        try:
            with blank_figure(self.size, dark=self.dark) as figure:
                frame = Frame(figure, self.size)
                targets, problem, self.ink = self.draw(frame), "", frame.ink
                canvas: Any = figure.canvas
                canvas.print_png(picture, pil_kwargs={"compress_level": 1})
        except Exception as error:
            targets, problem = [], explained(error)
        with self.hold_sync():
            self.image, self.targets, self.problem, self.busy = picture.getvalue(), targets, problem, False
            self.mark()

    def mark(self) -> None:
        """Bring the shapes up to date."""
        self.shapes = [] if self.problem else self.overlay(self)

    def outlines(self, names: Sequence[str], color: str | None = None) -> list[Shape]:
        """Outline the targets of these names. Boxes that touch share one outline."""
        wanted, shapes = set(names), list[Shape]()
        # Many bold rings would blot out what they mark.
        gap, line = (1.5, 1.7) if len(wanted) <= 12 else (0.3, 0.6)
        for own, _, x, y, across, down in self.targets:
            if len(own) != 1 or own[0] not in wanted:
                continue
            last = shapes[-1] if shapes else None
            if down and last and last.y == y and abs(x - across - last.x - last.half_width) < 0.5:
                left = shapes.pop().x - last.half_width
                x, across = (left + x + across) / 2, (x + across - left) / 2
            edge = color or self.ink
            shapes.append(
                Shape(x, y, across, down, edge, 2) if down else Shape(x, y, across + gap, None, edge, line)
            )
        return shapes


def explained(error: Exception) -> str:
    """Word an error for a widget. One that is no refusal of ours also goes to the log, with its traceback."""
    if isinstance(error, ValueError | OSError):
        return str(error)
    log.error("An explorer failed", exc_info=error)
    return f"{type(error).__name__}: {error}"
