"""The sizes that are accepted, checked before any long work."""

from numbers import Integral

import psutil

MAX_ATOMS = 10_000
MAX_MARKERS = 1_000
MAX_SAMPLES = 200_000


def check_count(option: str, value: object, least: int = 1, most: int | None = None) -> int:
    """Return an option as an integer, if it is one and in range."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        count = int(value)
        if count >= least and (most is None or count <= most):
            return count
    span = f"of at least {least:,}" if most is None else f"from {least:,} to {most:,}"
    raise ValueError(f"{option} must be a whole number {span}, not {value!r}")


def check_markers(n_markers: int) -> None:
    """Refuse more markers than distances between cells make sense for."""
    if n_markers > MAX_MARKERS:
        raise ValueError(
            f"{n_markers:,} markers are more than the limit of {MAX_MARKERS:,}. For genes, run sc.pp.pca on "
            "the cells and pass use_rep='X_pca', or choose some with markers=[...]"
        )


def check_samples(n_samples: int) -> None:
    """Refuse more samples than a study has."""
    if n_samples > MAX_SAMPLES:
        raise ValueError(
            f"{n_samples:,} samples are more than the limit of {MAX_SAMPLES:,}. Check that sample_key names "
            "samples and not cells; or quantize some, and map the rest in parts with tl.ingest"
        )


def check_memory(n_bytes: float, what: str, remedy: str) -> None:
    """Refuse a result that cannot fit in this machine's memory."""
    total = psutil.virtual_memory().total
    if n_bytes > total / 2:
        raise ValueError(
            f"{what} would take {n_bytes / 1e9:,.1f} GB, and this machine has {total / 1e9:,.1f} GB "
            f"of memory in all; {remedy}"
        )
