"""Measure the level and the power of the tests, and write the tables that docs/statistics.md includes.

Run ``python benchmarks/calibration.py``. It needs the public cohorts of ``mmq.datasets``.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import stats

import mmq_sc as mmq
from mmq_sc.data import schema

TABLES = Path(__file__).parents[1] / "docs" / "tables" / "calibration.md"
SHALLOW, DEEP = 100, 2_000

# Each source's samples, and the column that pairs them.
SOURCES: dict[str, tuple[Callable[[], mmq.Samples], str | None]] = {
    "simulated": (lambda: mmq.datasets.simulate(450, (2_000, 8_000), separation=0), "donor"),
    "BCR-XL": (lambda: mmq.datasets.bcr_xl(), "patient"),
    "FlowCAP": (lambda: mmq.datasets.flowcap_aml20(), None),
    "kidney": (lambda: mmq.datasets.kidney_igan(), None),
    "EuroSAT": (lambda: mmq.datasets.eurosat(30), None),
}


class Case(NamedTuple):
    """Two groups drawn at random from one source, so that they differ only in what is named here."""

    source: str
    sizes: tuple[int, int]
    depths: tuple[int, int] | None = None
    paired: bool = False

    def describe(self) -> dict[str, str]:
        cells = "all" if self.depths is None else "{:,} and {:,}".format(*self.depths)
        samples = f"{self.sizes[0]} pairs" if self.paired else "{} and {}".format(*self.sizes)
        return {"Cohort": self.source, "Samples": samples, "Cells": cells}


UNEVEN = (SHALLOW, DEEP)
NULLS = [
    *(Case("simulated", (n, n), depths) for depths in (None, UNEVEN) for n in (4, 12, 50)),
    Case("simulated", (12, 50), UNEVEN),
    Case("simulated", (50, 12), UNEVEN),
    Case("simulated", (12, 12), (SHALLOW, SHALLOW)),
    *(Case("simulated", (n, n), depths, True) for depths in (None, UNEVEN) for n in (4, 12, 50)),
    *(Case("BCR-XL", (n, n), depths, n == 8) for depths in (None, UNEVEN) for n in (4, 8)),
    *(Case("FlowCAP", (n, n)) for n in (4, 10)),
    *(Case("kidney", (n, n)) for n in (4, 12, 50)),
    *(Case("EuroSAT", (n, n), depths) for depths in (None, UNEVEN) for n in (4, 12, 50)),
]
# Each case with the fold change that is planted in it.
PLANTED = [
    *((Case("simulated", (n, n)), fold) for n, fold in ((4, 4), (12, 2), (50, 1.4))),
    (Case("simulated", (12, 12), paired=True), 2),
    (Case("BCR-XL", (8, 8)), 8),
    (Case("FlowCAP", (10, 10)), 4),
    (Case("kidney", (50, 50)), 4),
    (Case("EuroSAT", (50, 50)), 8),
]


@cache
def pool(source: str) -> AnnData:
    """Quantize every sample of a source whole and, where it has the cells, cut down to each depth."""
    load, pair = SOURCES[source]
    samples, rng, cells, rows = load(), np.random.default_rng(0), {}, []
    for name in samples:
        whole = samples[name].to_df()
        for depth in (0, SHALLOW, DEEP) if len(whole) >= DEEP else (0,):
            cells[f"{name} {depth}"] = whole.sample(depth, random_state=rng) if depth else whole
            rows.append((name, depth, name if pair is None else str(samples.metadata.loc[name, pair])))
    cohort = mmq.tl.quantize(cells, markers=samples.markers, state_markers=samples.state_markers)
    cohort.obs[["sample", "depth", "pair"]] = pd.DataFrame(rows, cohort.obs_names)
    return cohort


def draw(case: Case, rng: np.random.Generator) -> AnnData:
    cohort = pool(case.source)
    shuffled = cohort.obs.query("depth == 0").sample(frac=1, random_state=rng)
    if case.paired:
        pairs = rng.choice(shuffled["pair"].unique(), case.sizes[0], replace=False)
        chosen = (
            shuffled[shuffled["pair"].isin(pairs)].groupby("pair").head(2).sort_values("pair", kind="stable")
        )
        groups = np.tile([0, 1], len(pairs))
    else:
        chosen, groups = shuffled.head(sum(case.sizes)), np.repeat([0, 1], case.sizes)
    depths = np.take(case.depths or (0, 0), groups)
    drawn = cohort[[f"{name} {depth}" for name, depth in zip(chosen["sample"], depths, strict=True)]].copy()
    drawn.obs["group"] = pd.Categorical.from_codes(groups, ["a", "b"])
    return drawn


def plant(cohort: AnnData, keep: np.ndarray, rng: np.random.Generator) -> AnnData:
    """Keep each cell with the probability given for its sample and atom."""
    data = schema.read(cohort)
    counts = rng.binomial(data.counts, keep)
    counts = np.where(counts.any(axis=1, keepdims=True), counts, data.counts)
    n_cells = counts.sum(axis=1)
    rows = schema.Rows(counts / n_cells[:, None], data.means, n_cells, data.error, data.local_error)
    return schema.build(data.model, rows, cohort.obs)


def abundance(cohort: AnnData, case: Case) -> pd.DataFrame:
    mmq.tl.differential_abundance(cohort, "group", paired_by="pair" if case.paired else None)
    return mmq.get.abundance(cohort)


def state(cohort: AnnData, case: Case) -> pd.DataFrame:
    mmq.tl.differential_state(cohort, "group", paired_by="pair" if case.paired else None)
    return mmq.get.state(cohort)


def wilcoxon(cohort: AnnData, case: Case) -> pd.DataFrame:
    """Test the proportions by ranks: rank-sum, or signed-rank for pairs."""
    first, second = (mmq.get.weights(cohort)[cohort.obs["group"] == group].to_numpy() for group in "ab")
    with warnings.catch_warnings(action="ignore"):  # atoms that are empty in every sample
        if case.paired:
            pvalue = np.array(
                [stats.wilcoxon(pair, method=_method(pair)).pvalue for pair in (first - second).T]
            )
        else:
            pvalue = np.array(
                [stats.mannwhitneyu(a, b).pvalue for a, b in zip(first.T, second.T, strict=True)]
            )
    pvalue = np.nan_to_num(pvalue, nan=1.0)
    return pd.DataFrame({"pvalue": pvalue, "padj": stats.false_discovery_control(pvalue)})


def _method(differences: np.ndarray) -> str:
    return "exact" if differences.all() else "asymptotic"


def level(case: Case, runs: int) -> dict[str, str]:
    rng, found = np.random.default_rng(1), {"Abundance": [], "State": [], "PERMANOVA": []}
    for run in range(runs):
        cohort = draw(case, rng)
        found["Abundance"].append(abundance(cohort, case))
        found["State"].append(state(cohort, case))
        paired_by = "pair" if case.paired else None
        mmq.tl.permanova(cohort, "group", paired_by=paired_by, n_permutations=199, rng=run, n_jobs=1)
        found["PERMANOVA"].append(mmq.get.permanova(cohort))
    row = case.describe()
    for name, tables in found.items():
        pvalues = np.concatenate([table["pvalue"].dropna() for table in tables])
        row[name] = f"{np.mean(pvalues <= 0.05):.1%}" if len(pvalues) else "no test"
        if name != "PERMANOVA" and len(pvalues):
            row[name] += f" / {np.mean([(table['padj'] < 0.05).any() for table in tables]):.1%}"
    return row


def power(case: Case, fold: float, runs: int) -> dict[str, str]:
    """Deplete five random atoms in one group, and five in the other."""
    rng, hits = np.random.default_rng(2), {"mmq_sc": [], "Wilcoxon": []}
    for _ in range(runs):
        cohort = draw(case, rng)
        keep, atoms = np.ones(cohort.shape), rng.choice(cohort.n_vars, (2, 5), replace=False)
        for group, own in zip("ab", atoms, strict=True):
            keep[np.ix_(cohort.obs["group"] == group, own)] = 1 / fold
        cohort = plant(cohort, keep, rng)
        for name, test in zip(hits, (abundance, wilcoxon), strict=True):
            hits[name].append(test(cohort, case)[["pvalue", "padj"]].iloc[atoms.ravel()] < 0.05)
    rates = {name: "{:.0%} / {:.0%}".format(*pd.concat(found).mean()) for name, found in hits.items()}
    return case.describe() | {"Fold": f"{fold:g}"} | rates


def expansion(case: Case, runs: int) -> dict[str, str]:
    """Make the T cells six times as many in one group, and count discoveries in and outside them."""
    atoms = mmq.get.atoms(pool(case.source))
    inside = ((atoms["CD7"] > 2.8) & (atoms["CD56"] < 1.5) & (atoms["CD34"] < 1.5)).to_numpy()
    rng, hits = np.random.default_rng(3), {"padj": [], "padj_share": [], "Wilcoxon": []}
    for _ in range(runs):
        cohort = draw(case, rng)
        cohort = plant(cohort, np.where(np.outer(cohort.obs["group"] == "b", inside), 1, 1 / 6), rng)
        table = abundance(cohort, case).assign(Wilcoxon=wilcoxon(cohort, case)["padj"])
        for name, found in hits.items():
            found.append(table[name] < 0.05)
    rates = {name: np.mean(found, axis=0) for name, found in hits.items()}
    return case.describe() | {
        k: f"{r[inside].mean():.0%} / {r[~inside].mean():.1%}" for k, r in rates.items()
    }


def markdown(title: str, caption: str, rows: Iterator[dict[str, str]]) -> str:
    lines = []
    for row in rows:
        lines = lines or [list(row), ["---"] * len(row)]
        lines.append(list(row.values()))
        print(*row.values(), sep=" | ", flush=True)
    return f"### {title}\n\n{caption}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000, help="random labellings for each row of the level")
    parser.add_argument("--output", type=Path, default=TABLES)
    options = parser.parse_args()
    runs, fewer = options.runs, max(options.runs // 5, 1)
    error = np.sqrt(0.05 * 0.95 / runs)
    processes = ProcessPoolExecutor()
    sections = [
        markdown(
            "Level",
            f"Labels are drawn at random, {runs:,} times a row. Entries are the share of p-values up to "
            f"0.05, then the share of runs with any `padj` under 0.05. A share of runs near 5% has a "
            f"standard error of {100 * error:.1f} points. PERMANOVA gives one p-value a run.",
            processes.map(partial(level, runs=runs), NULLS),
        ),
        markdown(
            "Power of the abundance test",
            f"Five random atoms lose cells in each group, {fewer} times a row. Entries are the share of "
            "those atoms with `pvalue`, then with `padj`, under 0.05. Wilcoxon tests the proportions.",
            processes.map(partial(power, runs=fewer), *zip(*PLANTED, strict=True)),
        ),
        markdown(
            "One population expands",
            f"One group has six times the T cells and nothing else changes, {fewer} times a row. "
            "Entries are the share of T cell atoms, then of all others, with an adjusted value under 0.05.",
            (expansion(Case("simulated", (n, n)), fewer) for n in (4, 12, 50)),
        ),
    ]
    options.output.parent.mkdir(parents=True, exist_ok=True)
    options.output.write_text("\n".join(sections))


if __name__ == "__main__":
    main()
