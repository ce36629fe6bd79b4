import json
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import anndata
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from fcs_files import write_fcs_file
from numpy.testing import assert_allclose, assert_array_equal

import mmq_sc as mmq
from mmq_sc import cli
from mmq_sc.report import _sections

MARKERS = ["CD3", "CD4", "CD19"]
RUN = "run fcs --metadata sheet.csv --n-atoms 6 --out out"


def command(line):
    return CliRunner().invoke(cli.main, line.split(), catch_exceptions=False)


def cells(seed):
    return 150 * np.sinh(np.random.default_rng(seed).gamma(2, 0.6, (300, 3)))


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Six FCS files and a sheet in the working directory. Pictures, which are slow, are left to the demo."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(_sections.Section, "draw", lambda *args, **options: None)
    Path("fcs").mkdir()
    spillover = {"$SPILLOVER": "3,CD3,CD4,CD19,1,0.1,0,0,1,0,0,0,1"}
    for i in range(6):
        write_fcs_file(Path(f"fcs/s{i}.fcs"), cells(i), MARKERS, keywords=spillover)
    sheet = {"file": [f"s{i}.fcs" for i in range(6)], "arm": ["=A1", "b"] * 3, "day": [0, 7] * 3}
    pd.DataFrame(sheet | {"patient": list("xxyyzz")}).to_csv("sheet.csv", index=False)


def test_help_imports_nothing_heavy():
    script = (
        "import sys, mmq_sc.cli; mmq_sc.cli.main(['run', '-h'], standalone_mode=False)\nprint(*sys.modules)"
    )
    words = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "--cofactor" in words
    assert not {"numpy", "pandas", "matplotlib", "jinja2"} & set(words)


def test_demo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result, out = command("demo"), Path("mmq-demo")
    assert result.exit_code == 0
    assert not re.search("Note:|Warning:", result.stderr)
    assert "These data are simulated" in (out / "report.html").read_text("utf-8")
    written = {path.relative_to(out).as_posix() for path in out.rglob("*.*")}
    assert written == {"mmq-sc.json", *json.loads((out / "mmq-sc.json").read_text())["files"]}
    assert {"figures/embedding.png", "figures/barycenters.png", "tables/weights.csv"} < written
    cohort = anndata.read_h5ad(out / "cohort.h5ad")
    best = mmq.get.abundance(cohort).query("group == 'leukemic marrow'").nlargest(1, "effect").iloc[0]
    assert best["padj"] < 0.01
    assert mmq.get.atoms(cohort, level="population").loc[best["population"], "CD117"] > 2  # the blasts


def test_ctrl_c_while_drawing_stops_the_run_and_leaves_nothing(tmp_path):
    script = "import mmq_sc.cli; mmq_sc.cli.main()"
    with subprocess.Popen(
        [sys.executable, "-c", script, "demo"], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as child:
        assert any("Drawing the figures" in line for line in child.stderr)
        child.send_signal(signal.SIGINT)
        assert "Traceback" not in child.stderr.read()
    assert child.returncode != 0
    assert list(tmp_path.iterdir()) == []


def test_run_gives_what_the_library_gives(study):
    options = "--cofactor 150 --cofactor CD4=300 --markers CD4,CD3 --seed 4 --jobs 1 --n-populations 2"
    assert command(f"{RUN} {options} --groupby day --reference 7 --paired-by patient").exit_code == 0
    samples = mmq.pp.arcsinh(
        mmq.io.read_samples("fcs", metadata="sheet.csv"), {"CD3": 150, "CD4": 300}, markers=MARKERS[:2]
    )
    expected = mmq.tl.quantize(samples, 6, markers=["CD4", "CD3"], rng=4)
    mmq.tl.populations(expected, 2)
    mmq.tl.differential_abundance(expected, "day", reference=7, paired_by="patient", level="population")
    saved = anndata.read_h5ad("out/cohort.h5ad")
    assert_array_equal(mmq.get.atoms(saved), mmq.get.atoms(expected))
    assert_allclose(pd.read_csv("out/tables/weights.csv", index_col="sample"), expected.X)
    table = pd.read_csv("out/tables/abundance_by_population.csv").sort_values("effect")
    assert_allclose(
        table[["effect", "padj"]], mmq.get.abundance(expected).sort_values("effect")[["effect", "padj"]]
    )
    assert pd.read_csv("out/tables/samples.csv")["arm"][0] == "'=A1"


def test_results_are_replaced_only_on_request(study):
    command(f"{RUN} --cofactor 150 --groupby arm")
    assert "compensat" in anndata.read_h5ad("out/cohort.h5ad").uns["mmq"]["recipe"]
    again = f"{RUN} --cofactor 150 --no-compensate"
    assert "pass --overwrite" in command(again).stderr
    assert command(f"{again} --overwrite").exit_code == 0
    assert "compensat" not in anndata.read_h5ad("out/cohort.h5ad").uns["mmq"]["recipe"]
    assert not Path("out/tables/permanova.csv").exists()


def test_one_h5ad_with_a_representation(study):
    obs = pd.DataFrame({"id": np.repeat(list("abcd"), 75), "arm": np.repeat(list("uv"), 150)}).rename(
        index=str
    )
    anndata.AnnData(np.zeros((300, 1)), obs, obsm={"X_pca": np.log(cells(0))}).write_h5ad("cells.h5ad")
    assert command("run cells.h5ad --sample-key id --use-rep X_pca --groupby arm --n-atoms 4").exit_code == 0
    saved = anndata.read_h5ad("mmq-results/cohort.h5ad")
    assert (list(saved.obs_names), mmq.get.atoms(saved).shape) == (list("abcd"), (4, 3))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--groupby Arm", "did you mean 'arm'"),
        ("--groupby arm --paired-by donor", "no metadata column 'donor'"),
        ("--groupby arm --reference c", "no group in 'arm' named 'c'"),
        ("--groupby day", "as --reference;"),
        ("--groupby arm --covariates day", "write them as text"),
        ("--reference b", "name it with --groupby"),
        ("--markers CD8", "no marker 'CD8'"),
        ("--cofactor five", "a number such as 5"),
        ("--cofactor 0", "positive number"),
        ("--n-populations 7", "--n-populations must be"),
        ("--n-atoms 99999", "--n-atoms must be"),
        ("--panel absent.csv", "does not exist"),
        ("--out sheet.csv/out", "Cannot write in"),
        ("--out fcs", "among the samples"),
        ("--scheduler=", "--scheduler is empty"),
    ],
)
def test_cheap_mistakes_are_found_before_the_long_work(study, options, message):
    result = command(f"{RUN} --cofactor 150 {options}")
    assert result.exit_code != 0
    assert message in result.stderr.splitlines()[-1]
    assert "Quantizing" not in result.stderr
    assert sorted(path.name for path in Path().iterdir()) == ["fcs", "sheet.csv"]


@pytest.mark.parametrize(
    ("last", "options", "remedy"),
    [
        ((cells(5), MARKERS), "", "--cofactor=150"),
        ((np.vstack([cells(5), [np.nan] * 3]), MARKERS), "--cofactor 150", "--drop-nonfinite"),
        ((cells(5)[:, :2], MARKERS[:2]), "--cofactor 150", "--intersect"),
    ],
)
def test_the_remedy_is_an_option_that_works(study, last, options, remedy):
    write_fcs_file(Path("fcs/s5.fcs"), *last)
    result = command(f"{RUN} --no-compensate {options}")
    assert result.exit_code == 1
    error = result.stderr.partition("Error: ")[2]
    assert remedy.partition("=")[0] in error
    assert not re.search(r"mmq\.|=", error)
    assert not Path("out").exists()
    assert command(f"{RUN} --no-compensate {options} {remedy}").exit_code == 0


def test_a_damaged_file_and_a_missing_folder_are_named(study):
    Path("fcs/s3.fcs").write_bytes(Path("fcs/s3.fcs").read_bytes()[:-900])
    assert re.search(r"Error: .*s3\.fcs", command(f"{RUN} --cofactor 150").stderr)
    shutil.rmtree("fcs")
    assert "Error: No file or folder matches 'fcs'" in command(RUN).stderr


def test_users_names_are_not_taken_for_options():
    assert (
        cli._in_our_terms("No 'n_atoms' here; leave out sample_key")
        == "No 'n_atoms' here; leave out --sample-key"
    )
    assert cli._in_our_terms("pass use_rep='X_pca'") == "pass --use-rep 'X_pca'"


def test_a_scheduler_does_the_work_with_the_same_result(study, monkeypatch):
    distributed = pytest.importorskip("distributed")
    assert "No Dask scheduler" in command(f"{RUN} --cofactor 150 --scheduler nonsense://127.0.0.1").stderr
    options = {
        "n_workers": 1,
        "processes": False,
        "protocol": "tcp://",
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**options) as cluster:
        assert command(f"{RUN} --cofactor 150 --scheduler {cluster.scheduler_address}").exit_code == 0
        assert cluster.scheduler.n_tasks > 0
        with monkeypatch.context() as patch:
            patch.setattr(mmq.tl, "quantize", Mock(side_effect=distributed.CancelledError("connection lost")))
            lost = command(f"{RUN} --cofactor 150 --scheduler {cluster.scheduler_address} --overwrite")
        assert "Error: The cluster failed" in lost.stderr
    command(f"{RUN} --cofactor 150 --out local")
    for table in ("weights", "embedding"):
        assert Path(f"out/tables/{table}.csv").read_text() == Path(f"local/tables/{table}.csv").read_text()


def test_without_dask_the_message_says_how_to_install_it_from_a_clone(study, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert 'pip install ".[dask]"' in command(f"{RUN} --cofactor 150 --scheduler nonsense://127.0.0.1").stderr


def test_bcr_xl_shows_ps6_rising_in_b_cells(study, data_dir):
    Path("bcr").symlink_to(data_dir / "bcr_xl")
    design = "--groupby condition --reference Ref --paired-by patient"
    assert (
        command(f"run bcr --metadata bcr/samples.csv --panel bcr/panel.csv --cofactor 5 {design}").exit_code
        == 0
    )
    best = pd.read_csv("mmq-results/tables/state_by_population.csv").nlargest(1, "effect").iloc[0]
    atoms = mmq.get.atoms(anndata.read_h5ad("mmq-results/cohort.h5ad"), level="population")
    assert (best["marker"], best["padj"] < 1e-3) == ("pS6", True)
    assert atoms.loc[best["population"], "CD20"] > 2
