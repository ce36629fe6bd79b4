"""Open the plugin from Python."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from anndata import AnnData

from ..data import schema
from ..data.convert import Selection
from ..data.replay import like_cohort

if TYPE_CHECKING:
    from napari import Viewer

    from ._dock import CohortDock


def view(
    cohort: AnnData,
    samples: Any = None,
    *,
    basis: str = schema.LOT,
    sample_key: str | None = None,
    viewer: Viewer | None = None,
) -> CohortDock:
    """Explore a cohort in napari. In a script, follow this with ``napari.run()``.

    Parameters
    ----------
    cohort
        The result of :func:`mmq_sc.tl.quantize`. If it has no LOT embedding, one is computed for the dock.
    samples
        Its cells, in any form. A sample is read when it is clicked, and the first one at once.
    basis
        The embedding of the samples, as in :func:`mmq_sc.pl.embedding`.
    sample_key
        As in :func:`mmq_sc.tl.quantize`; by default what the cohort was made with.
    viewer
        A viewer to use instead of a new one.

    Returns
    -------
    The cohort dock. It has the ``viewer``, the ``cohort``, and a ``state`` whose ``selected_samples``,
    ``selected_atoms``, ``color``, ``markers``, ``painting``, ``group`` and ``outlines``
    can be read, set and observed.
    """
    data = schema.read(cohort)
    if samples is not None:
        samples = like_cohort(samples, data.model, Selection(sample_key))
    try:
        import napari
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            'This needs napari; in your clone of mmq_sc, run pip install ".[napari]"'
        ) from error

    from ._dock import cohort_dock
    from ._session import sample_places

    places = sample_places(cohort, basis)
    dock = cohort_dock(viewer or napari.Viewer(title="mmq_sc"))
    dock.load(cohort, samples, places=places)
    return dock
