"""Decide how files are compensated."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ..data.compensation import Compensate
from ..data.messages import listed, log
from ._source import FileSource
from ._table import Table, describe, read_table


def compensation(sources: Iterable[FileSource], compensate: bool | Table) -> Compensate | None:
    """Give the step that the files need, if any, having checked it against each."""
    if isinstance(compensate, bool | np.bool_ | None) and not compensate:
        return None
    step = Compensate() if isinstance(compensate, bool | np.bool_) else _given(compensate)
    done, marked = [], []
    for source in sources:
        if step.unmixing(source)[0]:
            done.append(source.path.name)
        elif source.processed:
            marked.append(source.path.name)
    if marked:
        log.info("Not compensated, because they are marked as processed: %s", listed(marked))
    if done:
        log.info("Compensating %s", listed(done))
    return step if done else None


def _given(table: Table) -> Compensate:
    """Read a matrix with a row for each stain and a column for each detector."""
    where = describe(table)
    if isinstance(table, pd.DataFrame) and table.index.inferred_type == "string":
        table = table.rename_axis("stain")
    frame = read_table(table)
    text = [name for name, column in frame.items() if column.dtype.kind not in "fiu"]
    if text and frame.shape[1] > 1:
        frame = frame.set_index(text[0])
    elif len(frame) == frame.shape[1]:
        frame = frame.set_axis(frame.columns)
    # FlowJo writes "channel :: label".
    stains, channels = ([str(name).partition(" :: ")[0].strip() for name in axis] for axis in frame.axes)
    spelled = {channel.casefold(): channel for channel in channels}
    stains = [stain if stain in channels else spelled.get(stain.casefold(), stain) for stain in stains]
    if not stains or len(set(stains)) < len(stains) or not set(stains) <= set(channels):
        raise ValueError(
            f"{where} is not a spillover matrix: its rows ({listed(stains)}) must each be named after one of "
            f"its columns ({listed(channels)}), or be as many"
        )
    for name, column in frame.items():
        if column.dtype.kind not in "fiu" or not np.isfinite(column).all():
            raise ValueError(
                f"{where} needs a number in every cell of column {name!r}; write 0 for no spillover"
            )
    rows, values = [channels.index(stain) for stain in stains], frame.to_numpy(np.float64)
    own = values[np.arange(len(rows)), rows]
    unit = 100 if own.max() > 10 else 1
    if not np.allclose(own, unit, rtol=0.5):
        raise ValueError(f"{where} is not a spillover matrix: each stain's own channel must hold 1, or 100")
    matrix = np.eye(len(channels))
    matrix[rows] = values / unit
    order = np.argsort(channels)  # the same matrix is the same step, however it was written
    return Compensate(sorted(channels), matrix[np.ix_(order, order)].tolist())
