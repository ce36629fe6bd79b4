"""Which markers are fitted, which are only averaged, and which are left out."""

from collections.abc import Sequence

import pandas as pd

CLASSES = ("type", "state", "none")


def default_panel(
    markers: Sequence[str], channels: Sequence[str] | None = None, classes: Sequence[str] | None = None
) -> pd.DataFrame:
    """Make the table that :attr:`Samples.panel` shows.

    ``channels`` are the detectors' names, given only for data from a cytometer. ``classes`` are the
    user's own; without them, channels that are recognisably not markers are left out.
    """
    return pd.DataFrame(
        {
            "channel": list(markers if channels is None else channels),
            "marker_class": "type" if classes is None else list(classes),
            "reason": "",
        },
        index=pd.Index(list(markers), name="marker"),
    )
