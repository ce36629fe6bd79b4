"""Which markers a step is meant for, and with what numbers."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..data.messages import listed
from ..data.panel import named_markers
from ..data.samples import Samples

PerMarker = float | Mapping[str, float] | pd.Series


def known(samples: Samples, names: Any) -> list[str]:
    """Give the markers that some names stand for. A channel's name stands for its marker."""
    return named_markers(samples.panel, names)


def chosen(samples: Samples, markers: Any, *options: Any) -> list[str]:
    """Give the named markers, or else those in use and any that an option has a value for; sorted."""
    if markers is None:
        named = [name for option in options if _by_name(option) for name in dict(option)]
        markers = [*samples.markers, *samples.state_markers, *named]
    if not (markers := sorted(set(known(samples, markers)))):
        raise ValueError("No marker is chosen; name some with markers=[...]")
    return markers


def per_marker(samples: Samples, markers: list[str], option: str, value: Any) -> list[float]:
    """Give each marker its number, from one for all or from a mapping by name."""
    given: dict[str, Any] = dict.fromkeys(markers, value)
    if _by_name(value):
        named = dict(value)
        given = dict(zip(known(samples, named), named.values(), strict=True))
    if missing := [marker for marker in markers if marker not in given]:
        raise ValueError(
            f"There is no {option} for marker {listed(missing)}; give one, or name the markers to transform "
            "with markers=[...]"
        )
    for marker in markers:
        if not is_number(given[marker]):
            raise ValueError(
                f"{option} must be a finite number, or a dict from marker to number; marker {marker!r} "
                f"has {given[marker]!r}"
            )
    return [float(given[marker]) for marker in markers]


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and bool(np.isfinite(float(value)))


def _by_name(option: Any) -> bool:
    return isinstance(option, Mapping | pd.Series)
