"""What an explorer is looking at. The Jupyter widgets and the napari docks share it; it draws nothing."""

from collections.abc import Iterable
from typing import Any

import traitlets
from anndata import AnnData
from pandas.api.types import is_scalar

from ..data import schema
from ..data.messages import unknown
from ..data.samples import as_list
from ..pl._colors import atom_populations, levels, sample_values
from ..pl._plane import marker_pair

_MOST_GROUPS = 12


class Names(traitlets.List):
    """A list of names that may also be set from one name, an Index or any other collection."""

    def validate(self, obj: Any, value: Any) -> list[str]:
        return [] if value is None else [str(name) for name in as_list(value)]


class Selection(traitlets.HasTraits):
    """The selected samples and atoms, the colouring and the marker pair, each checked against the cohort.

    A value that the cohort does not have raises a ValueError and changes nothing.
    """

    selected_samples = Names()
    """Ids of samples, in the order of the cohort."""
    selected_atoms = Names()
    """Names of atoms, in the order of the cohort. Setting a population selects its atoms."""
    color = traitlets.Unicode(None, allow_none=True)
    """A metadata column, atom, population or marker, as in :func:`mmq_sc.pl.embedding`."""
    markers = Names()
    """The markers on x and y, fitted or state markers."""

    _shows_state_markers = True

    def __init__(self, cohort: AnnData, **traits: Any) -> None:
        model = schema.read(cohort).model
        self.cohort = cohort
        self.all_markers = model.all_markers if self._shows_state_markers else model.markers
        pair = marker_pair(cohort) if len(model.markers) > 1 else (2 * self.all_markers)[:2]
        super().__init__(**{"markers": pair, "color": next(iter(self.groupings()), None)} | traits)

    def columns(self) -> list[str]:
        """List the metadata columns that tell samples apart, the user's own first."""
        obs = self.cohort.obs
        plain = [name for name in obs if isinstance(name, str) and is_scalar(obs[name].iloc[0])]
        varied = [name for name in plain if obs[name].nunique(dropna=False) > 1]
        return sorted(varied, key=lambda name: name.startswith(f"{schema.UNS}_"))

    def groupings(self) -> list[str]:
        """List the metadata columns that split the samples into a few groups, the coarsest first."""
        obs, own = self.cohort.obs, [name for name in self.columns() if not name.startswith(f"{schema.UNS}_")]
        sizes = {name: obs[name].nunique() for name in own if obs[name].dtype.kind != "f"}
        few = [name for name, size in sizes.items() if 1 < size <= min(_MOST_GROUPS, len(obs) - 1)]
        return sorted(few, key=sizes.__getitem__)

    def colorings(self) -> dict[str, list[str]]:
        """List all that `color` can be, under "metadata", "population", "marker" and "atom"."""
        data = schema.read(self.cohort)
        units = {level: list(data.units(level).categories) for level in levels(self.cohort)}
        atoms = {"atom": units.pop("atom")} if units else {}
        return {"metadata": self.columns(), **units, "marker": self.all_markers, **atoms}

    @traitlets.validate("selected_samples")
    def _check_samples(self, proposal: Any) -> list[str]:
        return _in_order("sample", proposal.value, self.cohort.obs_names)

    @traitlets.validate("selected_atoms")
    def _check_atoms(self, proposal: Any) -> list[str]:
        names, atoms = proposal.value, self.cohort.var_names
        if not names:
            return []
        schema.read(self.cohort).require_shared("Selecting atoms")
        populations = atom_populations(self.cohort)
        if populations is not None:
            whole = [name for name in names if name not in atoms and name in populations.cat.categories]
            names = [*(name for name in names if name not in whole), *atoms[populations.isin(whole)]]
        return _in_order("atom or population", names, atoms)

    @traitlets.validate("color")
    def _check_color(self, proposal: Any) -> str | None:
        if proposal.value is not None:
            sample_values(self.cohort, proposal.value)
        return proposal.value

    @traitlets.validate("markers")
    def _check_markers(self, proposal: Any) -> list[str]:
        if len(proposal.value) != 2:
            raise ValueError(f"markers must name two markers, for x and y, not {proposal.value!r}")
        _in_order("marker", proposal.value, self.all_markers)
        return proposal.value


def _in_order(kind: str, names: list[str], known: Iterable[str]) -> list[str]:
    known, wanted = list(known), set(names)
    if strangers := wanted.difference(known):
        raise unknown(kind, min(strangers, key=names.index), known)
    return [name for name in known if name in wanted]
