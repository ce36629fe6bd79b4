"""Plots of samples, atoms and measures."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.quiver import Quiver
from numpy.testing import assert_allclose

import mmq_sc as mmq
from mmq_sc import get, pl


def texts(items):
    return [item.get_text() for item in items]


def fills(collection):
    return [to_hex(color) for color in collection.get_facecolors()]


def test_embedding_draws_the_components_in_the_groups_colours(cohort):
    cohort.uns["condition_colors"] = ["red", "#00ff00", "blue"]
    cohort.obs.loc[cohort.obs_names[0], "condition"] = np.nan
    ax = pl.embedding(cohort, "condition", components=(3, 1), annotate=["sim005"], show=False)
    assert_allclose(ax.collections[0].get_offsets(), cohort.obsm["X_lot_pca"][:, [2, 0]], atol=1e-9)
    assert fills(ax.collections[0])[:4] == ["#d3d3d3", "#00ff00", "#0000ff", "#ff0000"]
    assert texts(ax.get_legend().get_texts()) == ["blood", "healthy marrow", "leukemic marrow", "NA"]
    assert ax.get_ylabel() == f"LOT PC1 ({get.variance_ratio(cohort).iloc[0]:.0%})"
    assert texts(ax.texts) == ["sim005"]


def test_embedding_is_coloured_by_atoms_populations_and_markers_on_any_basis(cohort):
    cohort.obsm["X_umap"] = np.arange(36.0).reshape(18, 2)
    name = cohort.var["population"].iloc[0]
    axes = pl.embedding(cohort, ["3", name, "CD34"], basis="umap", show=False)
    shares = cohort.X[:, (cohort.var["population"] == name).to_numpy()].sum(axis=1)
    for ax, values in zip(axes, (100 * cohort.X[:, 3], 100 * shares, get.means(cohort)["CD34"]), strict=True):
        assert_allclose(ax.collections[0].get_array(), values)
        assert_allclose(ax.collections[0].get_offsets(), cohort.obsm["X_umap"])
    assert (axes[0].get_title(), axes[0].get_xlabel()) == ("atom 3 (% of cells)", "UMAP1")
    with pytest.raises(ValueError, match="did you mean 'condition'"):
        pl.embedding(cohort, "conditon")


def test_whole_numbers_that_repeat_are_coloured_as_groups(cohort):
    cohort.obs = cohort.obs.assign(
        patient=np.arange(18) // 2, dose=np.arange(18) // 2 * 1.0, age=np.arange(18)
    )
    patient, *quantities = pl.embedding(cohort, ["patient", "dose", "age"], show=False)
    assert texts(patient.get_legend().get_texts()) == list("012345678")
    assert all(ax.collections[0].colorbar for ax in quantities)
    assert pl.embedding(cohort[:5], "age", show=False).collections[0].colorbar


def test_two_samples_can_be_embedded(samples):
    pair = mmq.tl.quantize(samples[:2], 5)
    mmq.tl.lot_embed(pair)
    x, y = pl.embedding(pair, show=False).collections[0].get_offsets().T
    assert_allclose([abs(x[0] - x[1]), *y], [get.distances(pair, "lot").iloc[0, 1], 0, 0], atol=1e-9)


@pytest.mark.parametrize("n_groups", [3, 14])
@pytest.mark.filterwarnings("ignore:The set_bad function:PendingDeprecationWarning")  # in scanpy 1.11
def test_groups_have_the_colours_that_scanpy_gives_them(cohort, n_groups):
    import scanpy

    cohort.obs["batch"] = [f"b{i % n_groups}" for i in range(18)]
    ours = pl.group_colors(cohort, "batch")
    scanpy.pl.embedding(cohort, "X_lot_pca", color="batch", show=False)
    theirs = zip(cohort.obs["batch"].cat.categories, map(to_hex, cohort.uns["batch_colors"]), strict=True)
    assert list(ours.items()) == list(theirs)


def test_atoms_and_populations_have_distinct_colours_unless_the_user_says_otherwise(cohort):
    assert len(set(pl.unit_colors(cohort).values())) == 24
    assert not set(pl.unit_colors(cohort, "population").values()) & set(
        pl.group_colors(cohort, "donor").values()
    )
    cohort.uns["population_colors"] = ["black"] * 6
    assert set(pl.unit_colors(cohort, "population").values()) == {"#000000"}


def test_heatmaps_put_each_value_at_its_names(cohort):
    tables = {
        pl.atoms: get.atoms(cohort),
        pl.weights: 100 * get.weights(cohort),
        pl.distances: get.distances(cohort),
    }
    for plot, table in tables.items():
        ax = plot(cohort, show=False)
        shown = table.loc[texts(ax.get_yticklabels()), texts(ax.get_xticklabels())]
        assert shown.shape == table.shape
        assert_allclose(ax.images[0].get_array(), shown)


def test_strips_follow_the_rows_and_groups_lie_together(cohort):
    ax = pl.weights(cohort, "condition", show=False)
    groups = cohort.obs.loc[texts(ax.get_yticklabels()), "condition"]
    populations = cohort.var.loc[texts(ax.get_xticklabels()), "population"]
    palettes = pl.group_colors(cohort, "condition"), pl.unit_colors(cohort, "population")
    for strip, names, colors in zip(ax.child_axes, (groups, populations), palettes, strict=False):
        assert names.cat.codes.is_monotonic_increasing
        assert list(map(to_hex, strip.images[0].get_array().data.reshape(-1, 4))) == [
            colors[n] for n in names
        ]


def test_distances_are_clustered(cohort):
    order = cohort.obs.loc[texts(pl.distances(cohort, show=False).get_yticklabels()), "condition"]
    assert np.count_nonzero(np.diff(order.cat.codes)) == 2


def test_population_bars_are_as_tall_as_the_shares(cohort):
    ax = pl.populations(cohort, "condition", show=False)
    shares = 100 * get.weights(cohort, level="population").loc[texts(ax.get_xticklabels())]
    middles = 100 - shares.cumsum(axis=1) + shares / 2
    layers = {fills(layer)[0]: layer.get_paths()[0] for layer in ax.collections[:6]}
    for name, color in pl.unit_colors(cohort, "population").items():
        inside = layers[color].contains_points(np.column_stack([range(18), middles[name]]))
        assert inside[shares[name] > 0].all()


def test_sample_draws_atoms_by_weight_over_its_own_cells(cohort, samples):
    ax = pl.sample(cohort, "sim003", samples, markers=["CD34", "CD45"], show=False)
    points, weights = get.measure(cohort, "sim003")
    order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
    circles, image = ax.collections[0], ax.images[0]
    assert_allclose(circles.get_offsets(), points[["CD34", "CD45"]].iloc[order])
    assert_allclose(circles.get_sizes() / circles.get_sizes().sum(), weights[order])
    x, y = samples["sim003"].to_df()[["CD34", "CD45"]].to_numpy(float).T
    counts = np.histogram2d(y, x, image.get_array().shape, np.reshape(image.get_extent(), (2, 2))[::-1])[0]
    assert_allclose(image.get_array().filled(0), counts / counts.max())
    key = ax.get_legend()
    share = float(key.get_texts()[-1].get_text().rstrip("%")) / 100
    assert key.legend_handles[-1].get_markersize() ** 2 == pytest.approx(share * circles.get_sizes().sum())


def test_default_markers_are_varied_and_not_redundant():
    a, b, c = np.random.default_rng(0).normal(size=(3, 500))
    cohort = mmq.tl.quantize(
        {"s": pd.DataFrame({"flat": c / 9, "twin": 2.9 * a, "b": 2 * b, "a": 3 * a})}, 30
    )
    ax = pl.sample(cohort, "s", show=False)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("a", "b")


def test_a_state_marker_is_no_axis_for_atoms(samples):
    cohort = mmq.tl.quantize(samples, 5, state_markers=["CD56"])
    with pytest.raises(ValueError, match="'CD56' is a state marker"):
        pl.sample(cohort, "sim001", markers=["CD45", "CD56"])


def test_samples_with_their_own_supports_are_drawn(samples):
    cohort = mmq.tl.quantize(samples[:3], 7, method="individual")
    assert len(pl.sample(cohort, "sim001", samples, show=False).collections[0].get_offsets()) == 7


def test_barycenters_share_their_scales(cohort):
    axes = pl.barycenter(cohort, markers=["CD34", "CD45"], show=False)
    assert [ax.get_title() for ax in axes] == [
        f"{name} (n = 6)" for name in cohort.obs["condition"].cat.categories
    ]
    assert (
        len({(ax.get_xlim(), ax.get_ylim(), round(ax.collections[0].get_sizes().sum(), 6)) for ax in axes})
        == 1
    )
    points, weights = get.barycenter(cohort, "leukemic marrow")
    assert_allclose(axes[2].collections[0].get_offsets()[0], points[["CD34", "CD45"]].iloc[weights.argmax()])
    overlaid = pl.barycenter(cohort, overlay=True, show=False)
    assert [fills(c)[0] for c in overlaid.collections] == list(pl.group_colors(cohort, "condition").values())


def test_arrows_join_matching_points(cohort):
    cases = [
        (pl.displacement(cohort, "blood", show=False), *get.displacement(cohort, "blood")),
        (
            pl.component(cohort, 2, sd=-1, show=False),
            get.component(cohort, 2, sd=0),
            get.component(cohort, 2, sd=-1),
        ),
    ]
    for ax, start, end in cases:
        markers = [ax.get_xlabel(), ax.get_ylabel()]
        (arrows,) = (c for c in ax.collections if isinstance(c, Quiver))
        drawn = np.column_stack([arrows.X, arrows.Y, arrows.X + arrows.U, arrows.Y + arrows.V])
        expected = np.hstack([start.points[markers], end.points[markers]])
        assert_allclose(np.unique(drawn.round(9), axis=0), np.unique(expected.round(9), axis=0))
    assert cases[0][0].get_title() == "healthy marrow → blood"
    assert cases[0][0].get_xlabel() == get.explain(cohort, group="blood")["marker"].iloc[0]


def test_qc_names_the_sample_that_fits_badly(cohort, samples):
    tables = {name: samples[name].to_df() for name in samples}
    tables["sim004"] = tables["sim004"][:300] + 3
    with pytest.warns(UserWarning, match="sim004"):
        mapped = mmq.tl.ingest(tables, cohort)
    cells, errors = pl.qc(mapped, show=False)
    assert_allclose(cells.collections[1].get_offsets()[2:5], [(2, 600), (3, 300), (4, 600)])
    assert_allclose(errors.collections[1].get_offsets()[:, 1], mapped.obs["mmq_error"])
    assert texts(errors.texts) == ["sim004"]


def test_markers_shows_a_shifted_batch():
    rng = np.random.default_rng(0)
    samples = mmq.Samples(
        {n: pd.DataFrame({"CD3": rng.normal(m, 0.3, 2000)}) for n, m in (("b", 4), ("a", 1))}
    )
    samples.metadata["batch"] = ["late", "early"]
    ax = pl.markers(samples, groupby="batch", show=False)
    lines = ax.collections[0]
    assert_allclose([curve[curve[:, 1].argmax(), 0] for curve in lines.get_segments()], [4, 1], atol=0.2)
    assert texts(ax.get_legend().get_texts()) == ["early", "late"]
    assert (
        list(map(to_hex, lines.get_colors())) == [h.get_mfc() for h in ax.get_legend().legend_handles][::-1]
    )


def test_scan_atoms_marks_the_suggestion(samples):
    scan = mmq.tl.scan_atoms(samples, (4, 8, 16, 32))
    left, right = pl.scan_atoms(scan, show=False)
    assert_allclose(left.lines[0].get_xydata(), scan["error"].reset_index())
    assert_allclose(right.lines[0].get_ydata(), scan["stability"])
    assert right.lines[1].get_xdata()[0] == scan["suggested"].idxmax()
