"""The HEADER and TEXT segments of an FCS file."""

import re
from contextlib import suppress
from io import BytesIO
from typing import BinaryIO

from flowio import FlowData

Keywords = dict[str, str]
"""Keywords in lower case, with their ``$``, and the values that are not blank."""
Span = tuple[int, int]
"""The first and the last byte of a segment."""

_HEADER_BYTES = 58
_MOST_TEXT_BYTES = 1 << 25
_NO_EVENTS = b"/$PAR/0/$TOT/0/$DATATYPE/F/"
_DOLLAR, _DOUBLED, _DELIMITER = "\x01", "\x02", "\x03"


def read_keywords(file: BinaryIO, size: int) -> tuple[Keywords, list[Span]]:
    """Give the first data set's keywords, and the places where HEADER and then TEXT say its events are."""
    header = file.read(_HEADER_BYTES)
    if not re.match(rb"FCS[23]\.\d", header):
        raise ValueError("it does not begin like an FCS file of version 2.0 to 3.2")
    text = _segment(file, _span(header[10:18], header[18:26]), size)
    keywords = _pairs(text)
    with suppress(ValueError):  # some instruments keep a zip archive in the supplemental TEXT
        supplement = _segment(file, _span(keywords.get("$beginstext"), keywords.get("$endstext")), size)
        if supplement[0] == text[0]:
            keywords = _pairs(supplement) | keywords
    spans = _span(header[26:34], header[34:42]), _span(keywords.get("$begindata"), keywords.get("$enddata"))
    return keywords, [span for span in spans if span[0] >= _HEADER_BYTES]


def _span(first: str | bytes | None, last: str | bytes | None) -> Span:
    try:
        return int(first or 0), int(last or 0)
    except ValueError:  # blank, as in the HEADER of large files
        return 0, 0


def _segment(file: BinaryIO, span: Span, size: int) -> bytes:
    first, last = span
    if not _HEADER_BYTES <= first < last <= min(size, first + _MOST_TEXT_BYTES) or first + 1 >= size:
        raise ValueError(f"its keywords should be at bytes {first:,} to {last:,}, and it has {size:,} bytes")
    file.seek(first)
    return file.read(last - first + 1)


def _pairs(text: bytes) -> Keywords:
    """Have flowio split a segment, with stand-ins for the characters that it would drop or misread."""
    delimiter = text[:1]
    body = text[1:].rstrip(b" \0\r\n").removesuffix(delimiter).replace(delimiter * 2, _DOUBLED.encode())
    body = body.replace(delimiter, _DELIMITER.encode()).replace(b"$", _DOLLAR.encode())
    body = _DELIMITER.encode() + body + _DELIMITER.encode()
    # As TEXT, flowio would also judge the offsets, and refuse real files. As ANALYSIS, it only parses.
    start = _HEADER_BYTES + len(_NO_EVENTS)
    header = b"FCS2.0    %8d%8d%8d%8d%8d%8d" % (_HEADER_BYTES, start - 1, 0, 0, start, start + len(body) - 1)
    pairs = FlowData(BytesIO(header + _NO_EVENTS + body), only_text=True).analysis
    escaped = delimiter.decode("latin-1")
    # A doubled delimiter within a keyword is an empty value, followed by the next keyword.
    return {
        key.rpartition(_DOUBLED)[2].strip().replace(_DOLLAR, "$"): kept
        for key, value in pairs.items()
        if (kept := value.strip().replace(_DOLLAR, "$").replace(_DOUBLED, escaped))
    }
