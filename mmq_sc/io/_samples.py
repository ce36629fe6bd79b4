"""Open a study's files as Samples."""

from collections.abc import Iterable

from ..data.compensation import Compensate
from ..data.convert import Converted
from ..data.samples import Samples
from ._fcs import FcsSource
from ._files import PathLike, find_files
from ._panel import apply_panel
from ._sheet import name_samples
from ._table import Table


def read_samples(
    source: PathLike | Iterable[PathLike],
    *,
    metadata: Table | None = None,
    panel: Table | None = None,
    compensate: bool | Table = True,
    intersect: bool = False,
) -> Samples:
    """Open a study's files."""
    paths, table = name_samples(find_files(source, (".fcs", ".lmd")), metadata)
    sources, markers = apply_panel({n: FcsSource(p) for n, p in paths.items()}, panel, intersect=intersect)
    samples = Samples(Converted(dict(sources), table, markers, ()))
    if compensate and any([Compensate().unmixing(s)[0] for s in sources.values()]):
        samples = samples.with_step(Compensate())
    return samples
