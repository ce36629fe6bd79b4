import numpy as np
import ot
import pytest

import mmq_sc as mmq
from mmq_sc.widgets import TransportExplorer


def distance(a, b):
    return np.sqrt(max(ot.emd2(a.weights, b.weights, ot.dist(a.points.to_numpy(), b.points.to_numpy())), 0))


def sound(explorer):
    return explorer._status.kind == "note" and not any(panel.problem for panel in explorer._panels.values())


@pytest.mark.parametrize("method", ["subsampled", "individual"])
def test_the_slider_follows_the_shortest_way(samples, method):
    cohort = mmq.tl.quantize(samples, 8, method=method)
    explorer = TransportExplorer(cohort, start="sim001", end="sim005", t=0.25)
    start, end = (mmq.get.measure(cohort, name) for name in ("sim001", "sim005"))
    whole = distance(start, end)
    assert distance(start, explorer.measure) == pytest.approx(0.25 * whole)
    assert distance(explorer.measure, end) == pytest.approx(0.75 * whole)
    assert sound(explorer)


def test_the_circles_are_the_measure(cohort):
    mmq.tl.populations(cohort, 4)
    explorer = TransportExplorer(cohort, markers=["CD34", "CD45"])
    picture, explorer.t = explorer._panels["morph"].image, 0.3
    measure, shapes = explorer.measure, explorer._panels["morph"].shapes
    points = measure.points.iloc[np.argsort(-measure.weights, kind="stable")]
    assert np.corrcoef([shape.x for shape in shapes], points["CD34"])[0, 1] > 0.9999
    assert np.corrcoef([shape.y for shape in shapes], points["CD45"])[0, 1] < -0.9999
    assert explorer._panels["morph"].image is picture


def test_groups_are_their_barycenters_stored_or_not(cohort):
    explorer = TransportExplorer(cohort)
    assert explorer.start == ("condition", "blood")
    assert list(cohort.uns) == ["mmq"]
    expected = mmq.get.barycenter(mmq.tl.barycenter(cohort, "condition", copy=True), "blood")
    assert distance(explorer.measure, expected) < 1e-5
    mmq.tl.barycenter(cohort, "condition", fixed=True)
    assert distance(TransportExplorer(cohort).measure, mmq.get.barycenter(cohort, "blood")) < 1e-5


def test_a_walk_along_a_component(cohort):
    explorer = TransportExplorer(cohort[:9], component=2, t=0.75)
    expected = mmq.get.component(mmq.tl.lot_embed(cohort[:9], copy=True), 2, sd=1)
    np.testing.assert_allclose(explorer.measure.points, expected.points, atol=1e-9)
    assert explorer._status.value.startswith("+1.0 SD")
    assert sound(explorer)


def test_markers_face_the_move_until_they_are_chosen():
    base = np.random.default_rng(0).normal(size=(200, 4))
    cohort = mmq.tl.quantize({"a": base, "b": base + (5, 3, 0, 0), "c": base + (0, 0, 3, 5)}, 3)  # noqa: RUF005
    explorer, markers = TransportExplorer(cohort), list(mmq.get.atoms(cohort))
    assert explorer.markers == markers[:2]
    explorer.end = "c"
    assert explorer.markers == [markers[3], markers[2]]
    explorer.markers, explorer.end = markers[1:3], "b"
    assert explorer.markers == markers[1:3]


def test_a_lost_group_gives_way_to_another(cohort):
    explorer = TransportExplorer(cohort)
    del cohort.obs["condition"]
    explorer.t = 0.5
    assert explorer.start[0] == explorer.end[0] == "donor"
    assert sound(explorer)


def test_refusals(cohort):
    explorer = TransportExplorer(cohort)
    for trait, value, message in [
        ("start", "nobody", "no sample 'nobody'"),
        ("end", ("condition", "blod"), "did you mean 'blood'"),
        ("component", 0, "component"),
        ("t", 1.5, "from 0 to 1"),
    ]:
        with pytest.raises(ValueError, match=message):
            setattr(explorer, trait, value)
