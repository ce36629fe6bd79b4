"""A panel's part of a matplotlib figure, measured in screen pixels, and what can be clicked in it."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import RLock
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rcParams, style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle
from numpy.typing import ArrayLike

from ..pl._canvas import plain

ACCENT, ATOM = "#e6199b", "#3aa6a0"
PIXELS_PER_INCH = 96
_SHARPNESS = 2
_KEPT: Any = ("axes.prop_cycle", "font.family", "font.sans-serif")

# A kernel may handle clicks in another thread than its cells, and matplotlib's settings are global.
_drawing = RLock()


class Target(NamedTuple):
    """A circle, or with a height a box, that says `tip` under the pointer and selects `names`."""

    names: Sequence[str]
    tip: str
    x: float
    y: float
    half_width: float
    half_height: float | None = None


class Shape(NamedTuple):
    """A circle or box that the browser draws over the picture, so that it can move without a redraw."""

    x: float
    y: float
    half_width: float
    half_height: float | None
    edge: str
    line: float
    fill: str = "none"


class Frame:
    """A whole figure on screen, or with a `corner` a part of a saved one.

    Places are in pixels from its top left.
    """

    def __init__(self, figure: Figure, size: tuple[int, int], corner: tuple[int, int] | None = None) -> None:
        self.figure, (self.width, self.height), self._corner = figure, size, np.array(corner or (0, 0))
        self._on_screen = corner is None
        self.ink = str(rcParams["text.color"])
        self._whole = figure.get_size_inches() * PIXELS_PER_INCH

    def axes(self, left: float, top: float, right: float, bottom: float) -> Axes:
        """Add Axes with these margins."""
        ax = self.figure.add_axes((0, 0, 1, 1))
        self.move(ax, left, top, right, bottom)
        return ax

    def move(self, ax: Axes, left: float, top: float, right: float, bottom: float) -> None:
        """Give Axes other margins."""
        size = np.array([self.width - left - right, self.height - top - bottom]) / self._whole
        ax.set_position((*self._fraction(left, self.height - bottom), *size))

    def write(self, x: float, y: float, text: str, ha: str = "center", **options: Any) -> None:
        """Write a line or a few, centred on a place unless told otherwise."""
        across, up = self._fraction(x, y)
        self.figure.text(across, up, text, va="center", ha=ha, **options)

    def hint(self, x: float, text: str) -> None:
        """Say what to click, in room that is still empty."""
        if self._on_screen:
            self.write(x, self.height / 2, text)

    def places(self, ax: Axes, points: ArrayLike) -> np.ndarray:
        """Find where points of the data are."""
        ax.autoscale_view()
        x, y = (ax.transData.transform(np.reshape(points, (-1, 2))) / _SHARPNESS).T
        return (np.column_stack([x, self._whole[1] - y]) - self._corner).round(1)

    def paint(self, shapes: Sequence[Shape]) -> None:
        """Draw into the figure what the browser would draw over it."""
        for x, y, across, down, edge, line, fill in shapes:
            x, y = self._fraction(x, y) * self._whole / PIXELS_PER_INCH
            wide, high = across / PIXELS_PER_INCH, (down or 0) / PIXELS_PER_INCH
            patch = Rectangle((x - wide, y - high), 2 * wide, 2 * high) if down else Circle((x, y), wide)
            patch.set(ec=edge, fc=fill, lw=line * 72 / PIXELS_PER_INCH)
            patch.set_transform(self.figure.dpi_scale_trans)
            self.figure.add_artist(patch)

    def _fraction(self, x: float, y: float) -> np.ndarray:
        across, down = (self._corner + np.array([x, y])) / self._whole
        return np.array([across, 1 - down])


@contextmanager
def blank_figure(size: tuple[int, int], *, dark: bool = False) -> Iterator[Figure]:
    """Give a figure that pyplot never hears of, in a style that keeps only the user's palette and fonts."""
    ink, line = ("#e4e4e4", "#8c8c8c") if dark else ("#1f1f1f", "#707070")
    settings = {
        **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"], ink),
        **dict.fromkeys(["axes.edgecolor", "xtick.color", "ytick.color"], line),
        **dict.fromkeys(["figure.facecolor", "axes.facecolor"], "none"),
        **dict.fromkeys(["xtick.labelsize", "ytick.labelsize"], "small"),
        **dict.fromkeys(["axes.spines.top", "axes.spines.right"], False),
        **dict.fromkeys(["xtick.major.size", "ytick.major.size", "axes.labelpad"], 2.5),
        "font.size": 9,
        "axes.titlesize": "medium",
        "axes.titley": 1.0,
        **{name: rcParams[name] for name in _KEPT},
    }
    with _drawing, style.context(["default", settings]):
        figure = Figure(tuple(np.divide(size, PIXELS_PER_INCH)), PIXELS_PER_INCH * _SHARPNESS)
        FigureCanvasAgg(figure)
        yield figure


def clipped(name: object, most: int) -> str:
    """Cut a name to so many characters, in the middle, since like names often differ at the end."""
    text, head = " ".join(str(name).split()), (most + 1) // 2
    return text if len(text) <= most else f"{text[:head]}…{text[head + 1 - most :]}"


def short(name: object, most: int) -> str:
    """Clip a user's name and make it safe to draw."""
    return plain(clipped(name, most))


def folded(name: object, width: int) -> str:
    """Make a user's name safe to draw, in at most two lines."""
    lines = textwrap.wrap(clipped(name, 2 * width), width)
    return "\n".join(map(plain, lines)) if len(lines) <= 2 else short(name, width)


def counted(n: int, noun: str) -> str:
    """Write a number with its noun."""
    return f"{n:,} {noun}{'' if n == 1 else 's'}"
