"""What the transport tools have in common."""

from ..core.parallel import Workers
from ..data.limits import check_memory


def check_problem(n_points: int, n_atoms: int, workers: Workers) -> None:
    """Refuse transport problems whose costs, one matrix a thread, cannot be held."""
    check_memory(
        8 * n_points * n_atoms * workers.n_threads,
        f"Transport between {n_points:,} and {n_atoms:,} points on {workers.n_threads} threads",
        "use fewer points or a lower n_jobs",
    )


def check_pairs(n_samples: int, copies: int) -> None:
    """Refuse work that needs more sample by sample matrices than can be held."""
    check_memory(
        8 * copies * n_samples**2,
        f"Comparing every two of {n_samples:,} samples",
        "choose some samples, or find neighbours in obsm['X_lot_pca'] from mmq.tl.lot_embed",
    )


def custom_key(key_added: str, default: str) -> dict[str, str]:
    """Give ``key_added`` as a parameter to record, if the call must be repeated with it."""
    return {} if key_added == default else {"key_added": key_added}
