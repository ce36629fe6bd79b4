"""The list of public data sets, and their cache."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.progress import track


@cache
def entries() -> dict[str, dict[str, Any]]:
    """Read ``datasets.yaml``, which a wheel holds beside this file and a checkout at its top."""
    import yaml

    packaged = Path(__file__).with_name("datasets.yaml")
    path = packaged if packaged.exists() else packaged.parents[2] / packaged.name
    return yaml.safe_load(path.read_text(encoding="utf-8"))["datasets"]


def catalog() -> pd.DataFrame:
    """List the public data sets.

    Returns
    -------
    A row per data set: its ``description``, ``size``, ``license`` and ``citation``. Those that must be
    fetched by hand also have a ``url`` and ``instructions``.
    """
    table = pd.DataFrame.from_dict(entries(), orient="index").rename(columns={"doc_header": "description"})
    return table[["description", "size", "license", "citation", "url", "instructions"]].fillna("")


def folder(name: str) -> Path:
    """Say where a data set is kept."""
    import pooch

    return Path(os.environ.get("MMQ_SC_DATA") or pooch.os_cache("mmq_sc")).expanduser() / name


def fetch(name: str, into: Path | None = None) -> list[Path]:
    """Give a data set's files. Only those that are missing or fail their checksum are downloaded."""
    import pooch

    files, into, paths = entries()[name]["files"], into or folder(name), []
    with track(f"Fetching {name}", len(files)) as advance:
        for file in files:
            checksum = f"md5:{file['md5']}" if "md5" in file else f"sha256:{file['sha256']}"
            try:
                path = pooch.retrieve(file["url"], checksum, file["name"], into, progressbar=len(files) == 1)
            except OSError as error:
                raise OSError(
                    f"Could not fetch {file['url']} ({error}). Try again, put the file in {into} yourself, "
                    "or set MMQ_SC_DATA to another folder"
                ) from error
            paths.append(Path(path))
            advance(1)
    return paths
