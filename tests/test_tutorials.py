"""The tutorials and the README's example run as they are written."""

import re
import runpy
import shutil
from pathlib import Path

import anndata as ad
import matplotlib.pyplot as plt
import pytest

import mmq_sc as mmq

ROOT = Path(__file__).parents[1]
refresh = runpy.run_path(str(ROOT / "tutorials" / "refresh.py"))
OFFLINE = ("1_quick_start", "5_rare_populations")


@pytest.mark.parametrize("path", refresh["NOTEBOOKS"], ids=lambda path: path.stem)
def test_tutorial(path, request, monkeypatch):
    if path.stem not in OFFLINE:
        monkeypatch.setenv("MMQ_SC_DATA", str(request.getfixturevalue("data_dir").resolve()))
    notebook = refresh["execute"](path)
    pictures = [
        out
        for cell in notebook.cells
        for out in cell.get("outputs", ())
        if "image/png" in out.get("data", ())
    ]
    assert 0 < len(pictures) == path.read_text(encoding="utf-8").count('"image/png"')


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
def test_the_readme_example_on_bcr_xl(data_dir, tmp_path, monkeypatch):
    shutil.copytree(data_dir / "bcr_xl", tmp_path / "fcs", copy_function=shutil.copyfile)
    (tmp_path / "fcs").chmod(0o755)
    for sheet in ("samples.csv", "panel.csv"):
        shutil.copyfile(data_dir / "bcr_xl" / sheet, tmp_path / sheet)
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.S)[1], {})
    plt.close("all")
    cohort = ad.read_h5ad("cohort.h5ad")
    assert cohort.obs["mmq_n_cells"].sum() == 172_791
    assert mmq.get.barycenters(cohort).index.tolist() == ["BCRXL", "Ref"]
    assert (mmq.get.abundance(cohort)["padj"] < 0.05).any()
