"""Watch one measure turn into another."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import ipywidgets
import numpy as np
import traitlets
from anndata import AnnData
from matplotlib.collections import LineCollection

from .. import get, pl, tl
from ..data import results, schema
from ..data.limits import check_count
from ..data.measure import Measure
from ..data.messages import unknown
from ..pl._colors import NEUTRAL, atom_populations, paint, result_params
from ..pl._key import Key, dot
from ._circles import Array, plane, radii, span
from ._explorer import Explorer, Options, bar
from ._frame import ACCENT, ATOM, Frame, Shape, Target, clipped, short
from ._panel import Panel
from ._samples import Embedding

End = str | tuple[str, str]

_HEIGHT = 370
_STEPS = 100
_SD = 2
_MOST_COMPONENTS = 10
_MOST_ENTRIES = 18
_PATH = ("start", "end", "component")


class TransportExplorer(Explorer):
    """Morph one sample or group into another along the transport plan, or walk along a principal component.

    Barycenters and the LOT embedding come from the cohort if it has them, and are otherwise computed with
    the default options. The cohort is never changed.

    Parameters
    ----------
    cohort
        The result of :func:`mmq_sc.tl.quantize`.
    **traits
        First values for the traits ``start``, ``end``, ``component``, ``t``, ``color`` and ``markers``. Until
        ``markers`` are chosen, they are the two fitted markers that move most.
    """

    start: Any = traitlets.TraitType("")
    """A sample's id, or ``(column, group)`` for the barycenter of a group."""
    end: Any = traitlets.TraitType("")
    """The same, for where the morph ends."""
    component = traitlets.Any()
    """A principal component to walk along instead, counted from 1; ``None`` to morph."""
    t = traitlets.Float(0.0)
    """The slider: 0 is the start, or 2 standard deviations below the mean, and 1 is the end, or 2 above."""

    _shows_state_markers = False

    def __init__(self, cohort: AnnData, **traits: Any) -> None:
        self._embedding = Embedding(cohort)
        self._barycenters: dict[End, Measure] = {}
        super().__init__(cohort, **traits)
        self._auto_markers = None if "markers" in traits else self.markers
        self._fill_ends()
        self._slider = ipywidgets.IntSlider(max=_STEPS, readout=False, layout={"flex": "1"})
        self._slider.observe(
            lambda change: self._act(lambda: setattr(self, "t", change.new / _STEPS)), "value"
        )
        play = ipywidgets.Play(max=_STEPS, step=2, interval=60)
        self._link = ipywidgets.jslink((self._slider, "value"), (play, "value"))

        needs = ["color", "component"]
        box = (0, 0, 390, _HEIGHT)
        self._panel("embedding", box, self._draw_embedding, needs, overlay=self._ends, pick=self._pick)
        box, needs = (390, 0, 530, _HEIGHT), [*_PATH, "markers"]
        self._panel("morph", box, self._draw_way, needs, overlay=self._moving, pick=lambda *_: None)
        row = self._row(["embedding"], ["morph"])
        self._start(self._controls(), row, bar(play, self._slider), traits=[*_PATH, "t", "color", "markers"])

    @property
    def measure(self) -> Measure:
        """The measure at the slider, on all fitted markers."""
        self._catch_up()
        return self._way(self.t)

    @traitlets.validate("start", "end")
    def _check_end(self, proposal: Any) -> End:
        data, value = schema.read(self.cohort), proposal.value
        if not isinstance(value, tuple | list):
            return str(data.names[data.position(value)])
        if len(value) != 2:
            raise ValueError(f"{proposal.trait.name} must be a sample's id or (column, group), not {value!r}")
        groups = data.groups(value[0]).categories
        if schema.label(value[1]) not in groups:
            raise unknown(f"group in {value[0]!r} named", value[1], groups)
        return value[0], schema.label(value[1])

    @traitlets.validate("component")
    def _check_component(self, proposal: Any) -> int | None:
        return (
            None
            if proposal.value is None
            else check_count("component", proposal.value, 1, self._n_components())
        )

    @traitlets.validate("t")
    def _check_t(self, proposal: Any) -> float:
        if not 0 <= proposal.value <= 1:
            raise ValueError(f"t must be from 0 to 1, not {proposal.value!r}")
        return proposal.value

    def _n_components(self) -> int:
        return len(get.variance_ratio(self._embedding.with_lot()))

    def _choices(self) -> Options:
        data = schema.read(self.cohort)
        groups = [(column, group) for column in self.groupings() for group in data.groups(column).categories]
        return [(_name(end), end) for end in (*groups, *data.names)]

    def _fill_ends(self) -> None:
        """Replace an end that is missing, or that the cohort no longer has, by the first other choice."""
        for trait, other in (("start", "end"), ("end", "start")):
            try:
                setattr(self, trait, getattr(self, trait))
            except ValueError:
                choices = [end for _, end in self._choices()]
                setattr(
                    self, trait, next((end for end in choices if end != getattr(self, other)), choices[0])
                )

    def _controls(self) -> ipywidgets.HBox:
        def ways() -> Options:
            numbers = range(1, min(self._n_components(), _MOST_COMPONENTS) + 1)
            return [("transport plan", None), *((f"PC{number}", number) for number in numbers)]

        self._end_menus = [
            self._trait_menu(label, 205, trait, self._choices)
            for label, trait in [("From", "start"), ("To", "end")]
        ]
        return bar(self._trait_menu("Along", 170, "component", ways), *self._end_menus, *self._marker_menus())

    def _pick(self, names: list[str], extend: bool) -> None:
        if len(names) == 1:
            with self._quietly():
                self.component = None
                setattr(self, "start" if extend else "end", names[0])
            self._turn()
            self._show(self._panels.values())

    def _adapt(self) -> None:
        self._barycenters.clear()
        super()._adapt()
        self._fill_ends()
        self._turn()

    def _changed(self, change: Any) -> None:
        if change.name in _PATH and not self._setting:
            self._turn()
        super()._changed(change)

    def _turn(self) -> None:
        """Forget the former way, and face the new one unless the user has chosen markers."""
        self.__dict__.pop("_way", None)
        if self.markers == self._auto_markers:
            with self._reporting(), self._quietly():
                start, end = self._way(0), self._way(1)
                moves = (start.weights @ (end.points - start.points) ** 2).nlargest(2).index.tolist()
                self.markers = self._auto_markers = (2 * moves)[:2]

    def _describe(self) -> str:
        with self._quietly():
            self._slider.value = round(self.t * _STEPS)
        for menu in self._end_menus:
            menu.disabled = self.component is not None
        if self.component is not None:
            return f"{_SD * (2 * self.t - 1):+.1f} SD from the mean along PC{self.component}."
        return f"{self.t:.0%} of the way. Click a sample to end there, or Shift-click to start there."

    @cached_property
    def _way(self) -> Callable[[float], Measure]:
        if self.component is None:
            return get.morph(self._measure(self.start), self._measure(self.end))
        cohort = self._embedding.with_lot()
        start, end = (get.component(cohort, self.component, sd=sd) for sd in (-_SD, _SD))
        return lambda t: Measure((1 - t) * start.points + t * end.points, start.weights)

    def _measure(self, end: End) -> Measure:
        if isinstance(end, str):
            return get.measure(self.cohort, end)
        stored = results.is_current(schema.read(self.cohort), schema.BARYCENTER)
        if stored and result_params(self.cohort, schema.BARYCENTER).get("groupby") == end[0]:
            return get.barycenter(self.cohort, end[1])
        if end not in self._barycenters:
            group: Any = tl.barycenter(self.cohort[self._members(end)], copy=True)
            self._barycenters[end] = get.barycenter(group)
        return self._barycenters[end]

    def _members(self, end: End) -> list[str]:
        if isinstance(end, str):
            return [end]
        return self.cohort.obs_names[schema.read(self.cohort).groups(end[0]) == end[1]].tolist()

    def _draw_embedding(self, frame: Frame) -> list[Target]:
        components = (1, 2) if self.component in (None, 1) else (1, self.component)
        return self._embedding.draw(frame, self.color, schema.LOT, components)

    def _ends(self, panel: Panel) -> list[Shape]:
        if self.component is not None:
            return []
        return panel.outlines(self._members(self.start)) + panel.outlines(self._members(self.end), ACCENT)

    def _draw_way(self, frame: Frame) -> list[Target]:
        start, end = self._way(0), self._way(1)
        order = np.argsort(-start.weights, kind="stable")[: np.count_nonzero(start.weights)]
        tails, heads = (one.points[self.markers].to_numpy()[order] for one in (start, end))
        weights, populations, fills = start.weights[order], atom_populations(self.cohort), [ATOM] * len(order)
        named = populations is not None and start.points.index.isin(populations.index).all()
        ax = plane(frame, (44, 24, 140 if named else 12, 38), self.markers, span(tails, heads))
        if populations is not None and named:
            colors = pl.unit_colors(self.cohort, "population")
            fills = paint(populations[start.points.index[order]], colors)
            entries = [(clipped(name, 16), dot(color)) for name, color in colors.items()]
            if (more := len(entries) - _MOST_ENTRIES) > 0:
                entries[_MOST_ENTRIES:] = [(f"and {more:,} more", dot("none"))]
            Key(ax, -0.08).legend(None, entries)
        widths = 0.3 + 1.5 * np.sqrt(weights / weights[0])
        ax.add_collection(
            LineCollection(list(np.stack([tails, heads], axis=1)), colors=NEUTRAL, lw=widths, alpha=0.45)
        )
        ax.scatter(heads[:, 0], heads[:, 1], s=6, c=frame.ink, lw=0)
        ends = " → ".join(short(_name(end), 28) for end in (self.start, self.end))
        ax.set_title(ends if self.component is None else f"PC{self.component}, from -{_SD} SD to +{_SD} SD")
        self._track = frame.places(ax, tails), frame.places(ax, heads), radii(weights, weights[0], 17), fills
        return []

    def _moving(self, panel: Panel) -> list[Shape]:
        """Place the circles for the slider. They move in straight lines, so the picture under them stays."""
        tails, heads, sizes, fills = self._track
        places: Array = ((1 - self.t) * tails + self.t * heads).round(1)
        spots = zip(places.tolist(), sizes.tolist(), fills, strict=True)
        return [Shape(x, y, size, None, panel.ink, 0.5, f"{fill}c0") for (x, y), size, fill in spots]


def _name(end: End) -> str:
    return end if isinstance(end, str) else f"{end[0]}: {end[1]}"
