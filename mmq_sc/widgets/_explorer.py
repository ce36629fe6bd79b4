"""What the Jupyter explorers have in common: panels that follow the traits, menus, errors and saving."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import ipywidgets
import numpy as np
from anndata import AnnData

from ..data.messages import check_choice
from ._frame import ACCENT, Frame, Target, blank_figure, counted
from ._model import Selection
from ._panel import Entry, Panel, Text, explained

WIDTH = 920

Options = list[tuple[str, Any]]


class _Menu(NamedTuple):
    widget: ipywidgets.Dropdown
    options: Callable[[], Options]
    read: Callable[[], Any]
    values: list[Any]


class Explorer(Selection, ipywidgets.VBox):
    """Panels and controls around a selection."""

    def __init__(self, cohort: AnnData, **traits: Any) -> None:
        if strangers := set(traits).difference(self.class_trait_names()):
            raise TypeError(f"{type(self).__name__} has no option {min(strangers)!r}")
        super().__init__(cohort, **traits)
        self.add_class("mmq-explorer")
        self._panels: dict[str, Panel] = {}
        self._corners: dict[str, tuple[int, int]] = {}
        self._menus: list[_Menu] = []
        self._status = Text()
        self._setting = False
        self._seen = self._snapshot()

    def refresh(self) -> None:
        """Show the cohort as it is now. This also happens by itself when the pointer enters a panel."""
        self._seen = self._snapshot()
        with self._reporting():
            with self._quietly():
                self._adapt()
                for menu in self._menus:
                    self._fill(menu)
            self._show(self._panels.values())

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Save the panels as one figure on white, with the selection.

        Parameters
        ----------
        path
            A file whose name ends in ``.png``, ``.pdf`` or ``.svg``.
        overwrite
            Replace a file that is there already.
        """
        file, picture = Path(path).expanduser(), BytesIO()
        check_choice(f"The ending of {file.name!r}", file.suffix.lower(), (".png", ".pdf", ".svg"))
        if file.exists() and not overwrite:
            raise FileExistsError(f"{file} exists; choose another name, or call save(path, overwrite=True)")
        self._catch_up()
        ends = [np.add(self._corners[name], panel.size) for name, panel in self._panels.items()]
        with blank_figure(tuple(np.max(ends, axis=0))) as figure:
            for name, panel in self._panels.items():
                if not panel.problem:
                    frame = Frame(figure, panel.size, self._corners[name])
                    panel.draw(frame)
                    frame.paint(
                        [s._replace(edge=frame.ink) if s.edge == panel.ink else s for s in panel.shapes]
                    )
            figure.savefig(picture, format=file.suffix[1:].lower(), dpi=300, facecolor="white")
        with file.open("wb" if overwrite else "xb") as stream:
            stream.write(picture.getbuffer())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({counted(self.cohort.n_obs, 'sample')})"

    def _describe(self) -> str:
        """Say what is shown, or what to do next."""
        raise NotImplementedError

    def _adapt(self) -> None:
        """Let go of whatever the cohort no longer has."""
        known = [self.cohort.obs.columns, *self.colorings().values()]
        if self.color is not None and not any(self.color in names for names in known):
            self.color = next(iter(self.groupings()), None)

    def _start(self, *children: ipywidgets.Widget, traits: Sequence[str]) -> None:
        def save(path: str) -> None:
            self.save(path)
            self._say(f"Saved {Path(path).expanduser().resolve()}")

        saver = self._entry(
            "Save figure", "A .pdf, .png or .svg file", save, f"{type(self).__name__.lower()}.pdf"
        )
        self.children = (*children, bar(self._status, saver))
        self.observe(self._changed, list(traits))
        self.refresh()

    def _panel(
        self, name: str, box: tuple[int, int, int, int], draw: Any, needs: Iterable[str], **how: Any
    ) -> None:
        """Add a panel at ``(left, top, width, height)``; the browser scales all of them to the notebook."""
        panel = self._panels[name] = Panel(name, box[2:], draw, needs, **how)
        panel.on_msg(self._heard)
        self._corners[name] = box[:2]

    def _atom_panel(
        self,
        name: str,
        box: Any,
        draw: Callable[[Frame], list[Target]],
        *needs: str,
        color: str | None = ACCENT,
    ) -> None:
        self._panel(
            name,
            box,
            draw,
            needs,
            overlay=lambda panel: panel.outlines(self.selected_atoms, color),
            pick=lambda names, extend: self._select("selected_atoms", names, extend),
        )

    def _row(self, *columns: Sequence[str]) -> ipywidgets.HBox:
        """Put stacks of panels side by side."""
        stacks = [[self._panels[name] for name in names] for names in columns]
        widths = [{"width": f"{stack[0].size[0] / WIDTH:.3%}", "flex": "none"} for stack in stacks]
        return ipywidgets.HBox([ipywidgets.VBox(s, layout=w) for s, w in zip(stacks, widths, strict=True)])

    def _menu(
        self, label: str, width: int, options: Callable[[], Options], read: Any, write: Callable[[Any], None]
    ) -> ipywidgets.Dropdown:
        widget = ipywidgets.Dropdown(description=label, layout={"width": f"{width}px"})
        menu = _Menu(widget, options, read, [])
        widget.observe(lambda change: self._act(lambda: write(menu.values[change.new])), "value")
        self._menus.append(menu)
        return widget

    def _trait_menu(self, label: str, width: int, trait: str, options: Callable[[], Options]) -> Any:
        return self._menu(
            label, width, options, lambda: getattr(self, trait), lambda v: setattr(self, trait, v)
        )

    def _marker_menus(self) -> list[ipywidgets.Dropdown]:
        def menu(axis: int) -> ipywidgets.Dropdown:
            def write(marker: str) -> None:
                pair = list(self.markers)
                # Choosing the other axis's marker swaps the two.
                pair[1 - axis] = pair[axis] if marker == pair[1 - axis] else pair[1 - axis]
                pair[axis] = marker
                self.markers = pair

            options = [(marker, marker) for marker in self.all_markers]
            return self._menu("xy"[axis], 108, lambda: options, lambda: self.markers[axis], write)

        return [menu(0), menu(1)]

    def _button(self, label: str, action: Callable[[], None]) -> ipywidgets.Button:
        button = ipywidgets.Button(description=label, layout={"width": "auto"})
        button.on_click(lambda _: self._act(action))
        return button

    def _entry(self, label: str, hint: str, action: Callable[[str], None], initial: str = "") -> Entry:
        entry = Entry(label=label, hint=hint, initial=initial)
        entry.on_msg(lambda _, message, __: self._act(lambda: action(message["text"])))
        return entry

    def _select(self, trait: str, names: list[str], extend: bool) -> None:
        """Replace a selection. With `extend`, add to it, or take out what is all in it already."""
        had, picked = set(getattr(self, trait)), set(names)
        setattr(self, trait, picked if not extend else had - picked if picked <= had else had | picked)

    def _heard(self, panel: Panel, message: dict[str, Any], _: object) -> None:
        self._act(lambda: panel.pick(message["names"], message["extend"]) if message else None)

    def _act(self, action: Callable[[], None]) -> None:
        """Do what the user asked for in the browser, where an exception would go unseen."""
        if not self._setting:
            with self._reporting():
                self._catch_up()
                action()

    def _changed(self, change: Any) -> None:
        if not self._setting and not self._catch_up():
            with self._reporting():
                self._show([panel for panel in self._panels.values() if change.name in panel.needs])

    def _show(self, stale: Iterable[Panel]) -> None:
        stale = list(stale)
        with self._quietly():
            for menu in self._menus:
                if (value := menu.read()) not in menu.values:
                    self._fill(menu)
                menu.widget.value = menu.values.index(value)
        for panel in self._panels.values():
            if panel not in stale:
                panel.mark()
        for panel in stale:
            panel.redraw()
        self._say(self._describe())

    def _fill(self, menu: _Menu) -> None:
        options, value = menu.options(), menu.read()
        if value not in [option for _, option in options]:
            options = [*options, (str(value), value)]
        menu.values[:] = [option for _, option in options]
        with menu.widget.hold_sync():
            menu.widget.options = [(label, place) for place, (label, _) in enumerate(options)]
            menu.widget.value = menu.values.index(value)

    def _say(self, text: str, kind: str = "note") -> None:
        with self._status.hold_sync():
            self._status.value, self._status.kind = text, kind

    def _snapshot(self) -> tuple[Any, Any, dict[str, bytes]]:
        arrays = {key: self.cohort.obsm[key] for key in self.cohort.obsm if key.startswith("X_")}
        bases = {
            key: array[:, :2].tobytes() for key, array in arrays.items() if isinstance(array, np.ndarray)
        }
        return self.cohort.obs.copy(), self.cohort.var.copy(), bases

    def _catch_up(self) -> bool:
        """Refresh if the cohort has changed since it was drawn, and say whether it had."""
        (obs, var, bases), (old_obs, old_var, old_bases) = self._snapshot(), self._seen
        changed = not (obs.equals(old_obs) and var.equals(old_var) and bases == old_bases)
        if changed:
            self.refresh()
        return changed

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._say(explained(error), "error")

    @contextmanager
    def _quietly(self) -> Iterator[None]:
        """Set traits and controls without redrawing for each."""
        before, self._setting = self._setting, True
        try:
            yield
        finally:
            self._setting = before


def bar(*controls: ipywidgets.Widget) -> ipywidgets.HBox:
    """Line controls up, on more lines if the notebook is narrow."""
    return ipywidgets.HBox(controls).add_class("mmq-bar")
