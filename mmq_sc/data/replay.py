"""Prepare samples as a cohort's own were prepared."""

from typing import Any

from . import recipe
from .compensation import Compensate
from .convert import Selection, usable_defaults
from .samples import Samples, as_samples
from .schema import Model


def like_cohort(data: Any, model: Model, selection: Selection) -> Samples:
    """Convert samples with the cohort's choices as defaults, and append the steps that they still lack."""
    if not isinstance(data, Samples):
        selection = usable_defaults(data, selection, Selection(*map(model.params.get, Selection._fields)))
    samples, steps = as_samples(data, *selection), recipe.load(model.recipe)
    if recipe.dump(samples.recipe) != recipe.dump(steps[: len(samples.recipe)]):
        uncompensated = isinstance(samples.recipe[0], Compensate) and samples.recipe[:1] != steps[:1]
        remedy = "read them with compensate=False" if uncompensated else "pass them as they were read"
        raise ValueError(
            f"These samples have been through other steps ({recipe.describe(samples.recipe)}) than the "
            f"cohort ({recipe.describe(steps)}); {remedy}, and the cohort's steps are applied"
        )
    for step in steps[len(samples.recipe) :]:
        samples = samples.with_step(step)
    return samples
