"""Shared wording for errors, warnings and the log."""

import logging
import warnings
from collections.abc import Iterable
from difflib import get_close_matches
from inspect import currentframe
from pathlib import Path

log = logging.getLogger("mmq_sc")

_PACKAGE = str(Path(__file__).parents[1])


class UnknownName(KeyError, ValueError):
    """A sample, marker, column or stored result that does not exist."""

    __str__ = ValueError.__str__  # KeyError would put the sentence in quotes


def listed(names: Iterable[object], most: int = 8) -> str:
    """Quote the first few names, and count the rest."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return (", ".join(quoted[:most]) or "none") + rest


def closest(name: object, known: Iterable[object]) -> str | None:
    """Find the known name that was most likely meant."""
    folded = {str(option).casefold(): str(option) for option in known}
    matches = get_close_matches(str(name).casefold(), folded, n=1, cutoff=0.7)
    return folded[matches[0]] if matches else None


def unknown(kind: str, name: object, known: Iterable[object]) -> UnknownName:
    """Make the error for a name that is not among the known ones."""
    known = list(known)
    match = closest(name, known)
    hint = f"did you mean {match!r}?" if match else f"the choices are: {listed(known, 12)}"
    return UnknownName(f"There is no {kind} {name!r}; {hint}")


def check_choice(option: str, value: object, choices: Iterable[str]) -> None:
    """Refuse a value that an option does not have."""
    choices = list(choices)
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{option} must be one of {listed(choices, 20)}, not {value!r}")


def warn(message: str) -> None:
    """Warn at the user's own line, however deep in the package the cause was found."""
    frame, level = currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, UserWarning, stacklevel=level)
