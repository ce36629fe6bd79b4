"""Turn the columns that a user names into the design of a comparison."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.linear import Codes, Design, Floats, fit_plain
from ..data.messages import listed, unknown, warn
from ..data.schema import Cohort, label

FEW_LEVELS = 12
MAX_LEVELS = 500


class Contrast(NamedTuple):
    """One group against the reference, or a slope."""

    rows: Codes
    """The samples that take part, in order of their ids, so that the cohort's order cannot matter."""
    design: Design


@dataclass(frozen=True)
class Comparison:
    """The contrasts of one test, and the names that go with them."""

    groupby: str
    contrasts: list[Contrast]
    levels: list[str]
    """The groups, reference first; none for a continuous variable."""
    unit: float
    """How much of a continuous variable one step of its column in the design is."""
    paired_by: str | None
    covariates: list[str]


def compare(
    data: Cohort, groupby: str, reference: Any, paired_by: str | None, covariates: str | Sequence[str]
) -> Comparison:
    """Build and check the design of each group against the reference, or of a continuous variable.

    Each group is fitted with the reference alone: a third group that lacks a population, or has far more of
    it, would distort the variance that the first two are judged by.
    """
    covariates = [covariates] if isinstance(covariates, str) else list(covariates)
    others = [*covariates, *([] if paired_by is None else [paired_by])]
    if len({groupby, *others}) <= len(others):
        raise ValueError(
            f"{listed([groupby, *others])} name one column twice, which is confounded with itself; "
            "give groupby, paired_by and covariates different columns"
        )
    rows, blocks = paired_rows(data, [groupby, *covariates], paired_by)
    levels: list[str] = []
    if reference is None and _is_continuous(data, groupby, rows, "pass reference= to compare groups"):
        tested, unit = _standardized(data, groupby, rows)
        codes = np.zeros(len(rows), np.intp)
    else:
        levels, codes = group_codes(data, groupby, rows, reference)
        tested, unit = np.sign(codes[:, None]).astype(np.float64), 1.0
    columns = np.hstack([tested, *(_covariate(data, name, rows) for name in covariates)])

    contrasts = []
    for code in range(1, max(len(levels), 2)):
        own = np.isin(codes, (0, code))
        design = Design(columns[own], pd.factorize(blocks[own])[0], np.sign(codes[own]))
        found = fit_plain(design, np.zeros(own.sum()))
        what = f"{groupby!r} ({levels[code]!r} against {levels[0]!r})" if levels else repr(groupby)
        if np.isnan(found.coefficient.item()):
            raise confounded(what, others)
        if found.freedom.item() < 1:
            raise ValueError(
                f"{own.sum()} samples are too few to fit {what} and still measure the noise; "
                "use fewer covariates, or more samples"
            )
        contrasts.append(Contrast(rows[own], design))
    return Comparison(groupby, contrasts, levels, unit, paired_by, covariates)


def confounded(what: str, others: Sequence[str | None]) -> ValueError:
    """Make the error for a variable that other columns determine."""
    return ValueError(
        f"{what} is confounded with {listed(others)}, so their effects cannot be told apart. It must vary "
        "among samples that are otherwise alike; leave out the column that determines it"
    )


def paired_rows(data: Cohort, columns: Sequence[str], paired_by: str | None) -> tuple[Codes, Codes]:
    """Find the complete rows that have a partner, and number their blocks. Unpaired samples are one block."""
    if paired_by is None:
        rows = complete_rows(data, columns)
        return rows, np.zeros_like(rows)
    rows = complete_rows(data, [*columns, paired_by])
    blocks = data.groups(paired_by).codes[rows]
    alone = np.bincount(blocks)[blocks] == 1
    if alone.all():
        raise ValueError(
            f"No two samples share a value of {paired_by!r}, so the groups are confounded with it; "
            "leave out paired_by, or name the column that matched samples have in common"
        )
    if alone.any():
        warn(f"Left out for lack of a partner in {paired_by!r}: sample {listed(data.names[rows[alone]])}")
    return rows[~alone], pd.factorize(blocks[~alone])[0]


def complete_rows(data: Cohort, columns: Sequence[str]) -> Codes:
    """Find the samples that have a value in all these columns, in order of their ids."""
    missing = pd.DataFrame({name: data.column(name).isna() for name in columns}, data.names)
    lacking, where = missing.any(axis=1).to_numpy(bool), listed(missing.columns[missing.any()])
    if lacking.all():
        raise ValueError(f"Every sample lacks a value in {where}; fill in cohort.obs, or use another column")
    if lacking.any():
        warn(f"Left out for lack of a value in {where}: sample {listed(data.names[lacking])}")
    order = data.names.argsort()
    return order[~lacking[order]]


def group_codes(data: Cohort, name: str, rows: Codes, reference: Any = None) -> tuple[list[str], Codes]:
    """Give the groups of a column, reference first, and each row's place among them."""
    groups = data.groups(name)[rows].remove_unused_categories()
    levels = list(groups.categories)
    if reference is not None:
        if label(reference) not in levels:
            raise unknown(f"group in {name!r} named", reference, levels)
        levels.sort(key=lambda level: level != label(reference))
    if len(levels) < 2:
        raise ValueError(f"{name!r} has only the group {listed(levels)}, and a comparison needs two")
    check_levels(name, len(levels))
    codes = groups.reorder_categories(levels).codes.astype(np.intp)
    if lone := [level for level, size in zip(levels, np.bincount(codes), strict=True) if size < 2]:
        raise ValueError(
            f"Group {listed(lone)} of {name!r} has only one sample, and the sample is the unit of "
            "comparison, so each group needs at least two; leave it out, or merge it with another"
        )
    return levels, codes


def check_levels(name: str, n_levels: int) -> None:
    """Refuse a column with more groups than can be meant as such."""
    if n_levels > MAX_LEVELS:
        raise ValueError(
            f"{name!r} has {n_levels:,} groups, more than the limit of {MAX_LEVELS}; choose a coarser column "
            "(in a test, patients or other matched sets go in paired_by)"
        )


def _is_continuous(data: Cohort, name: str, rows: Codes, advice: str) -> bool:
    column = data.column(name).iloc[rows].infer_objects()
    if column.dtype.kind in "iu" and column.nunique() <= FEW_LEVELS and not column.is_unique:
        raise ValueError(
            f"{name!r} holds the whole numbers {listed(sorted(column.unique()))}: are they groups or a "
            f"quantity? Either {advice}, or use cohort.obs[{name!r}].astype(float) to fit a slope"
        )
    return column.dtype.kind in "fiu"


def _standardized(data: Cohort, name: str, rows: Codes) -> tuple[Floats, float]:
    values = data.column(name).iloc[rows].to_numpy(np.float64)
    if np.isinf(values).any():
        raise ValueError(
            f"{name!r} is infinite in sample {listed(data.names[rows[np.isinf(values)]])}; "
            "correct it, or set it to NaN to leave the sample out"
        )
    if np.ptp(values) == 0:
        raise ValueError(f"{name!r} is the same in every sample, so it can explain nothing; leave it out")
    return ((values - values.mean()) / values.std())[:, None], float(values.std())


def _covariate(data: Cohort, name: str, rows: Codes) -> Floats:
    if _is_continuous(data, name, rows, f"use cohort.obs[{name!r}].astype('category') for groups"):
        return _standardized(data, name, rows)[0]
    codes, levels = pd.factorize(data.groups(name).codes[rows])
    check_levels(name, len(levels))
    return (codes[:, None] == np.arange(1, len(levels))) * 1.0
