"""Real clicks and drags in JupyterLab, checked in the kernel."""

import shutil

import pytest

sync_api = pytest.importorskip("playwright.sync_api", reason="install playwright to drive JupyterLab")
pytest.importorskip("jupyterlab", reason="install jupyterlab to show the widgets")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
if CHROMIUM is None:
    pytest.skip("put chromium on PATH to drive JupyterLab", allow_module_level=True)

import jupyter_lab  # noqa: E402

import mmq_sc as mmq  # noqa: E402

ODD = "<b>$x^2$</b> & co"


@pytest.fixture(scope="module")
def lab(tmp_path_factory, fitted):
    folder = tmp_path_factory.mktemp("lab")
    mmq.tl.lot_embed(fitted, copy=True).write_h5ad(folder / "cohort.h5ad")
    with sync_api.sync_playwright() as playwright, jupyter_lab.lab(folder, playwright, CHROMIUM) as lab:
        lab.run("import anndata, mmq_sc as mmq; samples = mmq.datasets.simulate(12, (300, 500))")
        yield lab


@pytest.fixture
def show(lab):
    lab.run("cohort = anndata.read_h5ad('cohort.h5ad')")
    return lambda call: lab.show(f"mmq.widgets.{call}")


def says(widget, text, part=".mmq-text"):
    widget.locator(part, has_text=text).first.wait_for()


def test_from_a_sample_to_its_cells(lab, show, fitted):
    widget = show("CohortExplorer(cohort, samples)")
    lab.page.mouse.move(*lab.spot("embedding", "sim003"))
    says(widget, "sim003", ".mmq-tip")
    lab.click(lab.spot("embedding", "sim003"))
    lab.until("w.selected_samples == ['sim003']")
    atom = mmq.get.weights(fitted).loc["sim003"].idxmax()
    lab.click(lab.spot("heatmap", atom))
    lab.until(f"w.selected_atoms == [{atom!r}]")
    says(widget, f"1 sample; atom {atom}")
    assert lab.get("len(w.selected_cells())") == mmq.get.counts(fitted).loc["sim003", atom]

    highest = mmq.get.weights(fitted)[atom].drop("sim003").idxmax()
    lab.click(lab.spot("abundance", highest), "Shift")
    lab.until(f"w.selected_samples == {sorted(['sim003', highest])}")
    lab.click(lab.spot("embedding", "sim003"), "Shift")
    lab.until(f"w.selected_samples == [{highest!r}]")
    lab.click(lab.screen("embedding", 5, 5))
    lab.until("w.selected_samples == []")


def test_the_lasso_the_menus_and_python(lab, show):
    widget = show("CohortExplorer(cohort)")
    # A triangle, so that a box round the drag would take other samples.
    places = lab.get("{t.names[0]: t[2:4] for t in w._panels['embedding'].targets}")
    inside = [name for name, (x, y) in places.items() if x / 360 + y / 270 < 1]
    assert 1 < len(inside) < 11
    lab.drag(*(lab.screen("embedding", *corner) for corner in [(1, 1), (360, 0), (0, 270)]))
    lab.until(f"w.selected_samples == {inside}")

    widget.get_by_label("Colour").select_option(label="atom 4")
    widget.get_by_label("y", exact=True).select_option(label="CD34")
    lab.until("w.color == '4' and w.markers[1] == 'CD34'")
    lab.run("w.selected_samples = ['sim007']")
    says(widget, "Selected: 1 sample")
    assert widget.get_by_label("Sample", exact=True).input_value() == "sim007"
    assert lab.panel("embedding").locator("g:not(.mmq-hover) > circle").count() == 1


def test_annotating(lab, show):
    widget = show("AtomAnnotator(cohort)")
    order = lab.get("[t.names[0] for t in w._panels['heatmap'].targets]")
    widget.get_by_role("button", name="Merge and name").click()
    says(widget, "No atom is selected", ".mmq-error")
    lab.drag(lab.spot("heatmap", order[2]), lab.spot("heatmap", order[5]))
    chosen = sorted(order[2:6], key=int)
    lab.until(f"w.selected_atoms == {chosen}")
    widget.get_by_placeholder("Name").press_sequentially(ODD)
    widget.get_by_placeholder("Name").press("Enter")
    says(widget, ODD, ".mmq-code")
    assert lab.get(f"list(cohort.var_names[cohort.var['population'] == {ODD!r}])") == chosen

    says(widget, "8 atoms without a name")
    strip = lab.spot("heatmap", *lab.get("w._panels['heatmap'].targets[12].names"))
    lab.page.mouse.move(*strip)
    says(widget, ODD, ".mmq-tip")
    assert widget.locator("b, mjx-container, .MathJax").count() == 0
    lab.click(strip)
    lab.until(f"w.selected_atoms == {chosen}")

    shown = widget.locator(".mmq-code > span").text_content()
    lab.run(f"named, cohort = cohort, anndata.read_h5ad('cohort.h5ad')\n{shown}")
    assert lab.get("named.var.equals(cohort.var)")
    widget.get_by_role("button", name="Undo").click()
    lab.until("'population' not in named.var")


def test_morphing(lab, show):
    widget = show("TransportExplorer(cohort, start='sim001', end='sim002')")
    lab.click(lab.spot("embedding", "sim006"))
    lab.until("w.end == 'sim006'")
    handle, track = (widget.locator(part).bounding_box() for part in (".noUi-handle", ".noUi-base"))
    middle = handle["y"] + handle["height"] / 2
    lab.drag((handle["x"] + handle["width"] / 2, middle), (track["x"] + track["width"] / 2, middle))
    lab.until("w.t == 0.5")
    says(widget, "50% of the way")
    drawn = lab.panel("morph").locator("circle").evaluate_all("all => all.map(c => +c.getAttribute('cx'))")
    assert drawn == lab.get("[shape.x for shape in w._panels['morph'].shapes]")
    widget.get_by_label("Along").select_option(label="PC2")
    lab.until("w.component == 2")
    widget.locator(".widget-play button").first.click()
    lab.until("w.t == 1")


def test_saving_fitting_following_and_the_dark_theme(lab, show):
    widget = show("CohortExplorer(cohort)")
    save = widget.get_by_role("button", name="Save figure")
    save.click()
    says(widget, "Saved")
    assert lab.get("open('cohortexplorer.pdf', 'rb').read(4).decode()") == "%PDF"
    save.click()
    says(widget, "choose another name", ".mmq-error")

    assert lab.page.locator(".jp-OutputArea-output").evaluate("e => e.scrollWidth <= e.clientWidth")
    assert widget.bounding_box()["height"] < 650

    lab.run("mmq.tl.populations(cohort, mapping={'T': ['0', '1']})")
    lab.page.mouse.move(*lab.spot("heatmap", "0"))
    lab.until("'atom 0: T' in str(w._panels['heatmap'].targets)")

    assert not lab.get("any(panel.dark for panel in w._panels.values())")
    lab.command("apputils:change-theme", theme="JupyterLab Dark")
    lab.until("all(panel.dark for panel in w._panels.values())")
    assert lab.get("'matplotlib.pyplot' not in __import__('sys').modules")
