"""Write small FCS files byte by byte, sharing no code with the package or with flowio."""

import numpy as np


def write_fcs_file(path, values, channels=None, labels=None, *, dtype="<f4", keywords=None, delimiter="/"):
    """Write events by channels. ``keywords`` adds or replaces keywords, and removes those set to None."""
    values, dtype = np.asarray(values), np.dtype(dtype)
    n_events, n_channels = values.shape
    data = values.astype(dtype).tobytes()
    text = {
        "$BYTEORD": "4,3,2,1" if dtype.byteorder == ">" else "1,2,3,4",
        "$DATATYPE": "I" if dtype.kind == "u" else "F" if dtype.itemsize == 4 else "D",
        "$MODE": "L",
        "$NEXTDATA": 0,
        "$PAR": n_channels,
        "$TOT": n_events,
    }
    for i in range(n_channels):
        name = channels[i] if channels else f"C{i + 1}"
        own = {
            "N": name,
            "B": 8 * dtype.itemsize,
            "E": "0,0",
            "R": 262144,
            "S": labels[i] if labels else None,
        }
        text |= {f"$P{i + 1}{letter}": value for letter, value in own.items()}

    def segment(first, last):
        pairs = text | {"$BEGINDATA": f"{first:012}", "$ENDDATA": f"{last:012}"} | (keywords or {})
        parts = [str(part) for pair in pairs.items() if pair[1] is not None for part in pair]
        return delimiter.join(["", *(part.replace(delimiter, delimiter * 2) for part in parts), ""]).encode()

    first = 58 + len(segment(0, 0))
    last = first + len(data) - 1
    offsets = (58, first - 1, *((first, last) if last < 10**8 else (0, 0)), 0, 0)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"FCS3.1    %8d%8d%8d%8d%8d%8d" % offsets + segment(first, last) + data)
    return path


def spillover_keyword(names, matrix):
    """Spell a matrix as the value of $SPILLOVER."""
    return ",".join(map(str, [len(names), *names, *np.ravel(matrix).tolist()]))
