"""Join a sample sheet to files, by name."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path

import pandas as pd

from ..data.messages import listed
from ._files import stem, suffix
from ._table import Table, describe, plain, read_table

SHEET_COLUMNS = {"file": ("file_name", "fcs_file", "fcs_filename", "file_path", "path"), "sample_id": ()}
_MOST_LISTED = 50


def name_samples(paths: Sequence[Path], metadata: Table | None) -> tuple[dict[str, Path], pd.DataFrame]:
    """Give each file's sample id, and the metadata by id, in the sheet's order. Every file needs one row."""
    if metadata is None:
        ids = _default_ids(paths)
        return dict(zip(ids, paths, strict=True)), pd.DataFrame(index=pd.Index(ids))
    sheet = read_sheet(metadata)
    written = sheet["file" if "file" in sheet else "sample_id"].tolist()
    matches = match_files(written, paths)
    rows = Counter(found[0] for found in matches if len(found) == 1)
    named = {path for found in matches for path in found}
    pairs = list(zip(written, matches, strict=True))
    _refuse(
        metadata,
        {
            "files without a row": [path.name for path in paths if path not in named],
            "rows without a file": [name or "(blank)" for name, found in pairs if not found],
            "files with several rows": [path.name for path, count in rows.items() if count > 1],
            "names that fit several files (add the folder)": [
                name for name, found in pairs if len(found) > 1
            ],
            "repeated ids": _repeated(filter(None, sheet.get("sample_id", ()))),
        },
        "Give each file one row, or choose the files with a list or a glob",
    )
    files = [found[0] for found in matches]
    given = sheet.get("sample_id", [""] * len(files))
    ids = [own or default for own, default in zip(given, _default_ids(files), strict=True)]
    _refuse(metadata, {"repeated ids": _repeated(ids)}, "Give each row its own sample_id")
    return dict(zip(ids, files, strict=True)), _by_id(sheet, ids)


def describe_samples(ids: Iterable[str], metadata: Table, sample_key: str) -> pd.DataFrame:
    """Give the metadata, in the sheet's order, of samples that have their ids already."""
    sheet = read_sheet(metadata, sample_key)
    if "sample_id" not in sheet:
        raise ValueError(f"{describe(metadata)} needs a column 'sample_id' with the values of {sample_key!r}")
    have, written = dict.fromkeys(ids), sheet["sample_id"].tolist()
    rows = set(written)
    _refuse(
        metadata,
        {
            "samples without a row": [name for name in have if name not in rows],
            "rows without a sample": [name or "(blank)" for name in written if name not in have],
            "repeated ids": _repeated(written),
        },
        "Give each sample one row",
    )
    return _by_id(sheet, written)


def read_sheet(metadata: Table, sample_key: str | None = None) -> pd.DataFrame:
    """Read a sheet, with its columns ``file`` and ``sample_id`` under these names."""
    names: dict[str, tuple[str, ...]] = dict(SHEET_COLUMNS)
    if sample_key is not None and plain(sample_key) != plain("sample_id"):
        names[sample_key] = ()
    sheet = read_table(metadata, names)
    if sample_key in sheet:
        return sheet.assign(sample_id=sheet[sample_key]).drop(columns=list({sample_key} - {"sample_id"}))
    if "file" not in sheet and "sample_id" not in sheet:
        sheet = read_table(metadata, names | {"sample_id": ("sample", "sample_name", "id")})
    if isinstance(metadata, pd.DataFrame) and "sample_id" not in sheet:
        index = metadata.index
        if index.inferred_type == "string" and (index.name is None or "file" not in sheet):
            return read_table(metadata.rename_axis("sample_id"), names)
    if "file" in sheet or "sample_id" in sheet:
        return sheet
    raise ValueError(
        f"{describe(metadata)} needs a column 'file' (or 'file_name') or 'sample_id' to be a sample sheet; "
        f"it has {listed(sheet.columns)}"
    )


def match_files(names: Sequence[str], paths: Sequence[Path]) -> list[list[Path]]:
    """Find the files that each name may mean: the closest in spelling, then in folders."""
    exact, loose = defaultdict(list), defaultdict(list)
    for path in paths:
        for name in dict.fromkeys((path.name, stem(path))):
            exact[_composed(name)].append(path)
            loose[_composed(name).casefold()].append(path)
    # Files in subfolders are found only on request where the folder itself has some.
    root, formats = Path(os.path.commonpath([path.parent for path in paths])), set(map(suffix, paths))
    matches = []
    for written in names:
        *folders, name = _composed(written).replace("\\", "/").split("/")
        found = exact.get(name) or loose.get(name.casefold(), [])
        below = root.joinpath(*folders, name)
        if folders and not {"", ".."} & set(folders) and suffix(below) in formats and below.exists():
            found = [below]
        elif len(found) > 1:
            depths = [_shared_folders(folders, path) for path in found]
            found = [path for path, depth in zip(found, depths, strict=True) if depth == max(depths)]
        matches.append(found)
    return matches


def _shared_folders(folders: Sequence[str], path: Path) -> int:
    pairs = zip(reversed(path.parent.parts), reversed(folders), strict=False)
    return sum(takewhile(bool, (_composed(own).casefold() == named.casefold() for own, named in pairs)))


def _composed(name: str) -> str:
    """Spell accents one way: macOS and spreadsheets differ."""
    return unicodedata.normalize("NFC", name)


def _default_ids(paths: Sequence[Path]) -> list[str]:
    """Name samples by their files' stems, and by as much more as it takes to tell them apart."""
    ids = [stem(path) for path in paths]
    if _repeated(ids):
        root = os.path.commonpath([path.parent for path in paths])
        ids = [path.with_name(stem(path)).relative_to(root).as_posix() for path in paths]
    if repeated := _repeated(ids):
        raise ValueError(
            f"{listed(repeated)} is there in several formats; choose one with a glob, such as '*.fcs'"
        )
    return ids


def _repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def _refuse(metadata: Table, faults: dict[str, list[str]], remedy: str) -> None:
    if told := [f"{fault}: {listed(names, _MOST_LISTED)}" for fault, names in faults.items() if names]:
        raise ValueError(
            f"{describe(metadata)} does not match the samples. It has {'; '.join(told)}. {remedy}"
        )


def _by_id(sheet: pd.DataFrame, ids: list[str]) -> pd.DataFrame:
    return sheet.drop(columns="sample_id", errors="ignore").set_axis(pd.Index(ids))
