from base64 import b64decode
from html.parser import HTMLParser
from io import BytesIO

import numpy as np
import pytest
from matplotlib import pyplot
from PIL import Image

import mmq_sc as mmq
from mmq_sc.report import _analysis, _page, _sections


class Page(HTMLParser):
    """A report's tags, and its text by section."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self._section = [], {"": ""}, ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.lasttag == "h2" and data.strip():
            self._section = data
        self.text[self._section] = f"{self.text.get(self._section, '')} {' '.join(data.split())}"


@pytest.fixture(scope="module")
def samples():
    return mmq.datasets.simulate(12, 400)


@pytest.fixture
def cohort(samples):
    return mmq.tl.quantize(samples, 12, state_markers=["CD56"], rng=3)


@pytest.fixture
def words(tmp_path, monkeypatch):
    """Write a report without its pictures, which take most of the time, and give its text."""
    monkeypatch.setattr(_sections.Section, "draw", lambda *args, **options: None)

    def write(cohort, **options):
        mmq.report.write(cohort, tmp_path / "report.html", **options)
        return Page(tmp_path / "report.html").text

    return write


def test_the_report_is_whole_and_offline_and_names_stay_text(samples, tmp_path):
    markup = '<i title="x">$a^$ & 細胞'
    tables = {f"{name}{markup}": samples[name].to_df().rename(columns={"CD45": markup}) for name in samples}
    cohort = mmq.tl.quantize(tables, 12)
    cohort.obs[markup] = [f"{markup}{i % 3}" for i in range(12)]
    before = cohort.copy()
    mmq.report.write(cohort, tmp_path / "r.html", groupby=markup, samples=tables, title=markup)

    page = Page(tmp_path / "r.html")
    assert list(page.text)[1:] == [
        *("Quality", "Embedding", "Populations", "Overall difference"),
        *("Differential abundance", "Differential state", "Barycenters", "Methods"),
    ]
    assert not {"i", "script", "link"} & {tag for tag, _ in page.tags}
    assert all(markup in page.text[section] for section in ("", "Quality", "Differential state", "Methods"))
    assert not any("could not" in text or "simulated" in text for text in page.text.values())
    assert all(attrs["href"].startswith("#") for _, attrs in page.tags if "href" in attrs)
    sources = [
        attrs["src"].removeprefix("data:image/png;base64,") for _, attrs in page.tags if "src" in attrs
    ]
    assert len(set(sources)) == 19
    assert all(np.asarray(Image.open(BytesIO(b64decode(source)))).std() > 10 for source in sources)
    assert (list(cohort.uns), list(cohort.obsm), list(cohort.var)) == (["mmq"], list(before.obsm), [])
    assert [path.name for path in tmp_path.iterdir()] == ["r.html"]
    assert pyplot.get_fignums() == []


def test_the_numbers_and_methods_are_those_of_the_tools(cohort, words):
    design = {"reference": "healthy marrow", "paired_by": "donor"}
    text = words(cohort, groupby="condition", **design)
    mmq.tl.differential_abundance(cohort, "condition", **design)
    padj = mmq.get.abundance(cohort)["padj"]
    assert f"By atom, {(padj < 0.05).sum()} of {padj.count()} tests" in text["Differential abundance"]
    assert "These data are simulated" in text[""]
    for fact in ("12 atoms", "(seed 3)", "CD56 were only averaged", "against healthy marrow within donor"):
        assert fact in text["Methods"]
    assert f"mmq_sc {mmq.__version__}" in text["Methods"]
    assert f"numpy {np.__version__}" in text["Methods"]


def test_the_users_populations_design_and_results_are_kept(cohort, words):
    mmq.tl.populations(cohort, mapping={"mine": ["0", "1"]})
    mmq.tl.lot_embed(cohort, reference="uniform", n_reference=10, key_added="own")
    mmq.tl.differential_state(
        cohort, "condition", reference="leukemic marrow", paired_by="donor", min_cells=7, markers="CD7"
    )
    text = words(cohort)
    assert "mine" in text["Populations"]
    assert "reference: uniform" in text["Methods"]
    assert "against leukemic marrow within donor" in text["Methods"]
    assert "7 cells" in text["Methods"]
    assert "Ward" not in text["Methods"]


def test_stale_results_and_those_of_another_question_are_computed_again(cohort):
    mmq.tl.barycenter(cohort, "donor")
    mmq.tl.differential_abundance(cohort, "condition")
    part = cohort[cohort.obs["condition"] != "blood"]
    found = _analysis.analyse(part, _analysis.Question("condition"), rng=0, n_jobs=1, client=None)
    assert found.failures == {}
    assert len(mmq.get.barycenters(found.cohort)) == 2
    by_atom = mmq.get.abundance(found.cohort, key=found.keys["differential_abundance_by_atom"])
    assert by_atom.attrs["groups"] == ["leukemic marrow"]


def test_a_test_that_cannot_be_run_says_why(cohort, words):
    cohort.obs["arm"] = ["lone", None, *["rest"] * 10]
    text = words(cohort, groupby="arm")
    for section in ("Overall difference", "Differential abundance", "Differential state"):
        assert text[section].count("Group 'lone' of 'arm' has only one sample") == 1
    assert "lack of a value in 'arm': sample 'sim002'" in text["Differential abundance"]
    assert "tested" not in text["Methods"]


def test_a_quantity_own_supports_and_one_sample_give_reports(cohort, samples, words):
    cohort.obs["age"] = np.linspace(20, 70.5, 12)
    text = words(cohort, groupby="age")
    assert "rises with age" in text["Differential abundance"]
    assert "'age' is a quantity" in text["Overall difference"]
    text = words(mmq.tl.quantize(samples, 6, method="individual"), groupby="condition")
    assert "needs atoms that all samples share" in text["Populations"]
    assert "PERMANOVA, p =" in text["Overall difference"]
    text = words(cohort[:1])
    assert "only one sample" in text["Embedding"]
    assert "No metadata column" in text["Tests"]


def test_a_plot_that_cannot_be_drawn_says_why(samples):
    part = _sections.Section("Test")
    part.draw("sample", "", mmq.pl.sample, mmq.tl.quantize(samples, 3, markers=["CD45"]), "sim001")
    assert part.pictures == []
    assert "needs two fitted markers" in part.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groupby": "conditon"}, "did you mean 'condition'"),
        ({"groupby": "condition", "reference": "Blood"}, "did you mean 'blood'"),
        ({"groupby": "day"}, "If they are groups"),
        ({"paired_by": "donor"}, "name it with groupby"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"path": "absent/r.html"}, "There is no folder"),
        ({"path": "."}, "is a folder"),
    ],
)
def test_mistakes_are_refused_and_leave_nothing(cohort, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    cohort.obs["day"] = [0, 7] * 6
    with pytest.raises(ValueError, match=message):
        mmq.report.write(cohort, **{"path": "r.html"} | options)
    assert list(tmp_path.iterdir()) == []


def test_an_interruption_keeps_the_earlier_report(cohort, words, tmp_path, monkeypatch):
    def interrupt(*args):
        raise KeyboardInterrupt

    (tmp_path / "report.html").write_text("earlier")
    monkeypatch.setattr(_page, "methods", interrupt)
    with pytest.raises(KeyboardInterrupt):
        words(cohort)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_the_methods_say_when_samples_were_thinned(cohort, words):
    assert "after thinning" not in words(cohort, groupby="condition")["Methods"]
    cohort.obs["mmq_n_cells"] *= [10 if name == "blood" else 1 for name in cohort.obs["condition"]]
    assert "after thinning" in words(cohort, groupby="condition")["Methods"]
