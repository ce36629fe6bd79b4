"""Give the channels of every file their marker names and classes."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from ..data.messages import closest, listed
from ..data.panel import CLASSES, default_panel, marker_classes
from ._source import FileSource
from ._table import Table, describe, plain, read_table

PANEL_COLUMNS = {
    "channel": ("fcs_colname", "channel_name"),
    "antigen": ("marker", "marker_name", "target"),
    "marker_class": ("class", "marker_type"),
}
_YES, _NO = {"1", "true", "yes", "y", "x"}, {"0", "false", "no", "n", ""}


class Row(NamedTuple):
    """One row of a user's panel."""

    key: str
    antigen: str
    marker_class: str | None


def apply_panel(
    sources: Mapping[str, FileSource], panel: Table | None, *, intersect: bool
) -> tuple[dict[str, FileSource], pd.DataFrame]:
    """Rename the sources' markers, and make their one panel. Every file must have the markers in use."""
    # Files of one layout are treated once. By name, so that the markers' order is not that of the samples.
    layouts: dict[object, list[str]] = defaultdict(list)
    for name, source in sorted(sources.items()):
        layouts[source.markers, source.channels, source.classes].append(name)
    groups = list(layouts.values())
    leaders = [sources[names[0]] for names in groups]
    if panel is None:
        tables = [default_panel(source.markers, source.channels, source.classes) for source in leaders]
    else:
        tables = _from_rows(leaders, _read_rows(panel), describe(panel), intersect)

    renamed = dict(sources)
    for names, table in zip(groups, tables, strict=True):
        markers = tuple(table.index)
        renamed |= {name: sources[name].renamed(markers) for name in names}
    joined = pd.concat(tables).reset_index()
    # A marker is in use if any file says so.
    best = joined.iloc[(joined["marker_class"] == "none").argsort(kind="stable")].drop_duplicates("marker")
    result = best.set_index("marker").loc[joined["marker"].unique()]
    used = result.index[result["marker_class"] != "none"]
    lacking = {i: absent for i, table in enumerate(tables) if len(absent := used.difference(table.index))}
    if lacking and not intersect:
        i = min(lacking, key=lambda i: len(groups[i]))
        raise _lacking_error([sources[name] for name in groups[i]], lacking[i], tables[i], tables)
    for absent in lacking.values():
        result.loc[absent, ["marker_class", "reason"]] = "none", "not in every sample"
    return renamed, result


def _lacking_error(
    files: list[FileSource], absent: pd.Index, own: pd.DataFrame, tables: list[pd.DataFrame]
) -> ValueError:
    spare = [marker for marker in own.index if not all(marker in table.index for table in tables)]
    match = closest(absent[0], spare)
    hint = f" (it has {listed([match] if match else spare)})" if spare else ""
    more = f", as do {len(files) - 1:,} more files" if len(files) > 1 else ""
    return ValueError(
        f"{files[0].path} lacks marker {listed(absent)}{hint}{more}. If a marker has two names, give both "
        "one antigen in the panel; to use only the markers that all files have, pass intersect=True"
    )


def _read_rows(panel: Table) -> list[Row]:
    table = read_table(panel, PANEL_COLUMNS)
    if "channel" not in table and "antigen" not in table:
        raise ValueError(
            f"{describe(panel)} needs a column 'channel' (or 'fcs_colname') or 'antigen' to be a panel; "
            f"it has {listed(table.columns)}"
        )
    blank = [""] * len(table)
    antigens = ["" if antigen == "NA" else antigen for antigen in table.get("antigen", blank)]
    keys = [
        channel or antigen for channel, antigen in zip(table.get("channel", blank), antigens, strict=True)
    ]
    classes: list[str] | list[None] = [None] * len(table)
    if column := _class_column(table, describe(panel)):
        classes = marker_classes(keys, table[column].replace("NA", ""))
    rows = list(dict.fromkeys(Row(*row) for row in zip(keys, antigens, classes, strict=True) if row[0]))
    if not rows:
        raise ValueError(f"{describe(panel)} lists no channels")
    if repeated := [key for key, count in Counter(row.key for row in rows).items() if count > 1]:
        raise ValueError(f"{describe(panel)} has rows for {listed(repeated)} that differ; keep one for each")
    return rows


def _class_column(table: pd.DataFrame, where: str) -> str | None:
    """Find the classes, under any heading. A choice that is put another way must not be ignored."""
    if "marker_class" in table:
        return "marker_class"
    words = {
        str(name): {
            "" if pd.isna(cell) else str(cell).strip().casefold().removesuffix(".0") for cell in cells
        }
        for name, cells in table.drop(columns=list(PANEL_COLUMNS), errors="ignore").items()
    }
    for name, own in words.items():
        if own <= {"", *CLASSES} and own & {"type", "state"}:
            return name
    if flags := [name for name, own in words.items() if own <= _YES | _NO and own & _YES and own & _NO]:
        raise ValueError(
            f"{where} marks some channels in column {listed(flags)}, and has no column 'marker_class'; "
            "add one with 'type' (fitted), 'state' (only averaged) or 'none' for each channel"
        )
    return None


def _from_rows(sources: list[FileSource], rows: list[Row], where: str, intersect: bool) -> list[pd.DataFrame]:
    matches = [_match(source, rows) for source in sources]
    found = {row.antigen or row.key for match in matches for row in match.values()}
    absent = [row.key for row in rows if row.marker_class != "none" and (row.antigen or row.key) not in found]
    if absent and not (intersect and found):
        source = sources[0]
        match = closest(absent[0], [*source.markers, *(source.channels or ())])
        hint = f"{match!r}" if match else listed(source.channels or source.markers)
        raise ValueError(
            f"{where} lists {listed(absent)}, which no file has, or has only once "
            f"({source.path.name} has {hint}); correct the row, or make its marker_class 'none'"
        )
    _check_same_stains(sources, matches, rows)
    return [_table(source, match) for source, match in zip(sources, matches, strict=True)]


def _match(source: FileSource, rows: list[Row]) -> dict[int, Row]:
    """Find the row for each column: by channel, by marker, by either spelled loosely, and last by antigen."""
    channels, left = source.channels or source.markers, dict.fromkeys(rows)
    match: dict[int, Row] = {}
    for names, spell, by_antigen in (
        (channels, str, False),
        (source.markers, str, False),
        (channels, plain, False),
        (source.markers, plain, False),
        (source.markers, str, True),
    ):
        columns = defaultdict(list)
        for column, name in enumerate(names):
            if column not in match:
                columns[spell(name)].append(column)
        taken = {row.antigen for row in match.values()}
        for row in list(left):
            found = columns.get(spell(row.antigen if by_antigen else row.key), [])
            if len(found) == 1 and found[0] not in match and not (by_antigen and row.antigen in taken):
                match[found[0]] = row
                del left[row]
    return match


def _check_same_stains(sources: list[FileSource], matches: list[dict[int, Row]], rows: list[Row]) -> None:
    """Refuse to name a channel by the panel where the files say that it holds different markers."""
    antigens = {row.antigen for row in rows if row.marker_class != "none"}
    labels: dict[Row, dict[str, FileSource]] = defaultdict(dict)
    for source, match in zip(sources, matches, strict=True):
        for column, row in match.items():
            if row.antigen and row.marker_class != "none":
                labels[row][source.markers[column]] = source
    for row, seen in labels.items():
        for label, source in seen.items():
            if len(seen) > 1 and label != row.antigen and label in antigens:
                raise ValueError(
                    f"The panel has {row.antigen!r} in channel {row.key!r}, and {source.path} has {label!r} "
                    "there, unlike other files. To align the files by their own labels, leave out the "
                    "panel's channel column"
                )


def _table(source: FileSource, match: dict[int, Row]) -> pd.DataFrame:
    channels = source.channels or source.markers
    names = [match[i].antigen or own if i in match else own for i, own in enumerate(source.markers)]
    default = default_panel(names, source.channels)
    classes, reasons = default["marker_class"].tolist(), default["reason"].tolist()
    for i in range(len(names)):
        if i not in match:
            classes[i], reasons[i] = "none", reasons[i] or "not in the panel"
        elif chosen := match[i].marker_class:
            classes[i], reasons[i] = chosen, (reasons[i] or "by the panel") if chosen == "none" else ""
    counts, used = Counter(names), Counter(n for n, c in zip(names, classes, strict=True) if c != "none")
    if repeated := [name for name, count in used.items() if count > 1]:
        raise ValueError(
            f"The panel gives several channels of {source.path} the name {listed(repeated)}; "
            "give each its own antigen, or make the marker_class of all but one 'none'"
        )
    for i, name in enumerate(names):
        if counts[name] > 1 and classes[i] == "none":
            names[i] = f"{name} ({channels[i]})"
    return default_panel(names, channels, classes).assign(reason=reasons)
