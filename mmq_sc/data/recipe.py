"""Store a recipe as text, and bring it back."""

import json
from collections.abc import Iterable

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
