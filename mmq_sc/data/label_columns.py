"""Put labels among the annotations of cells, without losing the user's own."""

import pandas as pd

from .messages import warn
from .schema import CELL_ATOM, POPULATION


def set_labels(obs: pd.DataFrame, labels: pd.DataFrame) -> None:
    """Write a label for each row, in place, replacing those from an earlier cohort."""
    if POPULATION in obs and _follows_atoms(obs):
        # One value for all cells describes the sample, and fits any atoms.
        if POPULATION not in labels and obs[POPULATION].nunique() > 1 and not _same_atoms(obs, labels):
            del obs[POPULATION]
    elif POPULATION in obs and POPULATION in labels:
        name = f"{POPULATION}_original"
        while name in obs:
            name += "_"
        warn(f"The cells had a column {POPULATION!r} of their own, which is now named {name!r}")
        obs[name] = obs[POPULATION]
    for column, values in labels.items():
        obs[column] = values.array


def _follows_atoms(obs: pd.DataFrame) -> bool:
    """Tell populations that only group the atoms beside them from those of manual gates and the like."""
    return CELL_ATOM in obs and obs[[CELL_ATOM, POPULATION]].drop_duplicates()[CELL_ATOM].is_unique


def _same_atoms(obs: pd.DataFrame, labels: pd.DataFrame) -> bool:
    return obs[CELL_ATOM].array.equals(labels[CELL_ATOM].array)
