"""The cohort's layout in an AnnData: the only place that spells its keys, and the gate that checks them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from natsort import natsorted
from numpy.typing import NDArray

from ..core.local import local_supports
from ..core.views import read_only
from .messages import check_choice, listed, unknown
from .metadata import storable

SCHEMA = 1

UNS = "mmq"
WEIGHTS = "mmq_weights"
MEANS = "mmq_means"
SPREAD = "mmq_spread"
N_CELLS = "mmq_n_cells"
ERROR = "mmq_error"
LOCAL_ERROR = "mmq_local_error"
POOR_FIT = "mmq_poor_fit"
ID = "mmq_id"
POPULATION = "population"
RARE = "rare"

LOT = "lot"
KME = "kme"
WASSERSTEIN = "wasserstein"
BARYCENTER = "barycenter"
DISPERSION = "dispersion"
EXPLAIN = "explain"
ABUNDANCE = "differential_abundance"
STATE = "differential_state"
PERMANOVA = "permanova"
CLASSIFY = "classify"

CELL_ATOM = "atom"
CELL_DISTANCE = "atom_distance"

SHARED_METHODS = ("subsampled", "pooled")
METHODS = (*SHARED_METHODS, "individual", "random", "empirical")

Floats = NDArray[np.float64]


def embedding_key(key: str) -> str:
    """Name the ``obsm`` entry of the embedding whose details are in ``uns[key]``."""
    return f"X_{key}"


def pca_key(key: str) -> str:
    """Name the ``obsm`` entry of that embedding's principal components."""
    return f"X_{key}_pca"


@dataclass(frozen=True)
class Model:
    """What was fitted: all that is needed to describe another sample in the same way."""

    atoms: Floats
    """Atoms by fitted markers; no rows if each sample has its own support."""
    atom_names: list[str]
    markers: list[str]
    state_markers: list[str]
    recipe: str
    params: dict[str, Any]
    kappa: float
    """A local atom moves ``n / (n + kappa)`` of the way to the mean of its ``n`` cells."""
    error_limit: float
    """Samples with a larger error are flagged as fitting badly."""

    @property
    def method(self) -> str:
        return str(self.params["method"])

    @property
    def shared(self) -> bool:
        return self.method in SHARED_METHODS

    @property
    def all_markers(self) -> list[str]:
        return [*self.markers, *self.state_markers]

    def require_whole(self, action: str) -> None:
        """Refuse to send cells to a subset of atoms, which would take in the cells of all the others."""
        if self.params.get("subset"):
            raise ValueError(
                f"This cohort has only some of its atoms; {action} the cohort that it was cut from"
            )

    @property
    def id(self) -> str:
        """A hash that two cohorts share only if their rows can be compared."""
        own = [] if self.shared else [self.method]
        names = json.dumps([self.atom_names, self.markers, self.state_markers, self.recipe, *own])
        return blake2b(self.atoms.astype("<f8").tobytes() + names.encode(), digest_size=8).hexdigest()


@dataclass(frozen=True)
class Rows:
    """What is known of each sample."""

    weights: Floats
    """Samples by atoms."""
    means: Floats
    """Samples by atoms by markers, fitted ones first; NaN where an atom is empty."""
    n_cells: NDArray[np.int64]
    error: Floats
    local_error: Floats
    spread: Floats | None = field(default=None, kw_only=True)
    """Samples by shared atoms: the local error within each atom, which a subset of atoms needs."""

    @property
    def counts(self) -> NDArray[np.int64]:
        return np.rint(self.weights * self.n_cells[:, None]).astype(np.int64)


@dataclass(frozen=True)
class Cohort(Rows):
    """A cohort that has passed the gate. Its arrays are read-only."""

    adata: AnnData
    model: Model

    @property
    def names(self) -> pd.Index:
        return self.adata.obs_names

    def supports(self, support: str = "local", rows: slice | list[int] = slice(None)) -> Floats:
        """Give each sample's points, samples by atoms by fitted markers; finite even where weights are 0."""
        check_choice("support", support, ("local", "shared"))
        weights, atoms = self.weights[rows], self.model.atoms
        if support == "shared":
            self.require_shared("support='shared'")
            return np.broadcast_to(atoms, (len(weights), *atoms.shape))
        means = self.means[rows, :, : len(self.model.markers)]
        if self.model.shared:
            return local_supports(atoms, means, self.counts[rows], self.model.kappa)
        return np.where(weights[:, :, None] > 0, means, means[:, :1])

    def require_shared(self, what: str) -> None:
        """Refuse atom-wise work when atom k is not the same thing in every sample."""
        if not self.model.shared:
            raise ValueError(
                f"{what} needs atoms that all samples share, and method={self.model.method!r} gives each "
                "sample its own; quantize with the default method"
            )

    def column(self, name: str) -> pd.Series:
        """Give a column of the samples' metadata."""
        if name not in self.adata.obs.columns:
            raise unknown("column in cohort.obs named", name, self.adata.obs.columns)
        return self.adata.obs[name]

    def groups(self, name: str) -> pd.Categorical:
        """Give a metadata column as groups, each named by text. Samples without a value are in none."""
        column = self.column(name)
        groups = pd.Categorical(column).remove_unused_categories()
        if column.dtype != "category":  # as anndata orders them on saving, so that the first stays first
            groups = groups.reorder_categories(natsorted(groups.categories))
        return groups.rename_categories([label(level) for level in groups.categories])

    def position(self, sample: object) -> int:
        """Find a sample's row."""
        if str(sample) not in self.names:
            raise unknown("sample", sample, self.names)
        return int(self.names.get_loc(str(sample)))

    def units(self, level: str = "atom") -> pd.Categorical:
        """Say which atom or population each atom counts towards."""
        check_choice("level", level, ("atom", "population"))
        self.require_shared(f"A result by {level}")
        if level == "atom":
            return pd.Categorical(self.model.atom_names, self.model.atom_names)
        if POPULATION not in self.adata.var:
            raise ValueError("The atoms have no populations yet; run mmq.tl.populations(cohort) first")
        populations = pd.Categorical(self.adata.var[POPULATION]).remove_unused_categories()
        if populations.isna().any():
            raise ValueError(
                "Some atoms have no population; name them with mmq.tl.populations(cohort, mapping=...)"
            )
        return populations.rename_categories([label(name) for name in populations.categories])


def label(value: object) -> str:
    """Write a group as text, so that 1, 1.0 and "1" name the same one."""
    return str(int(value)) if isinstance(value, float | np.floating) and value.is_integer() else str(value)


def build(model: Model, rows: Rows, metadata: pd.DataFrame, var: pd.DataFrame | None = None) -> AnnData:
    """Lay out a new cohort."""
    own = {
        N_CELLS: rows.n_cells,
        ERROR: rows.error,
        LOCAL_ERROR: rows.local_error,
        POOR_FIT: rows.error > model.error_limit,
        ID: pd.Categorical([model.id] * len(metadata)),
    }
    obs = storable(metadata.drop(columns=list(own), errors="ignore")).assign(**own)
    atoms = pd.Index(model.atom_names)
    stored = {
        "schema": SCHEMA,
        "atoms": model.atoms.copy(),
        "atom_names": text_array(model.atom_names),
        "markers": text_array(model.markers),
        "state_markers": text_array(model.state_markers),
        "recipe": model.recipe,
        "params": {name: value for name, value in model.params.items() if value is not None},
        "kappa": model.kappa,
        "error_limit": model.error_limit,
    }
    spread = {} if rows.spread is None else {SPREAD: rows.spread}
    return AnnData(
        rows.weights.copy(),
        obs=obs,
        var=pd.DataFrame(index=atoms) if var is None else var.copy(),
        obsm={WEIGHTS: pd.DataFrame(rows.weights, obs.index, atoms), MEANS: rows.means, **spread},
        uns={UNS: stored},
    )


def read(adata: AnnData) -> Cohort:
    """Check that an AnnData is a whole and consistent cohort. Every tool reads through here."""
    model = _model(adata)
    missing = [key for key in (WEIGHTS, MEANS) if key not in adata.obsm]
    missing += [key for key in (N_CELLS, ERROR, LOCAL_ERROR, ID) if key not in adata.obs.columns]
    if missing:
        raise ValueError(f"This cohort has lost {listed(missing)}; reload it, or run mmq.tl.quantize again")
    if adata.n_obs == 0:
        raise ValueError("This cohort has no samples; check the selection that made it")
    if adata.var_names.tolist() != model.atom_names:
        raise ValueError(
            "This cohort's atoms were sliced, reordered or renamed, which its weights and means do not "
            "follow; choose atoms with mmq.pp.subset_atoms(cohort, atoms), and name them with tl.populations"
        )
    foreign = np.asarray(adata.obs[ID] != model.id)
    if foreign.any():
        raise ValueError(
            f"Samples {listed(adata.obs_names[foreign], 3)} were not quantized on the atoms in uns[{UNS!r}]. "
            "Put samples on the same atoms with mmq.tl.ingest, and join cohorts with mmq.pp.concat"
        )
    if not adata.obs_names.is_unique:
        repeated = adata.obs_names[adata.obs_names.duplicated()].unique()
        raise ValueError(f"Sample {listed(repeated)} is in the cohort twice; drop or rename one")
    table, means = adata.obsm[WEIGHTS], np.asarray(adata.obsm[MEANS])
    weights = np.ascontiguousarray(table, np.float64)
    if (
        list(getattr(table, "columns", ())) != model.atom_names
        or means.shape[1:] != (adata.n_vars, len(model.all_markers))
        or not (weights.min() >= 0 and np.abs(weights.sum(axis=1) - 1).max() < 1e-9)
    ):
        raise ValueError(
            f"obsm[{WEIGHTS!r}] or obsm[{MEANS!r}] was edited: each row of weights must sum to 1 over the "
            "cohort's atoms. Reload the cohort, and edit a copy from mmq.get.weights or cohort.X instead"
        )
    obs = adata.obs
    return Cohort(
        weights=read_only(weights),
        means=read_only(means),
        n_cells=read_only(obs[N_CELLS].to_numpy(np.int64)),
        error=read_only(obs[ERROR].to_numpy(np.float64)),
        local_error=read_only(obs[LOCAL_ERROR].to_numpy(np.float64)),
        spread=read_only(np.asarray(adata.obsm[SPREAD])) if SPREAD in adata.obsm else None,
        adata=adata,
        model=model,
    )


def text_array(names: Sequence[str]) -> NDArray[np.object_]:
    """Put names in the form that comes back from a file."""
    return np.array(list(names), dtype=object)


def _model(adata: AnnData) -> Model:
    if not isinstance(adata, AnnData):
        raise TypeError(f"Expected the cohort that mmq.tl.quantize returns, not {type(adata).__name__}")
    stored = adata.uns.get(UNS)
    if not isinstance(stored, Mapping) or "schema" not in stored:
        if ID in adata.obs.columns:
            raise ValueError(
                "This cohort has lost its atoms, as anndata.concat does; join cohorts with mmq.pp.concat"
            )
        raise ValueError("This AnnData is not a cohort; make one from cells with mmq.tl.quantize")
    if stored["schema"] > SCHEMA:
        raise ValueError(
            f"This cohort was saved in schema {stored['schema']}, and this version of mmq_sc reads up to "
            f"schema {SCHEMA}; upgrade mmq_sc"
        )
    return Model(
        atoms=read_only(np.ascontiguousarray(stored["atoms"], np.float64)),
        atom_names=list(map(str, stored["atom_names"])),
        markers=list(map(str, stored["markers"])),
        state_markers=list(map(str, stored["state_markers"])),
        recipe=str(stored["recipe"]),
        params=dict(stored["params"]),
        kappa=float(stored["kappa"]),
        error_limit=float(stored["error_limit"]),
    )
