"""What a report says, draws and tabulates."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import pyplot

from .. import get, pl
from ..data import schema
from ..data.messages import listed
from ._analysis import LEVELS, Analysis, step_of

ALPHA = 0.05
DPI = 150

_MOST_GROUPS = 6
_MOST_MARKERS = 60
_MOST_IN_HEATMAP = 2_000
_COMPOSITION = (
    "A share that only gave way to another population's is not counted as a change; the tables' padj_share "
    "does count it."
)


class Picture(NamedTuple):
    name: str
    caption: str
    png: bytes
    inches: float


class Table(NamedTuple):
    name: str
    caption: str | None
    """Tables without one are only exported."""
    frame: pd.DataFrame


@dataclass
class Section:
    title: str
    text: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)

    def has(self, found: Analysis, step: str, what: str) -> bool:
        """Say whether a step has a result, and pass on its warnings or the reason why it has none."""
        for note in found.notes.get(step, ()):
            self.note(note)
        if step in found.failures and not any(found.failures[step] in note for note in self.notes):
            self.note(f"{what} could not be computed. {found.failures[step]}")
        return step in found.keys

    def note(self, text: str) -> None:
        if (sentence := f"{text.rstrip('.')}.") not in self.notes:
            self.notes.append(sentence)

    def draw(self, name: str, caption: str, plot: Callable[..., Any], *data: Any, **options: Any) -> None:
        """Add a plot, or the reason why there is none."""
        before, png = set(pyplot.get_fignums()), BytesIO()
        try:
            with pyplot.ioff(), warnings.catch_warnings():
                # The page has the same names as text, in the reader's own fonts.
                warnings.filterwarnings("ignore", "Glyph .* missing from")
                figure = np.ravel(plot(*data, show=False, **options))[0].figure
                figure.savefig(png, format="png", dpi=DPI, facecolor="white")
            self.pictures.append(Picture(name, caption, png.getvalue(), figure.get_figwidth()))
        except ValueError as error:
            self.note(f"The {name.replace('_', ' ')} plot could not be drawn. {error}")
        finally:
            for number in set(pyplot.get_fignums()) - before:
                pyplot.close(number)

    def first_groups(self, groups: Any) -> list[str] | None:
        """Choose as many groups as a page has room for."""
        if groups is not None and len(groups) > _MOST_GROUPS:
            self.note(f"Only the first {_MOST_GROUPS} of {len(groups):,} groups have a panel")
        return None if groups is None else list(groups)[:_MOST_GROUPS]


def sections(found: Analysis, samples: Any = None) -> list[Section]:
    """Lay out the findings. With `samples`, the cells are drawn too."""
    parts = [_quality(found, samples), _embedding(found), _populations(found)]
    if found.question.groupby is None:
        parts.append(Section("Tests", ["No metadata column was named to compare the samples by."]))
    else:
        parts += [_overall(found), _differences(found, schema.ABUNDANCE), _differences(found, schema.STATE)]
    return [*parts, _barycenters(found)]


def _quality(found: Analysis, samples: Any) -> Section:
    cohort, groupby, part = found.cohort, found.question.groupby, Section("Quality")
    table, model = get.qc(cohort), schema.read(cohort).model
    sizes, poor = table["n_cells"], table.index[table["poor_fit"]]
    part.text.append(
        f"The samples have {sizes.min():,} to {sizes.max():,} cells (median {sizes.median():,.0f}). "
        "The error is the mean squared distance from a cell to its atom."
    )
    if len(poor):
        part.note(
            f"The atoms fit sample {listed(poor)} far worse than the rest; check the staining and gating"
        )
    else:
        part.text.append("No sample is flagged as fitting the atoms badly.")
    part.draw("qc", "Cells and quantization error in each sample.", pl.qc, cohort, groupby)
    if samples is not None:
        markers = model.all_markers[:_MOST_MARKERS]
        which = "each marker" if markers == model.all_markers else f"the first {_MOST_MARKERS} markers"
        caption = f"The distribution of {which} in each sample, after preprocessing."
        part.draw("markers", caption, pl.markers, samples, markers, groupby=found.groups)
    own = [schema.N_CELLS, schema.ERROR, schema.LOCAL_ERROR, schema.POOR_FIT, schema.ID]
    metadata = cohort.obs.drop(columns=own, errors="ignore")
    described = pd.concat(
        [metadata.rename(columns={name: f"{name} (metadata)" for name in table}), table], axis=1
    )
    part.tables.append(Table("samples", "Samples", _by_sample(described)))
    return part


def _embedding(found: Analysis) -> Section:
    cohort, groupby, part = found.cohort, found.question.groupby, Section("Embedding")
    if part.has(found, schema.LOT, "The embedding") and cohort.n_obs > 1:
        key = found.keys[schema.LOT]
        part.text.append(
            "Each point is a sample. Two samples are close when little mass has to move, and not far, "
            "to turn the cells of one into those of the other."
        )
        caption = "The first principal components of the linear optimal transport (LOT) embedding."
        part.draw("embedding", caption, pl.embedding, cohort, groupby, basis=key, annotate=cohort.n_obs <= 20)
        part.draw("component", "What the first component means in cells.", pl.component, cohort, key=key)
        part.tables.append(Table("embedding", None, _by_sample(get.embedding(cohort, f"{key}_pca"))))
    exact = part.has(found, schema.WASSERSTEIN, "The Wasserstein distances")
    nearness = found.keys.get(schema.WASSERSTEIN if exact else schema.LOT)
    if cohort.n_obs == 1:
        part.text.append("There is only one sample, and so nothing to place it among.")
    elif cohort.n_obs > _MOST_IN_HEATMAP:
        part.text.append(f"The distances between more than {_MOST_IN_HEATMAP:,} samples are not drawn.")
    elif nearness is not None:
        caption = f"{'Wasserstein' if exact else 'LOT'} distances between samples, ordered by clustering."
        part.draw("distances", caption, pl.distances, cohort, groupby, key=nearness)
        part.tables.append(Table("distances", None, _by_sample(get.distances(cohort, nearness))))
    return part


def _populations(found: Analysis) -> Section:
    cohort, groupby, part = found.cohort, found.question.groupby, Section("Populations")
    if not part.has(found, schema.POPULATION, "Populations"):
        return part
    table, shares = get.populations(cohort), get.weights(cohort, level="population")
    part.text.append(f"The {cohort.n_vars:,} atoms form {shares.shape[1]:,} populations.")
    if found.clustered:
        part.text.append("They were found by clustering, and are named by the markers that set them apart.")
    part.draw(
        "population_markers", "Each population's markers.", pl.atoms, cohort, level="population", state=True
    )
    part.draw("populations", "The make-up of each sample.", pl.populations, cohort, groupby)
    part.draw("atoms", "Each atom's markers.", pl.atoms, cohort)
    part.draw("weights", "Each sample's share of cells in each atom.", pl.weights, cohort, groupby)
    sizes = {
        "atoms": table[schema.POPULATION].astype(str).value_counts(),
        "mean % of cells": 100 * shares.mean(),
    }
    part.tables += [
        Table("populations", "Populations", pd.DataFrame(sizes).loc[shares.columns]),
        Table("atoms", None, pd.concat([table, get.atoms(cohort, state=True)], axis=1)),
        Table("weights", None, _by_sample(get.weights(cohort))),
        Table("counts", None, _by_sample(get.counts(cohort))),
        Table("population_weights", None, _by_sample(shares)),
        Table("population_counts", None, _by_sample(get.counts(cohort, level="population"))),
    ]
    return part


def _overall(found: Analysis) -> Section:
    cohort, keys, part = found.cohort, found.keys, Section("Overall difference")
    if part.has(found, schema.PERMANOVA, "The overall test"):
        table = get.permanova(cohort, key=keys[schema.PERMANOVA])
        test = table.iloc[0]
        within = "" if found.question.paired_by is None else f" within {found.question.paired_by}"
        part.text.append(
            f"The groups of {test['groupby']} account for {test['r2']:.0%} of the variation between "
            f"samples{within} (PERMANOVA, p = {test['pvalue']:.2g}, {test['n_permutations']:,} permutations)."
        )
        if found.question.covariates:
            part.note("This section is not adjusted for the covariates")
        caption = "The groups' statistic against those of permuted labels."
        part.draw("permanova", caption, pl.permanova, cohort, key=keys[schema.PERMANOVA])
        part.tables.append(Table("permanova", None, table))
    if part.has(found, schema.EXPLAIN, "The split by marker"):
        table = get.explain(cohort, key=keys[schema.EXPLAIN])
        options: Any = {"group": part.first_groups(table["group"].unique()), "key": keys[schema.EXPLAIN]}
        part.draw("explain", "The markers in which the groups differ.", pl.explain, cohort, **options)
        caption = "Where mass moves from the reference group (circles), on the two markers that differ most."
        part.draw("displacement", caption, pl.displacement, cohort, **options)
        part.tables.append(Table("explain", None, table))
    if schema.CLASSIFY in keys:
        caption = "How well the groups are predicted for held-out samples."
        part.draw("classification", caption, pl.classification, cohort, key=keys[schema.CLASSIFY])
    if schema.DISPERSION in keys:
        caption = "The spread within and between groups."
        part.draw("dispersion", caption, pl.dispersion, cohort, key=keys[schema.DISPERSION])
    return part


def _differences(found: Analysis, test: str) -> Section:
    cohort, noun = found.cohort, test.removeprefix("differential_")
    part = Section(f"Differential {noun}")
    for level in LEVELS:
        if not part.has(found, step_of(test, level), "The test"):
            continue
        key, name = found.keys[step_of(test, level)], f"{noun}_by_{level}"
        table = getattr(get, noun)(cohort, key=key).sort_values("pvalue", kind="stable")
        n_found, n_tested = (table["padj"] < ALPHA).sum(), table["padj"].notna().sum()
        if not part.text:
            reference = table.attrs["reference"]
            sign = (
                f"rises with {table.attrs['groupby']}"
                if reference is None
                else f"is higher than in {reference}"
            )
            what = "a share of cells" if test == schema.ABUNDANCE else "a marker"
            part.text.append(f"The effect is the {table.attrs['effect']}, positive where {what} {sign}.")
            part.text += [_COMPOSITION] if "padj_share" in table else []
        part.text.append(
            f"By {level}, {n_found:,} of {n_tested:,} tests are significant at a false discovery rate "
            f"of {ALPHA:.0%}."
        )
        options: Any = {"key": key, "group": part.first_groups(table.attrs["groups"])}
        if level == "population":
            caption = "The populations with the smallest p-values; each point is a sample."
            part.draw(f"{noun}_boxes", caption, getattr(pl, noun), cohort, key=key)
            part.draw(
                f"{noun}_heatmap", "The effects by population.", pl.differential_heatmap, cohort, **options
            )
        else:
            part.draw(f"{noun}_volcano", "The tests by atom.", pl.volcano, cohort, n_labels=5, **options)
        part.tables.append(
            Table(name, f"Tests by {level}, most significant first", table.reset_index(drop=True))
        )
    return part


def _barycenters(found: Analysis) -> Section:
    cohort, part = found.cohort, Section("Barycenters")
    if part.has(found, schema.BARYCENTER, "The barycenters"):
        key = found.keys[schema.BARYCENTER]
        table = get.barycenters(cohort, key=key)
        part.text.append("A barycenter is a group's typical sample: the one nearest to all its members.")
        caption = "Each barycenter, on two markers that vary most."
        part.draw("barycenters", caption, pl.barycenter, cohort, part.first_groups(table.index), key=key)
        measures = {group: get.barycenter(cohort, group, key=key) for group in table.index}
        points = {g: m.points.set_index(pd.Index(m.weights), append=True) for g, m in measures.items()}
        part.tables += [
            Table("barycenters", "Barycenters", table),
            Table("barycenter_points", None, pd.concat(points).rename_axis(["group", "point", "weight"])),
        ]
    return part


def _by_sample(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename_axis("sample")
