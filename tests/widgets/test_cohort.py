from io import BytesIO

import anndata as ad
import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from PIL import Image

import mmq_sc as mmq
from mmq_sc.data import schema
from mmq_sc.widgets import CohortExplorer
from mmq_sc.widgets._cells import CellReader
from mmq_sc.widgets._compare import sides
from mmq_sc.widgets._heatmap import _row_names


def problems(explorer):
    found = [panel.problem for panel in explorer._panels.values() if panel.problem]
    return found + [explorer._status.value] * (explorer._status.kind == "error")


def pixels(explorer, name):
    return np.asarray(Image.open(BytesIO(explorer._panels[name].image)).convert("RGBA")).astype(int)


def pink(picture):
    return (np.abs(picture[..., :3] - (0xE6, 0x19, 0x9B)).max(axis=2) < 12).sum()


def test_it_leaves_the_cohort_and_matplotlib_alone(cohort, samples):
    figures = pyplot.get_fignums()
    with mpl.rc_context({"font.size": 30, "text.usetex": True}):
        before = dict(mpl.rcParams)
        explorer = CohortExplorer(cohort, samples, selected_samples="sim002", selected_atoms="3")
        assert dict(mpl.rcParams) == before
    assert not problems(explorer)
    assert pyplot.get_fignums() == figures
    assert list(cohort.uns) == ["mmq"]
    assert "X_lot" not in cohort.obsm


@pytest.mark.parametrize("dark", [False, True])
def test_each_target_lies_on_its_samples_dot(cohort, dark):
    explorer, colors = CohortExplorer(cohort, selected_atoms="0"), mmq.pl.group_colors(cohort, "condition")
    explorer._panels["embedding"].dark = dark
    picture, targets = pixels(explorer, "embedding"), explorer._panels["embedding"].targets
    assert [target.names[0] for target in targets] == list(cohort.obs_names)
    for target in targets:
        found = mpl.colors.to_hex(picture[round(2 * target.y), round(2 * target.x), :3] / 255)
        assert found == colors[cohort.obs.loc[target.names[0], "condition"]]
    title = picture[:40][picture[:40, :, 3] == 255]
    assert (title[:, :3].mean() > 128) == dark


def test_abundance_is_the_sum_of_the_selected_atoms(cohort):
    cohort.obs["arm"] = pd.Categorical(["a", "b", None] * 4)
    explorer = CohortExplorer(cohort, selected_atoms=["1", "4"], groupby="arm")
    targets = explorer._panels["abundance"].targets
    shares = mmq.get.weights(cohort)[["1", "4"]].sum(axis=1)[cohort.obs["arm"].notna()]
    assert [target.names[0] for target in targets] == list(shares.index)
    assert np.corrcoef([target.y for target in targets], shares)[0, 1] < -0.9999


def test_the_sides_are_the_samples_own_cells_and_means(cohort, samples):
    markers, reader = ["CD34", "CD45"], CellReader(samples, cohort, None)
    own, rest = sides(schema.read(cohort), ["sim003"], markers, reader)
    cells = samples["sim003"].to_df()
    labels = ((cells.to_numpy()[:, None] - mmq.get.atoms(cohort).to_numpy()) ** 2).sum(axis=2).argmin(axis=1)
    np.testing.assert_array_equal(own.cells.points, cells[markers])
    np.testing.assert_array_equal(own.cells.atoms, labels)
    means = cells[markers].groupby(labels).mean().reindex(range(12))
    np.testing.assert_allclose(own.points, means, atol=1e-5)
    np.testing.assert_allclose(rest.weights, mmq.get.weights(cohort).drop("sim003").mean())
    assert len(rest.cells.points) == samples.n_cells.drop("sim003").sum()


def test_a_selected_atom_lights_up_its_cells_and_gives_them(cohort, samples):
    explorer = CohortExplorer(cohort, samples, selected_samples=["sim002", "sim005"])
    assert pink(pixels(explorer, "cells")) == 0
    atom = mmq.get.weights(cohort).loc["sim002"].idxmax()
    explorer.selected_atoms = atom
    assert pink(pixels(explorer, "cells")) > 500
    cells = explorer.selected_cells()
    assert len(cells) == mmq.get.counts(cohort).loc[["sim002", "sim005"], atom].sum()
    own = cells.loc["sim002"]
    np.testing.assert_array_equal(own[samples.markers], samples["sim002"].X[own.index])


def test_rows_of_gated_cells_are_those_of_the_source(samples):
    tables = {name: samples[name].to_df() for name in list(samples)[:3]}
    tables["sim001"].iloc[::2, 0] = np.nan
    cohort = mmq.tl.quantize(mmq.pp.drop_nonfinite(tables), 4)
    cells = CohortExplorer(cohort, tables, selected_samples="sim001").selected_cells().loc["sim001"]
    assert list(cells.index) == list(range(1, len(tables["sim001"]), 2))


def test_only_a_few_samples_are_read_and_each_once(monkeypatch):
    samples = mmq.datasets.simulate(60, (50, 60))
    cohort, read, cells = mmq.tl.quantize(samples, 4), [], mmq.get.cells
    monkeypatch.setattr(mmq.get, "cells", lambda s, name, **how: read.append(name) or cells(s, name, **how))
    explorer = CohortExplorer(cohort, samples)
    explorer.selected_atoms = "1"
    assert len(read) == len(set(read)) == 16


@pytest.mark.parametrize("form", ["frames", "one AnnData", "some"])
def test_samples_come_in_any_form(cohort, samples, form):
    parts = {name: samples[name] for name in samples}
    given, options = {
        "frames": ({name: part.to_df() for name, part in parts.items()}, {}),
        "one AnnData": (ad.concat(parts, label="tube", index_unique="-"), {"sample_key": "tube"}),
        "some": (samples[["sim001"]], {}),
    }[form]
    explorer = CohortExplorer(cohort, given, selected_samples="sim001", **options)
    assert not problems(explorer)
    assert len(explorer.selected_cells()) == samples.n_cells["sim001"]


def test_other_samples_and_options_are_refused(cohort, samples):
    with pytest.raises(ValueError, match="none of the cohort's"):
        CohortExplorer(cohort, {"other": samples["sim001"]})
    with pytest.raises(TypeError, match="no option 'colour'"):
        CohortExplorer(cohort, colour="donor")


def test_a_view_is_shown_and_stays_one(cohort, samples):
    mmq.tl.lot_embed(cohort)
    view = cohort[cohort.obs["condition"] != "blood"]
    explorer = CohortExplorer(view, samples, selected_samples=view.obs_names[:2], selected_atoms="2")
    assert not problems(explorer)
    assert len(explorer._panels["embedding"].targets) == 8
    assert view.is_view


def test_it_follows_changes_to_the_cohort(cohort):
    mmq.tl.populations(cohort, mapping={"T": ["1", "5"]})
    explorer = CohortExplorer(cohort, color="T")
    mmq.tl.populations(cohort, mapping={"T": "B", "7": "B"})
    cohort.obsm["X_umap"] = np.random.default_rng(0).normal(size=(12, 2))
    explorer.selected_atoms = "B"
    assert (explorer.selected_atoms, explorer.color) == (["1", "5", "7"], "condition")
    assert any(target.tip.startswith("B\n3 atoms") for target in explorer._panels["heatmap"].targets)
    explorer.basis = "umap"
    across = [target.x for target in explorer._panels["embedding"].targets]
    assert np.corrcoef(across, cohort.obsm["X_umap"][:, 0])[0, 1] > 0.9999
    assert not problems(explorer)


@pytest.mark.parametrize("method", ["individual", "random"])
def test_without_shared_atoms_it_says_what_is_missing(samples, method):
    explorer = CohortExplorer(mmq.tl.quantize(samples, 5, method=method), samples, selected_samples="sim001")
    assert list(explorer._panels) == ["embedding", "cells"]
    assert not problems(explorer)
    assert f"method={method!r}" in explorer._status.value
    with pytest.raises(ValueError, match="atoms that all samples share"):
        explorer.selected_atoms = "0"


def test_a_subset_of_atoms_claims_no_cells(cohort, samples):
    subset = mmq.pp.subset_atoms(cohort, list(cohort.var_names[:9]))
    explorer = CohortExplorer(subset, samples, selected_atoms=subset.var_names[0])
    assert not problems(explorer)
    assert pink(pixels(explorer, "cells")) == 0
    assert "only some of its atoms" in explorer._status.value


def test_odd_metadata(cohort):
    cohort.obs["lists"], cohort.obs["empty"] = [[1], [2]] * 6, None
    explorer = CohortExplorer(cohort, selected_atoms="0")
    assert not problems(explorer)
    explorer.groupby = "empty"
    assert problems(explorer) == ["'empty' has 0 values; group by a column with 1 to 40"]


def test_the_smallest_cohort():
    cells = {name: np.random.default_rng(seed).normal(size=(30, 1)) for seed, name in enumerate("ab")}
    explorer = CohortExplorer(mmq.tl.quantize(cells, 1), cells, selected_samples="a", selected_atoms="0")
    assert not problems(explorer)


def test_names_are_never_mathtext(samples, tmp_path):
    odd = r"$\nope{ _x$ and so on, at some length$"
    cells = {f"{odd}{n}": samples[n].to_df().rename(columns={"CD45": odd}) for n in list(samples)[:4]}
    cohort = mmq.tl.quantize(cells, 4)
    cohort.obs["$a^^$"] = [odd, "$^^$"] * 2
    mmq.tl.populations(cohort, mapping={odd: ["0"], "$^^$": ["1"]})
    explorer = CohortExplorer(
        cohort, cells, selected_samples=cohort.obs_names[0], selected_atoms="$^^$", markers=[odd, "CD34"]
    )
    explorer.save(tmp_path / "odd.png")
    assert not problems(explorer)


def test_a_lost_file_shows_in_its_panel_alone(cohort, samples, tmp_path):
    for name in samples:
        samples[name].to_df().to_csv(tmp_path / f"{name}.csv", index=False)
    explorer = CohortExplorer(cohort, mmq.io.read_samples(tmp_path))
    (tmp_path / "sim004.csv").unlink()
    explorer.selected_samples = "sim004"
    assert problems(explorer) == [explorer._panels["cells"].problem]
    assert "sim004" in problems(explorer)[0]


def test_saving_never_replaces_a_file_unasked(cohort, tmp_path):
    explorer, path = CohortExplorer(cohort, selected_atoms="2"), tmp_path / "figure.png"
    path.write_text("mine")
    with pytest.raises(FileExistsError, match="choose another name"):
        explorer.save(path)
    with pytest.raises(ValueError, match="'.pdf'"):
        explorer.save(tmp_path / "figure.h5ad")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
    explorer.save(path, overwrite=True)
    assert pink(np.asarray(Image.open(path)).astype(int)) > 500
    explorer.save(tmp_path / "figure.pdf")
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")


def test_long_marker_names_lose_the_prefix_that_they_share():
    assert _row_names(["glom_sizes", "glom_tuft_sizes"]) == ["sizes", "tuft_sizes"]
    assert _row_names(["pc_1", "pc_2"]) == ["pc_1", "pc_2"]
