"""Store a recipe as text, and bring it back."""

import json
from collections.abc import Iterable, Mapping

from .compensation import Compensate
from .gates import DropNonfinite, Gate
from .step import Step
from .transforms import Arcsinh, Logicle, Scale

RECIPE_KEY = "mmq_recipe"
"""Where, in ``uns``, cells record the steps that their values have been through."""

_STEPS: dict[str, type[Step]] = {
    step.name: step for step in (Compensate, Arcsinh, Logicle, Scale, Gate, DropNonfinite)
}


def dump(recipe: Iterable[Step]) -> str:
    """Write a recipe as JSON. Text survives h5ad and zarr, which a list of dicts does not."""
    return json.dumps([step.record() for step in recipe], sort_keys=True)


def load(text: str) -> tuple[Step, ...]:
    """Rebuild the steps of a stored recipe."""
    return tuple(_STEPS[record.pop("step")](**record) for record in json.loads(text))


def describe(recipe: Iterable[Step]) -> str:
    """Say in one line what a recipe does."""
    return ", then ".join(map(str, recipe)) or "none"


def in_common(recipes: Mapping[str, tuple[Step, ...]]) -> tuple[Step, ...]:
    """Give the one recipe that the values of all these samples or files have been through."""
    kinds = {dump(steps): name for name, steps in recipes.items()}
    if len(kinds) > 1:
        told = "; ".join(f"{name}: {describe(recipes[name])}" for name in kinds.values())
        raise ValueError(f"The samples have been through different steps ({told}); prepare them alike")
    return next(iter(recipes.values()))
