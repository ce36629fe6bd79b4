"""Put markers on another scale."""

from collections.abc import Sequence
from typing import Any

from ..data.limits import check_markers
from ..data.samples import Samples, as_samples
from ..data.transforms import Arcsinh, Logicle, Scale
from ._markers import PerMarker, chosen, per_marker


def arcsinh(
    samples: Any,
    cofactor: PerMarker,
    *,
    markers: Sequence[str] | None = None,
    sample_key: str | None = None,
    layer: str | None = None,
    use_rep: str | None = None,
) -> Samples:
    """Transform intensities by ``asinh(x / cofactor)``.

    Parameters
    ----------
    samples
        Samples in any form. They are not changed. Markers that are already transformed are refused.
    cofactor
        One number, or a dict or Series from marker to number. Usual values are 5 for mass cytometry,
        150 for flow, and thousands for spectral flow.
    markers
        The markers to transform. By default, the ``type`` and ``state`` markers, and any other that
        `cofactor` names.
    sample_key, layer, use_rep
        As for :class:`mmq_sc.Samples`.

    Returns
    -------
    The samples with one more step in their recipe. No cell is read.
    """
    samples = as_samples(samples, sample_key, layer, use_rep)
    markers = chosen(samples, markers, cofactor)
    cofactors = dict(zip(markers, per_marker(samples, markers, "cofactor", cofactor), strict=True))
    for marker, value in cofactors.items():
        if not 1e-30 < value < 1e30:
            raise ValueError(
                f"The cofactor must be a positive number such as 5 or 150; {marker!r} has {value:g}"
            )
    return samples.with_step(Arcsinh(cofactors))


def logicle(
    samples: Any,
    *,
    t: PerMarker = 262_144,
    w: PerMarker = 0.5,
    m: PerMarker = 4.5,
    a: PerMarker = 0,
    markers: Sequence[str] | None = None,
    sample_key: str | None = None,
    layer: str | None = None,
    use_rep: str | None = None,
) -> Samples:
    """Transform intensities to the logicle scale of GatingML 2.0, on which `t` becomes 1.

    Each of `t`, `w`, `m` and `a` is one number, or a dict or Series from marker to number.

    Parameters
    ----------
    samples
        Samples in any form. They are not changed. Markers that are already transformed are refused.
    t
        The top of the linear scale. Larger values are not clipped.
    w
        The decades in the nearly linear part around 0.
    m
        The decades in the whole scale.
    a
        Further negative decades.
    markers
        The markers to transform. By default, the ``type`` and ``state`` markers, and any other that
        a parameter names.
    sample_key, layer, use_rep
        As for :class:`mmq_sc.Samples`.

    Returns
    -------
    The samples with one more step in their recipe. No cell is read.
    """
    samples = as_samples(samples, sample_key, layer, use_rep)
    options = {"t": t, "w": w, "m": m, "a": a}
    markers = chosen(samples, markers, *options.values())
    columns = [per_marker(samples, markers, option, value) for option, value in options.items()]
    parameters = {marker: own for marker, *own in zip(markers, *columns, strict=True)}
    for marker, (t, w, m, a) in parameters.items():
        if not (1e-6 <= t <= 1e12 and 1 <= m <= 12 and 0 <= w <= m / 2 and -w <= a <= m - 2 * w):
            raise ValueError(
                "logicle needs t from 1e-6 to 1e12, 1 <= m <= 12, 0 <= w <= m / 2 and -w <= a <= m - 2 w; "
                f"marker {marker!r} has t={t:g}, w={w:g}, m={m:g}, a={a:g}"
            )
    return samples.with_step(Logicle(parameters))


def scale(
    samples: Any,
    *,
    per_sample: bool = False,
    markers: Sequence[str] | None = None,
    sample_key: str | None = None,
    layer: str | None = None,
    use_rep: str | None = None,
) -> Samples:
    """Give each marker zero mean and unit variance over the cohort, in which every sample weighs the same.

    The cells are read once, now. The means and standard deviations go into the recipe, and
    :func:`mmq_sc.tl.ingest` applies the same ones to new samples. A constant marker becomes 0.

    Parameters
    ----------
    samples
        Samples in any form. They are not changed. Markers that are already scaled are refused.
    per_sample
        Scale each sample by its own cells. This also removes real shifts between samples.
    markers
        The markers to scale. By default, the ``type`` and ``state`` markers.
    sample_key, layer, use_rep
        As for :class:`mmq_sc.Samples`.

    Returns
    -------
    The samples with one more step in their recipe.
    """
    samples = as_samples(samples, sample_key, layer, use_rep)
    markers = chosen(samples, markers)
    check_markers(len(markers))
    return samples.with_step(Scale(markers, bool(per_sample)))
