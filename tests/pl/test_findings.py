"""Plots of tests and comparisons."""

import numpy as np
import pytest
from matplotlib.colors import to_hex
from numpy.testing import assert_allclose

import mmq_sc as mmq
from mmq_sc import get, pl
from mmq_sc.pl._colors import DOWN, UP


def texts(items):
    return [item.get_text().replace("\n", " ") for item in items]


def test_volcano_colours_discoveries_by_direction(cohort):
    ax = pl.volcano(cohort, group="leukemic marrow", show=False)
    table = get.abundance(cohort).query("group == 'leukemic marrow'").sort_values("pvalue", kind="stable")
    assert_allclose(
        ax.collections[0].get_offsets(), np.column_stack([table["effect"], -np.log10(table["padj"])])
    )
    colors = np.array([to_hex(color) for color in ax.collections[0].get_facecolors()])
    assert (colors == UP).tolist() == ((table["padj"] < 0.05) & (table["effect"] > 0)).tolist()
    assert (colors == DOWN).tolist() == ((table["padj"] < 0.05) & (table["effect"] < 0)).tolist()
    assert texts(ax.texts)[0] == table["population"].iloc[0]
    assert ax.get_title() == "leukemic marrow vs healthy marrow"
    with pytest.raises(ValueError, match="no compared group 'healthy marrow'"):
        pl.volcano(cohort, group="healthy marrow")


def test_volcano_finds_a_state_test_under_any_key_and_names_populations(cohort):
    mmq.tl.differential_state(cohort, "condition", key_added="mine")
    ax = pl.volcano(cohort, "mine", group="healthy marrow", alpha=0.999, show=False)
    best = get.state(cohort, key="mine").query("group == 'healthy marrow'").nsmallest(1, "pvalue").iloc[0]
    assert ax.get_xlabel() == "difference in mean"
    assert texts(ax.texts)[0] == f"{best['marker']} in atom {best['atom']} ({best['population']})"


def test_abundance_joins_each_donor_and_writes_the_tests(cohort):
    table = get.abundance(cohort)
    name = table.loc[table["pvalue"].idxmin(), "population"]
    ax = pl.abundance(cohort, n_top=1, show=False)
    order = ["healthy marrow", "blood", "leukemic marrow"]
    assert (ax.get_title().replace("\n", " "), texts(ax.get_xticklabels())) == (name, order)
    shares = cohort.obs.assign(share=100 * get.weights(cohort, level="population")[name])
    lines, points = ax.collections
    expected = shares.pivot(index="donor", columns="condition", values="share")[order]
    assert_allclose([line[:, 1] for line in lines.get_segments()], expected)
    assert points.get_offsets()[:, 0].round().tolist() == [order.index(c) for c in cohort.obs["condition"]]
    for text in ax.texts:
        test = table[(table["population"] == name) & (table["group"] == order[text.get_position()[0]])]
        assert float(text.get_text().split()[-1]) == pytest.approx(test["padj"].item(), rel=0.35, abs=0)
    assert len(ax.texts) == 2


@pytest.mark.parametrize("other", [{"groupby": "batch"}, {"paired_by": "batch"}, {"units": "3"}])
def test_p_values_of_another_comparison_are_not_written(cohort, other):
    cohort.obs["batch"] = ["a", "b"] * 9
    ax = pl.abundance(cohort, n_top=1, show=False, **other)
    assert len(ax.collections[-1].get_offsets()) == 18
    assert not ax.texts


def test_a_quantity_gives_a_scatter_plot(cohort):
    cohort.obs["age"] = np.linspace(20, 70.5, 18)
    mmq.tl.differential_abundance(cohort, "age")
    ax = pl.abundance(cohort, 3, show=False)
    assert_allclose(
        ax.collections[0].get_offsets(), np.column_stack([cohort.obs["age"], 100 * cohort.X[:, 3]])
    )
    assert pl.volcano(cohort, show=False).get_xlabel() == "log2 fold change per unit of age"
    assert pl.differential_heatmap(cohort, n_top=5, show=False).images[0].get_array().shape == (5, 18)


def test_state_leaves_out_samples_with_too_few_cells(cohort):
    mmq.tl.differential_state(cohort, "condition", min_cells=20)
    counts = get.counts(cohort)
    atom = (counts.gt(0) & counts.lt(20)).sum().where(counts.max() >= 20).idxmax()
    ax = pl.state(cohort, atom, "CD45", show=False)
    assert_allclose(
        ax.collections[0].get_offsets()[:, 1], get.means(cohort, "CD45")[atom][counts[atom] >= 20]
    )
    assert {ax.get_ylabel() for ax in pl.state(cohort, markers="CD7", n_top=2, show=False)} == {"CD7 (mean)"}


def test_state_heatmap_has_a_dot_for_each_discovery(cohort):
    ax = pl.differential_heatmap(cohort, "state", group="blood", alpha=0.5, show=False)
    table = get.state(cohort).query("group == 'blood'").set_index(["population", "marker"])
    rows, columns = texts(ax.get_yticklabels()), texts(ax.get_xticklabels())
    effects = [[table.loc[(row, column), "effect"] for column in columns] for row in rows]
    assert_allclose(ax.images[0].get_array().filled(np.nan), effects)
    dots = {(rows[int(y)], columns[int(x)]) for x, y in ax.collections[0].get_offsets()}
    assert dots == set(table.index[table["padj"] < 0.5]) != set()


def test_abundance_heatmap_lines_effects_up_with_shares(cohort):
    ax = pl.differential_heatmap(cohort, show=False)
    rows, samples = texts(ax.get_yticklabels()), texts(ax.get_xticklabels())
    effects = get.abundance(cohort).pivot(index="population", columns="group", values="effect")
    assert_allclose(ax.child_axes[1].images[0].get_array(), effects.loc[rows])
    shares = get.weights(cohort, level="population").loc[samples, rows]
    assert ax.images[0].get_array().argmax(axis=1).tolist() == shares.to_numpy().argmax(axis=0).tolist()


def test_explain_draws_shares_and_directions(cohort):
    ax = pl.explain(cohort, group="leukemic marrow", n_top=7, show=False)
    table = get.explain(cohort, group="leukemic marrow").head(7)
    assert texts(ax.get_yticklabels()) == table["marker"].tolist()
    assert_allclose([bar.get_width() for bar in ax.patches], 100 * table["share"])
    assert [to_hex(bar.get_facecolor()) == UP for bar in ax.patches] == (table["shift"] > 0).tolist()


def test_permanova_draws_every_permutation_and_the_statistic(cohort):
    ax, test = pl.permanova(cohort, show=False), get.permanova(cohort).iloc[0]
    assert sum(bar.get_height() for bar in ax.patches) == 199
    assert ax.lines[0].get_xdata()[0] == test["statistic"]
    assert ax.get_title() == f"condition: R² = {test['r2']:.2f}, p = {test['pvalue']:.2g}"


def test_classification_draws_splits_and_confusion(cohort):
    mmq.tl.classify(cohort, "condition", use_rep="means", n_splits=4, key_added="means")
    left, right = pl.classification(cohort, key=["classify", "means"], show=False)
    scores = [get.classification(cohort, key=key)["balanced_accuracy"] for key in ("classify", "means")]
    assert_allclose(left.collections[0].get_offsets()[:, 1], np.concatenate(scores))
    counts = get.confusion(cohort).to_numpy()
    assert {t.get_position()[::-1]: int(t.get_text()) for t in right.texts} == {
        place: count for place, count in np.ndenumerate(counts) if count
    }


def test_dispersion_draws_values_and_bounds(cohort):
    ax, table = pl.dispersion(cohort, show=False), get.dispersion(cohort)
    intervals, values = ax.collections
    assert_allclose([line[:, 0] for line in intervals.get_segments()], table[["lower", "upper"]])
    assert_allclose(values.get_offsets()[:, 0], table["value"])
    assert texts(ax.get_yticklabels())[:2] == ["all samples", "within blood"]


def test_dispersion_of_many_groups_is_a_symmetric_matrix(cohort):
    cohort.obs["pair"] = [f"g{i // 2}" for i in range(18)]
    mmq.tl.dispersion(cohort, "pair", bounds=False)
    matrix, table = pl.dispersion(cohort, show=False).images[0].get_array(), get.dispersion(cohort)
    assert_allclose(matrix.diagonal(), table.query("statistic == 'WCSS'")["value"])
    assert matrix[3, 1] == matrix[1, 3] == table.query("group == 'g1' and other == 'g3'")["value"].item()


def test_a_warning_about_cell_counts_is_part_of_the_picture(samples):
    cohort = mmq.tl.quantize(
        {n: samples[n].to_df()[: 40 if i % 2 else 600] for i, n in enumerate(samples)}, 8
    )
    cohort.obs["site"] = ["a", "b"] * 9
    with pytest.warns(UserWarning, match="confounded with cell count"):
        mmq.tl.dispersion(cohort, "site")
    ax = pl.dispersion(cohort, show=False)
    ax.figure.canvas.draw()
    assert texts(ax.texts) == [get.dispersion(cohort).attrs["notice"]]
    box = ax.texts[0].get_window_extent()
    assert 0 < box.y0 < box.y1 < ax.xaxis.label.get_window_extent().y0


def test_the_split_by_marker_says_when_samples_were_thinned(cohort):
    cohort.obs["mmq_n_cells"] *= np.where(cohort.obs["condition"] == "blood", 10, 1)
    with pytest.warns(UserWarning, match="thinned"):
        mmq.tl.explain(cohort, "condition")
    assert texts(pl.explain(cohort, show=False)[-1].texts) == [get.explain(cohort).attrs["notice"]]
