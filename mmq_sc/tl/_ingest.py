"""Describe new samples on a cohort's atoms."""

from typing import Any

from anndata import AnnData

from ..core.parallel import Workers
from ..data import schema
from ..data.convert import Selection
from ..data.messages import listed, warn
from ..data.replay import like_cohort
from ._individual import summarise_each
from ._inputs import check_size
from ._lot import embed_like
from ._passes import Passes


def ingest(
    samples: Any,
    cohort: AnnData,
    *,
    sample_key: str | None = None,
    layer: str | None = None,
    use_rep: str | None = None,
    n_jobs: int | None = None,
    client: Any = None,
) -> AnnData:
    """Map new samples through a cohort's recipe, atoms, reference and PCA, with nothing refitted.

    Parameters
    ----------
    samples
        The new samples, in any form. The cohort's steps are applied unless they already carry them;
        other steps are an error.
    cohort
        The result of :func:`~mmq_sc.tl.quantize`, perhaps read from a file. It is not changed.
    sample_key, layer, use_rep
        As in :func:`~mmq_sc.tl.quantize`; by default what the cohort was made with.
    n_jobs, client
        The number of threads, or a Dask client.

    Returns
    -------
    A cohort of the new samples, with the same atoms and populations, and embedded if `cohort` is.
    ``obs["mmq_poor_fit"]`` flags samples that the atoms fit much worse than the cohort's own.
    :func:`mmq_sc.pp.concat` joins it to `cohort`.
    """
    new = project(samples, cohort, Selection(sample_key, layer, use_rep), Workers(n_jobs, client))
    if (poor := new.obs[schema.POOR_FIT]).any():
        warn(
            f"The cohort's atoms fit sample {listed(new.obs_names[poor])} badly, so it may hold cells of "
            f"a new kind or be on another scale; see obs[{schema.POOR_FIT!r}] and mmq.pl.qc"
        )
    return new


def project(samples: Any, cohort: AnnData, selection: Selection, workers: Workers) -> AnnData:
    """Do the work of :func:`ingest`."""
    model = schema.read(cohort).model
    model.require_whole("ingest into")
    samples, n_atoms = like_cohort(samples, model, selection), len(model.atom_names)
    check_size(len(samples), n_atoms, len(model.all_markers))
    with workers:
        passes = Passes(samples, model.all_markers, workers)
        if model.shared:
            (rows,) = passes.summarise([model.atoms])
        else:
            size, seed = model.params.get("n_cells"), int(model.params["rng"])
            rows = summarise_each(passes, model.method, n_atoms, len(model.markers), size, seed)
        new = schema.build(model, rows, samples.metadata.reindex(list(samples)), cohort.var)
        embed_like(new, cohort, workers)
    return new
