"""Which markers are fitted, which are only averaged, and which are left out."""

import re
from collections.abc import Iterable, Set
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from .messages import listed, unknown

CLASSES = ("type", "state", "none")

COMPENSATED = re.compile(r"(FJ)?Comp-")
"""How the name of a channel begins once FlowJo has compensated it."""

# Whole names only, and none that is also a gene.
_BOOKKEEPING = re.compile(
    r"time(stamp|[ _]?\(.*\)|[ _][lm]sw)?|event|(event|cell)[ _.-]?(length|count|number|num|no|id|index|#)"
    r"|(file|sample)[ _.-]?(number|num|no|id|index)|original[ _.]?id|unnamed: \d+|hdr-\w+"
    r"|atom|atom_distance|population|sample|batch|label|leiden|louvain|(meta|seurat_)?clusters?([ _.-]?id)?",
    re.IGNORECASE,
)
_CYTOMETRY = {
    "bookkeeping": r"^((trigger.?)?(pulse.?)?width|center|offset|residual|amplitude|doublet|index|info"
    r"|tl[sm]w|(190)?bckg|(umap|t-?sne|opt-?sne|flowsom|(meta)?cluster)[ _-]?(\d*|[xy]|id))$",
    "scatter": r"(?<![a-z])[vbry]?[fs]sc(?![a-z]|\dD)|^[fs]s([ _.-]|\d*$)|scatter|^light.?loss",
    "viability": r"viab|vitality|(?<![a-z])(live|dead|l[/_ .-]?d|fv[sd]\d*|vivid)(?![a-z\d])|live.?dead"
    r"|zombie|ghost|cisplatin|sytox|propidium|viakrome|viadye"
    r"|^(7.?aad|dapi)(?![a-z\d])|^pi($| |-[ahw]$)",
    "DNA": r"(?<![a-z])dna[ _-]?\d?($|[ _(-]+(\d|ir|[ahw]$))|intercalator|iridium|^(hoechst|hoescht|draq)",
    "bead": r"bead|(?<![a-z])eq[46]?(?![a-z\d])",
    "barcode": r"barcod|(?<![a-z])(bc|mcb)([ _-]?\d+(?![a-z\d])|$)|^bc_|^mahalanobis",
}
_BY_NAME = {reason: re.compile(pattern, re.IGNORECASE) for reason, pattern in _CYTOMETRY.items()}
# These metals also carry antibodies, so they count only where the channel has no label of its own.
_BY_METAL = {"Ir191": "DNA", "Ir193": "DNA", "Ce140": "bead", "Rh103": "viability"}
_BY_METAL |= {f"Pt{mass}": "viability" for mass in (194, 195, 198)}
_BY_METAL |= {f"Pd{mass}": "barcode" for mass in (102, 104, 105, 106, 108, 110)}
_BARE_METAL = re.compile(r"\(?(?:([A-Z][a-z])(\d{3})|(\d{3})([A-Z][a-z]))\)?(?:D[id])?")
_FROM_A_CYTOMETER = re.compile(
    r"([FS]SC([-_. ][AHW])?|(Event|Cell)_length|[A-Z][a-z]\d{3}D[id]|(FJ)?Comp-.+-A)( :: .*)?"
)
_PULSE = {"-A": "pulse area", "-H": "pulse height", "-W": "pulse width"}


def default_panel(
    markers: Iterable[str], channels: Iterable[str] | None = None, classes: Iterable[object] | None = None
) -> pd.DataFrame:
    """Make the table that :attr:`Samples.panel` shows.

    ``channels`` are the detectors' names, given only for data from a cytometer. ``classes`` are the
    user's own; without them, channels that are recognisably not markers are left out.
    """
    markers = list(markers)
    detectors = markers if channels is None else list(map(str, channels))
    if classes is not None:
        chosen = marker_classes(markers, classes)
        reasons = ["by the panel" if own == "none" else "" for own in chosen]
    else:
        if channels is None and not is_cytometry(tuple(markers)):
            reasons = ["bookkeeping" if _BOOKKEEPING.fullmatch(marker) else "" for marker in markers]
        else:
            secondary = secondary_channels(tuple(detectors))
            reasons = [_reason(m, c) or secondary.get(c, "") for m, c in zip(markers, detectors, strict=True)]
        chosen = ["none" if reason else "type" for reason in reasons]
    return pd.DataFrame(
        {"channel": detectors, "marker_class": chosen, "reason": reasons},
        index=pd.Index(markers, name="marker"),
    )


@lru_cache(maxsize=16)
def is_cytometry(names: tuple[str, ...]) -> bool:
    """Say whether some of a table's headings are ones that only a cytometer writes."""
    return any(map(_FROM_A_CYTOMETER.fullmatch, names))


def marker_classes(markers: Iterable[str], classes: Iterable[object]) -> list[str]:
    """Spell a user's classes as ours. A blank means ``none``."""
    spelled = ["none" if pd.isna(own) else str(own).strip().casefold() or "none" for own in classes]
    for marker, own in zip(markers, spelled, strict=True):
        if own not in CLASSES:
            raise ValueError(f"The marker_class of {marker!r} is {own!r}; make it one of {listed(CLASSES)}")
    return spelled


@lru_cache(maxsize=16)
def secondary_channels(channels: tuple[str, ...]) -> dict[str, str]:
    """Find the channels that measure again what another one does, and say how."""
    present = set(channels)
    compensated = {COMPENSATED.sub("", channel) for channel in channels if COMPENSATED.match(channel)}
    found = dict.fromkeys(present & compensated, "uncompensated copy")
    # Digital instruments measure a stain by its pulse's area, and analogue ones by its height.
    main = max(("-A", "-H"), key=lambda ending: sum(channel.endswith(ending) for channel in channels))
    for channel in channels:
        if channel[-2:] in _PULSE.keys() - {main} and channel[:-2] + main in present:
            found[channel] = _PULSE[channel[-2:]]
    return found


def _reason(marker: str, channel: str) -> str:
    if _BOOKKEEPING.fullmatch(marker) or _BOOKKEEPING.fullmatch(channel):
        return "bookkeeping"
    if _BY_NAME["scatter"].search(channel):
        return "scatter"
    # Other names of detectors, such as DAPI-A, say nothing of the stain once there is a label.
    for reason, pattern in _BY_NAME.items():
        if pattern.search(marker):
            return reason
    if metal := _BARE_METAL.fullmatch(marker):
        return _BY_METAL.get((metal[1] or metal[4]) + (metal[2] or metal[3]), "")
    return ""


def named_markers(panel: pd.DataFrame, names: Any) -> list[str]:
    """Give the markers that some names stand for, or that a mask marks. A channel stands for its marker."""
    names = names if pd.api.types.is_list_like(names) else [names]
    given = sorted(names, key=str) if isinstance(names, Set) else list(names)
    if given and all(isinstance(name, bool | np.bool_) for name in given):
        if isinstance(names, pd.Series) and names.index.inferred_type == "string":
            given = names.index[given].tolist()
        elif len(given) == len(panel):
            return panel.index[given].tolist()
        else:
            raise ValueError(f"The mask has {len(given)} entries, and the panel {len(panel)} markers")
    known = dict(zip(panel["channel"], panel.index, strict=True)) | {name: name for name in panel.index}
    for name in given:
        if str(name) not in known:
            raise unknown("marker", name, panel.index)
    return [known[str(name)] for name in given]
