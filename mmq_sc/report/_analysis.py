"""The standard analysis of a cohort: what it has is used, and the rest is computed on a copy."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd
from anndata import AnnData

from .. import tl
from ..data import results, schema
from ..data.messages import listed, unknown
from ..tl._design import FEW_LEVELS

TESTS = (schema.ABUNDANCE, schema.STATE)
LEVELS = ("population", "atom")

_MOST_TRANSPORT = 2e8
"""Pairs of samples times pairs of atoms: exact distances for 200 samples of 100 atoms. Beyond, LOT's do."""


@dataclass(frozen=True)
class Question:
    """What is compared with what."""

    groupby: str | None = None
    reference: str | None = None
    paired_by: str | None = None
    covariates: tuple[str, ...] = ()

    def check(self, metadata: pd.DataFrame) -> None:
        """Refuse what the samples' metadata alone show to be a mistake."""
        if self.groupby is None:
            if self != Question():
                raise ValueError(
                    "A reference, pairs and covariates belong to a comparison; name it with groupby="
                )
            return
        for name in (self.groupby, self.paired_by, *self.covariates):
            if name is not None and name not in metadata:
                raise unknown("metadata column", name, metadata.columns)
        groups = sorted(set(map(schema.label, metadata[self.groupby].dropna())))
        if self.reference is not None and self.reference not in groups:
            raise unknown(f"group in {self.groupby!r} named", self.reference, groups)
        remedies = dict.fromkeys(self.covariates, "write them as text, such as 'batch 1'")
        if self.reference is None:
            remedies[self.groupby] = "name the one to compare with as reference="
        for name, remedy in remedies.items():
            values = metadata[name].dropna()
            if values.dtype.kind in "iu" and values.nunique() <= FEW_LEVELS and not values.is_unique:
                raise ValueError(
                    f"{name!r} holds the whole numbers {listed(sorted(values.unique()))}. If they are "
                    f"groups, {remedy}; if they are a quantity, write them with a decimal point"
                )

    def is_slope(self, metadata: pd.DataFrame) -> bool:
        return (
            self.groupby is not None and self.reference is None and metadata[self.groupby].dtype.kind in "fiu"
        )

    def completed(self, data: schema.Cohort) -> "Question":
        """Take what was left unsaid from a test that the cohort already has."""
        for _, params in _stored(data, TESTS):
            if self.groupby in (None, params["groupby"]):
                reference = self.reference or params.get("reference")
                return replace(
                    self,
                    groupby=str(params["groupby"]),
                    reference=None if reference is None else str(reference),
                    paired_by=self.paired_by or params.get("paired_by"),
                    covariates=self.covariates or tuple(params.get("covariates", ())),
                )
        return self


@dataclass
class Analysis:
    """A cohort with its results. A step is named by its tool's default key, or by :func:`step_of`."""

    cohort: AnnData
    question: Question
    keys: dict[str, str] = field(default_factory=dict)
    """Where each step that succeeded has its result."""
    failures: dict[str, str] = field(default_factory=dict)
    """Why each of the others could not be run."""
    notes: dict[str, list[str]] = field(default_factory=dict)
    clustered: bool = False
    """Whether the populations were made here, and are not the user's own."""

    @property
    def groups(self) -> str | None:
        """The column that is compared, unless it is a quantity."""
        return None if self.question.is_slope(self.cohort.obs) else self.question.groupby

    def params(self, step: str) -> Mapping[str, Any]:
        return self.cohort.uns[self.keys[step]]["params"]

    def find(self, step: str, tool: str, **wanted: Any) -> bool:
        """Adopt a result that the cohort has, if it was made with these options."""
        for key, params in _stored(schema.read(self.cohort), (tool,), first=step):
            if all(_text(params.get(name)) == _text(value) for name, value in wanted.items()):
                self.keys[step] = key
                return True
        return False

    def ensure(self, step: str, tool: str, wanted: Mapping[str, Any], **options: Any) -> None:
        """Find a result, or else compute it."""
        if not self.find(step, tool, **wanted):
            key = f"{step}_report" if step in self.keys.values() else step
            with self.attempt(step, key):
                getattr(tl, tool)(self.cohort, **wanted, **options, key_added=key)

    @contextmanager
    def attempt(self, step: str, key: str) -> Iterator[None]:
        """Keep a step's warnings for the reader, and its refusal if it refuses."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            try:
                yield
                self.keys[step] = key
            except ValueError as error:
                self.failures[step] = str(error)
        self.notes[step] = [str(item.message) for item in caught if item.category is UserWarning]


def step_of(test: str, level: str) -> str:
    """Name a test at one level. That by population has the tool's own key."""
    return test if level == "population" else f"{test}_by_atom"


def analyse(
    cohort: AnnData,
    question: Question,
    *,
    rng: int,
    n_jobs: int | None,
    client: Any,
    n_populations: int | None = None,
    announce: Callable[[str], None] = lambda stage: None,
) -> Analysis:
    """Embed the samples, name populations, find barycenters and run the tests."""
    question = question.completed(schema.read(cohort))
    question.check(cohort.obs)
    found = Analysis(cohort.copy(), question)
    if found.groups is not None and cohort.obs[found.groups].dtype.kind in "fiu":
        # Numbers that name groups are then drawn as groups too.
        found.cohort.obs[found.groups] = cohort.obs[found.groups].astype("category")
    workers = {"n_jobs": n_jobs, "client": client}

    announce("Embedding the samples")
    found.ensure(schema.LOT, "lot_embed", {}, rng=rng, **workers)
    pairs = cohort.n_obs * (cohort.n_obs - 1) / 2
    if not found.find(schema.WASSERSTEIN, "wasserstein") and 0 < pairs * cohort.n_vars**2 <= _MOST_TRANSPORT:
        found.ensure(schema.WASSERSTEIN, "wasserstein", {}, **workers)
    with found.attempt(schema.POPULATION, schema.POPULATION):
        if schema.POPULATION not in cohort.var:
            tl.populations(found.cohort, n_populations)
            found.clustered = True
        schema.read(found.cohort).units("population")

    announce("Finding barycenters")
    found.ensure(schema.BARYCENTER, "barycenter", {"groupby": found.groups}, rng=rng, **workers)
    if question.groupby is not None:
        announce("Comparing the samples")
        _compare(found, rng, n_jobs)
    return found


def _compare(found: Analysis, rng: int, n_jobs: int | None) -> None:
    question = found.question
    design: dict[str, Any] = {"groupby": question.groupby, "paired_by": question.paired_by}
    baseline = {} if question.reference is None else {"reference": question.reference}
    for test in TESTS:
        wanted = {
            level: design | baseline | {"covariates": question.covariates, "level": level} for level in LEVELS
        }
        # Look for both levels first, so that computing one cannot overwrite the user's other.
        lacking = [level for level in LEVELS if not found.find(step_of(test, level), test, **wanted[level])]
        for level in lacking:
            found.ensure(step_of(test, level), test, wanted[level])
    if found.groups is None:
        reason = f"{question.groupby!r} is a quantity, and this compares groups"
        found.failures |= dict.fromkeys((schema.PERMANOVA, schema.EXPLAIN), reason)
        return
    embedding = found.keys.get(schema.LOT, schema.LOT)
    distance = found.keys.get(schema.WASSERSTEIN, embedding)
    found.ensure(schema.PERMANOVA, "permanova", design, distance=distance, rng=rng, n_jobs=n_jobs)
    found.ensure(schema.EXPLAIN, "explain", {"groupby": question.groupby} | baseline, key=embedding)
    found.find(schema.CLASSIFY, "classify", target=question.groupby)
    found.find(schema.DISPERSION, "dispersion", groupby=question.groupby)


def _stored(
    data: schema.Cohort, tools: tuple[str, ...], first: str = ""
) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Yield the key and options of each result of these tools that still describes the cohort."""
    for key in sorted(data.adata.uns, key=lambda key: (key != first, str(key))):
        record = data.adata.uns[key]
        if isinstance(record, Mapping) and str(record.get("tool")) in tools and results.is_current(data, key):
            yield key, record["params"]


def _text(value: Any) -> list[str]:
    return (
        []
        if value is None
        else list(map(schema.label, value if pd.api.types.is_list_like(value) else [value]))
    )
