"""Prepare samples as a cohort's own were prepared."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.experimental import AnnCollection

from ..core.nearest import nearest
from . import recipe
from .cells import Cells
from .compensation import Compensate
from .convert import Selection, annotations, is_list_of_samples, recorded
from .samples import Samples, as_samples
from .schema import Model
from .transforms import OfLinearValues

_GLANCE_SAMPLES, _GLANCE_CELLS = 8, 256
_COLLAPSED = 0.1
"""A second arcsinh at cofactor 5 leaves about 3% of the variance, and at 150 next to none."""


def like_cohort(data: Any, model: Model, selection: Selection) -> Samples:
    """Convert samples with the cohort's choices as defaults, and append the steps that they still lack."""
    own = Selection(*map(model.params.get, Selection._fields))
    if not isinstance(data, Samples):
        selection = _with_defaults(data, selection, own)
    given, steps = as_samples(data, *selection), recipe.load(model.recipe)
    _check_layer(given, own.layer)
    if recipe.dump(given.recipe) != recipe.dump(steps[: len(given.recipe)]):
        uncompensated = isinstance(given.recipe[0], Compensate) and given.recipe[:1] != steps[:1]
        remedy = "read them with compensate=False" if uncompensated else "pass them as they were read"
        alike = recipe.describe(given.recipe) == recipe.describe(steps[: len(given.recipe)])
        detail = ", with other markers or numbers" * alike
        raise ValueError(
            f"These samples have been through other steps ({recipe.describe(given.recipe)}) than the "
            f"cohort ({recipe.describe(steps)}{detail}); {remedy}, and the cohort's steps are applied"
        )
    samples, lacking = given, steps[len(given.recipe) :]
    for step in lacking:
        samples = samples.with_step(step)
    if any(isinstance(step, OfLinearValues) for step in lacking) and _is_twice(given, samples, model):
        raise ValueError(
            f"These values are already on the cohort's scale, so its steps ({recipe.describe(lacking)}) "
            "would transform them twice. Pass the cells as they were measured; if anndata.concat joined "
            "them, give it uns_merge='same' to keep their record of the steps. If they are raw after all, "
            "apply the steps yourself with mmq.pp"
        )
    return samples


def _with_defaults(data: Any, given: Selection, defaults: Selection) -> Selection:
    """Fill in the choices that the user left open, where they make sense for this form of input."""
    parts = data.values() if isinstance(data, Mapping) else data if is_list_of_samples(data) else [data]
    if given.sample_key is None and (key := defaults.sample_key) is not None:
        whole = isinstance(data, AnnData | AnnCollection | pd.DataFrame)
        tables = (table for table in map(annotations, parts) if isinstance(table, pd.DataFrame))
        if whole or any(key in table and table[key].nunique() > 1 for table in tables):
            given = given._replace(sample_key=key)
    annotated = all(isinstance(part, AnnData | AnnCollection) for part in parts)
    # Cells read from Samples hold in X the values that were chosen.
    chosen = any(map(recorded, parts))
    if given.layer is None and given.use_rep is None and annotated and not chosen:
        given = given._replace(layer=defaults.layer, use_rep=defaults.use_rep)
    return given


def _check_layer(samples: Samples, layer: str | None) -> None:
    """Refuse samples that fell back on ``X``, although they have the layer that the cohort is from."""
    unchosen = samples.selection.layer is None and samples.selection.use_rep is None
    if layer is not None and unchosen and any(layer in source.layers for source in samples.sources.values()):
        raise ValueError(
            f"The cohort was made from the layer {layer!r}, and these samples are read from X; pass "
            f"layer={layer!r} to mmq.io.read_samples or mmq.Samples, or use_rep='X' if X is meant"
        )


def _is_twice(given: Samples, prepared: Samples, model: Model) -> bool:
    """Tell transformed values without a record: they fit the atoms as they are, and collapse if prepared."""
    if not model.shared:
        return False
    before, after = _glance(given, model), _glance(prepared, model)
    finite = np.isfinite(before).all(axis=1) & np.isfinite(after).all(axis=1)
    if not finite.any() or after[finite].var(axis=0).sum() >= _COLLAPSED * model.atoms.var(axis=0).sum():
        return False
    return bool(nearest(before[finite], model.atoms)[1].mean() <= 2 * model.error_limit)


def _glance(samples: Samples, model: Model) -> np.ndarray:
    """Read the first cells of the first samples, through all the steps but gates."""
    steps = [step for step in samples.pending if not step.drops_cells]
    chunks: list[np.ndarray] = [np.empty((0, len(model.markers)))]
    for name in islice(sorted(samples), _GLANCE_SAMPLES):
        source = samples.sources[name]
        chunks += Cells(name, source, steps, model.markers).chunks(0, min(source.n_cells, _GLANCE_CELLS))
    return np.concatenate(chunks)
