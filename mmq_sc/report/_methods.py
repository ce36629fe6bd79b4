"""The methods paragraph, from the parameters that the results were stored with."""

import platform
from importlib.metadata import version

from .. import get
from .._version import __version__
from ..data import recipe, schema
from ..data.embedding import tool_of
from ._analysis import LEVELS, Analysis, step_of

_LIBRARIES = ("anndata", "matplotlib", "numba", "numpy", "pandas", "scikit-learn", "scipy")
_OWN_SUPPORTS = {
    "individual": "its own k-means centres",
    "random": "random cells, weighted by the cells nearest to them",
    "empirical": "random cells of equal weight",
}
_SUPPORTS = {"local": "each atom moved towards the sample's own mean in it", "shared": "the shared atoms"}
_MODELS = {
    schema.ABUNDANCE: "Abundance was tested with a weighted, moderated linear model of log counts at a "
    "common depth, discounting changes that other populations forced",
    schema.STATE: "Each sample's marker means were tested with a weighted, moderated linear model",
}


def methods(found: Analysis) -> str:
    """Describe what was done, for a paper."""
    model = schema.read(found.cohort).model
    steps = recipe.load(model.recipe)
    sentences = [
        f"Preprocessing: {recipe.describe(steps)}" if steps else "The values were used as given",
        _quantization(found, model),
        *_transport(found, model),
        *_tests(found),
        f"The analysis used mmq_sc {__version__} on Python {platform.python_version()}, with "
        + ", ".join(f"{name} {version(name)}" for name in _LIBRARIES),
    ]
    return " ".join(f"{sentence}." for sentence in sentences)


def _quantization(found: Analysis, model: schema.Model) -> str:
    params, n_atoms = model.params, found.cohort.n_vars
    where = "".join(f" of {params[name]}" for name in ("layer", "use_rep") if name in params)
    markers = f"{len(model.markers):,} markers{where} ({', '.join(model.markers)})"
    if not model.shared:
        return f"Each sample was described on {markers} by up to {n_atoms:,} {_OWN_SUPPORTS[model.method]}"
    if params.get("given"):
        fit = "that were given"
    else:
        cells = "all cells" if model.method == "pooled" else f"a draw of {params['n_cells']:,} cells"
        fit = f"fitted to {cells} with all samples weighing the same (seed {params['rng']})"
    rare = f"; {params['n_rare']} of them were fitted to rare cells" if params.get("n_rare") else ""
    subset = "; they are a subset of the atoms, and other cells were left out" if params.get("subset") else ""
    state = (
        f"; {', '.join(model.state_markers)} were only averaged in each atom" if model.state_markers else ""
    )
    return (
        "Samples were summarised by mean measure quantization (Gachon, Cazelles and Bigot, arXiv:2502.04907) "
        f"on {markers}: every cell was assigned to the nearest of {n_atoms:,} atoms "
        f"{fit}{rare}{subset}{state}"
    )


def _transport(found: Analysis, model: schema.Model) -> list[str]:
    def on(step: str) -> str:
        return f", using {_SUPPORTS[found.params(step)['support']]}" if model.shared else ""

    sentences = []
    if schema.LOT in found.keys:
        reference = found.params(schema.LOT)["reference"]
        sentences.append(
            f"Samples were embedded by linear optimal transport (reference: {reference}){on(schema.LOT)}"
        )
    if schema.WASSERSTEIN in found.keys:
        sentences.append(f"Exact 2-Wasserstein distances were computed{on(schema.WASSERSTEIN)}")
    if schema.BARYCENTER in found.keys:
        kind = "fixed" if found.params(schema.BARYCENTER)["fixed"] else "free"
        sentences.append(f"Wasserstein barycenters had {kind} support")
    if found.clustered:
        sentences.append("Atoms were merged into populations by Ward clustering, and named by their markers")
    return sentences


def _tests(found: Analysis) -> list[str]:
    question, sentences = found.question, []
    paired = "" if question.paired_by is None else f" within {question.paired_by}"
    if schema.PERMANOVA in found.keys:
        params = found.params(schema.PERMANOVA)
        kind = "LOT" if tool_of(found.cohort, params["distance"]) else "Wasserstein"
        thinned = get.permanova(found.cohort, key=found.keys[schema.PERMANOVA])["thinned"].item()
        sentences.append(
            f"The groups of {question.groupby} were compared by PERMANOVA on {kind} distances, with "
            f"{params['n_permutations']:,} permutations{paired} (seed {params['rng']})"
            + (
                ", after thinning the larger samples so that the groups had like cell counts"
                if thinned
                else ""
            )
        )
    params = {}
    for test, model in _MODELS.items():
        if levels := [level for level in LEVELS if step_of(test, level) in found.keys]:
            params = found.params(step_of(test, levels[0]))
            least = ""
            if test == schema.STATE:
                counts = dict.fromkeys(
                    str(found.params(step_of(test, level))["min_cells"]) for level in levels
                )
                least = f", in samples with at least {' and '.join(counts)} cells there"
            sentences.append(f"{model}, by {' and by '.join(levels)}{least}")
    if params:
        against = f"against {params['reference']}" if "reference" in params else "as a slope"
        adjusted = f", adjusted for {', '.join(question.covariates)}" if question.covariates else ""
        sentences.append(
            f"The sample was the unit, and {question.groupby} was tested {against}{paired}{adjusted}; "
            "p-values were adjusted by the Benjamini-Hochberg method within each level and comparison"
        )
    return sentences
