"""Where an FCS file's values are, and what they mean."""

import math
import re
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._fcs_keywords import Keywords, Span


class Field(NamedTuple):
    """One channel's place in an event, and the way from its stored to its linear values."""

    offset: int
    width: int
    is_float: bool
    range: float = 0.0
    decades: float = 0.0
    factor: float = 1.0

    def decode(self, events: NDArray[np.uint8], big_endian: bool) -> NDArray[Any]:
        """Give the stored values, from a row of bytes for each event."""
        own, order = events[:, self.offset : self.offset + self.width], ">" if big_endian else "<"
        if self.is_float:
            return own.view(f"{order}f{self.width}")[:, 0]
        if self.width not in (1, 2, 4, 8):
            own = np.pad(own, ((0, 0), (8 - self.width, 0) if big_endian else (0, 8 - self.width)))
        # The bits above the range hold an instrument's own flags.
        bits = min((math.ceil(self.range) - 1).bit_length(), 8 * self.width)
        return own.view(f"{order}u{own.shape[1]}")[:, 0] & (1 << bits) - 1

    def linear(self, stored: NDArray[Any]) -> NDArray[Any]:
        """Undo logarithmic amplification and gain."""
        if self.decades:
            return self.factor * 10 ** (stored * (self.decades / self.range))
        return stored if self.factor == 1 else stored * self.factor


class Layout(NamedTuple):
    """The DATA segment."""

    start: int
    n_events: int
    event_bytes: int
    big_endian: bool
    fields: tuple[Field, ...]


def read_layout(keywords: Keywords, spans: list[Span], size: int, *, scale: bool) -> Layout:
    """Work out the layout, and check that the file holds exactly what it claims."""
    if keywords.get("$mode", "L").upper() != "L":
        raise ValueError("it holds histograms and not a list of events")
    n_channels = int(_number(keywords, "$par"))
    if n_channels < 1:
        raise ValueError("it has no channels")
    fields, event_bytes = [], 0
    for number in range(1, n_channels + 1):
        field = _field(keywords, f"$p{number}", event_bytes)
        fields.append(_scaled(field, keywords, f"$p{number}") if scale else field)
        event_bytes += field.width
    order = re.findall(r"\d", keywords.get("$byteord", ""))
    if not order or order not in (sorted(order), sorted(order, reverse=True)):
        raise ValueError(f"its byte order, $BYTEORD, is {keywords.get('$byteord')!r}")
    start, n_events = _locate(keywords, spans, event_bytes, size)
    return Layout(start, n_events, event_bytes, order[0] != "1", tuple(fields))


def _number(keywords: Keywords, key: str, default: str = "", part: int = 0) -> float:
    text = keywords.get(key, default)
    try:
        number = float(text.split(",")[part] if key.endswith("e") else text.replace(",", "."))
    except (ValueError, IndexError):
        number = math.nan
    if not 0 <= number < math.inf:
        raise ValueError(f"its keyword {key.upper()} is {repr(text) if text else 'missing'}")
    return number


def _field(keywords: Keywords, prefix: str, offset: int) -> Field:
    kind = (keywords.get(f"{prefix}datatype") or keywords.get("$datatype", "")).upper()
    if kind not in ("I", "F", "D"):
        raise ValueError(f"its $DATATYPE is {kind!r}, and only I, F and D can be read")
    bits = _number(keywords, f"{prefix}b")
    if not (0 < bits <= 64 if kind == "I" else bits == (32 if kind == "F" else 64)):
        raise ValueError(f"its keyword {prefix.upper()}B gives {bits:g} bits to a value of type {kind}")
    width = math.ceil(bits / 8)
    if kind != "I":
        return Field(offset, width, True)
    return Field(offset, width, False, _number(keywords, f"{prefix}r", "0") or 2.0**bits)


def _scaled(field: Field, keywords: Keywords, prefix: str) -> Field:
    if keywords.get(f"{prefix}n", "").casefold() == "time":  # its gain only repeats the time step
        with suppress(ValueError):
            field = field._replace(factor=_number(keywords, "$timestep") or 1.0)
        return field
    if not field.is_float and (decades := _number(keywords, f"{prefix}e", "0")):
        return field._replace(decades=decades, factor=_number(keywords, f"{prefix}e", part=1) or 1.0)
    return field._replace(factor=1 / (_number(keywords, f"{prefix}g", "1") or 1.0))


def _locate(keywords: Keywords, spans: list[Span], event_bytes: int, size: int) -> tuple[int, int]:
    """Find the first byte and the number of the events."""
    lengths = [max(last - first + 1, 0) for first, last in spans] or [0]
    n_events = int(_number(keywords, "$tot", str(lengths[0] // event_bytes)))  # optional in FCS 2.0
    needed = n_events * event_bytes
    if needed == 0 and min(lengths) <= 1:
        return 0, 0
    # Many programs give the byte after the last as the end.
    starts = [first for first, last in spans if last - first + 1 - needed in (0, 1)]
    for start in starts:
        if start + needed <= size:
            return start, n_events
    held = max(size - starts[0], 0) if starts else lengths[0]
    raise ValueError(
        f"it should hold {n_events:,} events ($TOT) in {needed:,} bytes, "
        f"and holds {held // event_bytes:,} in {held:,} bytes"
    )
