"""Put a report's sections on one page."""

from base64 import b64encode
from collections.abc import Sequence
from importlib.resources import files
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from jinja2 import Environment, StrictUndefined

from ..core.parallel import Workers
from ..core.seeds import Seed, as_seed
from ..data import schema
from ..data.convert import Selection
from ..data.replay import like_cohort
from ..data.samples import as_list
from ._analysis import Analysis, Question, analyse
from ._methods import methods
from ._sections import Section, sections

_MOST_ROWS = 200
_MOST_COLUMNS = 30


def write(
    cohort: AnnData,
    path: str | PathLike[str],
    *,
    groupby: str | None = None,
    reference: Any = None,
    paired_by: str | None = None,
    covariates: str | Sequence[str] = (),
    samples: Any = None,
    title: str = "Cohort report",
    rng: Seed = 0,
    n_jobs: int | None = None,
    client: Any = None,
) -> None:
    """Write one offline HTML file with checks, embedding, populations, tests, barycenters and methods.

    Results that the cohort has are used if they are current and answer the same question. The rest is
    computed on a copy, so the cohort does not change. A test that cannot be run says why in its section.

    Parameters
    ----------
    cohort
        The result of :func:`mmq_sc.tl.quantize`.
    path
        The file to write. It appears whole or not at all, and replaces any file of that name.
    groupby, reference, paired_by, covariates
        The comparison, as in :func:`mmq_sc.tl.differential_abundance`. What is left out is taken from a
        differential test that the cohort has; with neither, nothing is tested.
    samples
        The cells, in any form, to add each marker's distribution.
    title
        The heading of the page.
    rng, n_jobs, client
        The seed, threads and Dask client for what has to be computed.
    """
    model, path = schema.read(cohort).model, Path(path).expanduser()
    if path.is_dir():
        raise ValueError(f"{str(path)!r} is a folder; name a file, such as {str(path / 'report.html')!r}")
    if not path.parent.is_dir():
        raise ValueError(f"There is no folder {str(path.parent)!r} to write the report in; make it first")
    # A step's refusal is only reported on the page, so mistakes in these options must surface here.
    seed, n_jobs = as_seed(rng), Workers(n_jobs).n_threads
    if samples is not None:
        samples = like_cohort(samples, model, Selection()).subset(list(cohort.obs_names))
        samples.metadata = cohort.obs
    reference = None if reference is None else schema.label(reference)
    question = Question(groupby, reference, paired_by, tuple(as_list(covariates)))
    with TemporaryDirectory(prefix=".", dir=path.parent) as folder:
        found = analyse(cohort, question, rng=seed, n_jobs=n_jobs, client=client)
        draft = Path(folder, path.name)
        draft.write_text(render(found, sections(found, samples), title), "utf-8")
        draft.replace(path)


def render(found: Analysis, parts: list[Section], title: str) -> str:
    """Give the page as HTML, in which every name is text."""
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"base64": lambda png: b64encode(png).decode(), "grid": _grid}
    data, obs = schema.read(found.cohort), found.cohort.obs
    facts = {"samples": len(obs), "cells": data.n_cells.sum(), "markers fitted": len(data.model.markers)}
    return environment.from_string(files(__package__).joinpath("page.html.jinja").read_text("utf-8")).render(
        title=title,
        facts=facts | {"atoms": found.cohort.n_vars},
        simulated=int((obs["origin"].astype(str) == "simulated").sum()) if "origin" in obs else 0,
        sections=parts,
        methods=methods(found),
    )


def _grid(frame: pd.DataFrame) -> dict[str, Any]:
    """Cut a table to the size of a page, and write its cells."""
    table = frame if frame.index.name is None else frame.reset_index(allow_duplicates=True)
    shown = table.iloc[:_MOST_ROWS, :_MOST_COLUMNS]
    return {
        "columns": [(str(name), dtype.kind in "fiu") for name, dtype in shown.dtypes.items()],
        "rows": [list(map(_cell, row)) for row in shown.itertuples(index=False)],
        "n_rows": len(table),
        "n_columns": table.shape[1],
    }


def _cell(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float) and not (np.isnan(value) or value.is_integer()):
        return f"{value:.3g}" if abs(value) < 100 else f"{value:.1f}"
    return "" if pd.isna(value) is True else schema.label(value)
