"""Find the files that a user means."""

import glob
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path

from natsort import natsorted

from ..data.limits import check_samples
from ..data.messages import listed

PathLike = str | os.PathLike[str]


def find_files(
    source: PathLike | Iterable[PathLike],
    suffixes: Collection[str],
    *,
    skip: Iterable[object] = (),
    choose: Callable[[list[Path]], list[Path]] = list,
) -> list[Path]:
    """List the files of a folder, a glob, a path, or a list of these, as absolute paths.

    Folders and globs give, in natural order, the files that have one of the lower-case ``suffixes``, are not
    hidden, are not among the paths in ``skip``, and pass ``choose``. Subfolders are searched if a folder
    itself has none. A file that is named outright is always taken.
    """
    if not isinstance(source, str | os.PathLike | Iterable) or isinstance(source, Mapping):
        raise TypeError(f"Give a folder, a glob or a list of paths, not {type(source).__name__}")
    skipped = {absolute(path) for path in skip if isinstance(path, str | os.PathLike)}

    def wanted(paths: Iterable[Path]) -> list[Path]:
        kept = (p for p in paths if suffix(p) in suffixes and not _is_hidden(p) and p not in skipped)
        return choose(natsorted((path for path in kept if not _is_folder(path)), key=str))

    found: list[Path] = []
    for entry in [source] if isinstance(source, str | os.PathLike) else source:
        if not isinstance(entry, str | os.PathLike):
            raise TypeError(
                f"Expected a path, not {type(entry).__name__}; for data in memory, see mmq.Samples"
            )
        found += _expand(entry, wanted, suffixes)
    if not found:
        raise ValueError("The list of files is empty")
    check_samples(len(found))
    return list(dict.fromkeys(found))


def absolute(path: PathLike) -> Path:
    """Spell a path so that it holds in any working directory. Links keep their own names."""
    return Path(os.path.normpath(Path(path).expanduser().absolute()))


def suffix(path: Path) -> str:
    """Give the ending that tells a file's format, in lower case and apart from compression."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def stem(path: Path) -> str:
    """Give a file's name without its format."""
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def _expand(
    entry: PathLike, wanted: Callable[[Iterable[Path]], list[Path]], suffixes: Collection[str]
) -> list[Path]:
    path = absolute(entry)
    if _is_folder(path):
        found = wanted(path.iterdir()) or wanted(_below(path))
    elif path.exists():
        return [path]
    elif matches := glob.glob(os.path.expanduser(entry), recursive=True):  # noqa: PTH111, PTH207
        found = wanted(map(absolute, matches))
    else:
        raise FileNotFoundError(f"No file or folder matches {str(entry)!r} (looked for {path})")
    if not found:
        raise ValueError(f"There are no samples in {str(entry)!r}; files must end in {listed(suffixes, 20)}")
    return found


def _below(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if not _is_folder(path):
            yield path
        elif not _is_hidden(path) and not path.is_symlink():
            yield from _below(path)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and suffix(path) != ".zarr"


def _is_hidden(path: Path) -> bool:
    """Tell what systems and spreadsheets leave among a user's files."""
    return path.name.startswith((".", "~$", "__MACOSX"))
