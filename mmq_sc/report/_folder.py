"""The command line's results folder, which appears whole or not at all."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

RECORD = "mmq-sc.json"
"""Lists the files of a run, so that a later one replaces those and no others."""
COHORT, REPORT, TABLES, FIGURES = "cohort.h5ad", "report.html", "tables", "figures"

_OURS = re.compile(r"cohort\.h5ad|report\.html|tables/\w+\.csv|figures/\w+\.png")


def check(out: Path, overwrite: bool) -> None:
    """Refuse a folder that cannot take the results, before they are worked for."""
    earlier = _earlier(out)
    if earlier and not overwrite:
        raise ValueError(
            f"{str(out)!r} has the results of an earlier run; pass --overwrite, or name another --out"
        )
    _refuse_others(out, [COHORT, REPORT, RECORD, *(() if earlier else (TABLES, FIGURES))], earlier)
    with _scratch(out):
        pass


@contextmanager
def writing(out: Path, overwrite: bool, record: Mapping[str, Any]) -> Iterator[Path]:
    """Yield an empty folder, whose files take their places in `out` if the block succeeds."""
    with _scratch(out) as scratch:
        draft = Path(scratch, "new")
        for name in (TABLES, FIGURES):
            (draft / name).mkdir(parents=True)
        yield draft
        names = sorted(path.relative_to(draft).as_posix() for path in draft.rglob("*") if path.is_file())
        (draft / RECORD).write_text(json.dumps({**record, "files": names}, indent=2, default=str), "utf-8")
        if out.exists():
            check(out, overwrite)
            _swap(draft, [*names, RECORD], out, Path(scratch))
        else:
            out.parent.mkdir(parents=True, exist_ok=True)
            draft.rename(out)


def _swap(draft: Path, names: list[str], out: Path, attic: Path) -> None:
    """Take the earlier files out and put the new ones in; on any failure, undo both."""
    earlier = _earlier(out)
    _refuse_others(out, names, earlier)
    with ExitStack() as undo:
        for name in (TABLES, FIGURES):
            if not (out / name).is_dir():
                (out / name).mkdir()
                undo.callback((out / name).rmdir)
        moves = [(out / name, attic / str(number)) for number, name in enumerate(earlier)]
        for source, target in [*moves, *((draft / name, out / name) for name in names)]:
            source.rename(target)
            undo.callback(target.rename, source)
        undo.pop_all()


def _earlier(out: Path) -> list[str]:
    """List what is left of an earlier run. Its record is only believed about files that a run can write."""
    try:
        names = [
            name for name in json.loads((out / RECORD).read_text("utf-8"))["files"] if _OURS.fullmatch(name)
        ]
    except (OSError, ValueError, KeyError, TypeError):
        return []
    return [name for name in dict.fromkeys([RECORD, *names]) if (out / name).is_file()]


def _refuse_others(out: Path, names: Iterable[str], earlier: list[str]) -> None:
    for name in names:
        if name not in earlier and ((out / name).exists() or (out / name).is_symlink()):
            raise ValueError(
                f"{str(out / name)!r} is in the way, and mmq-sc only replaces what it has recorded as "
                "its own; move it, or name another --out"
            )


def _scratch(out: Path) -> TemporaryDirectory[str]:
    """Make a hidden folder on the same file system as `out`, so that moving files there is atomic."""
    nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
    try:
        return TemporaryDirectory(prefix=".mmq-sc-", dir=nearest)
    except OSError as error:
        raise ValueError(
            f"Cannot write in {str(nearest)!r} ({error.strerror}); name another --out"
        ) from error
