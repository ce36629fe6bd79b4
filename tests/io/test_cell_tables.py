import numpy as np
import pandas as pd
import pytest

import mmq_sc as mmq
from mmq_sc.io import _cell_tables

CELLS = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 3)).round(4), columns=["CD3", "CD4", "CD8"])
FROM_R = CELLS.set_axis(range(1, 501))

WRITERS = {
    "plain.csv": lambda path: CELLS.to_csv(path, index=False),
    "pandas.csv": CELLS.to_csv,
    "zipped.csv.gz": CELLS.to_csv,
    "write_csv.csv": lambda path: FROM_R.rename(index=str).to_csv(path, quoting=2),
    "write_table.tsv": lambda path: FROM_R.to_csv(path, sep="\t", index_label=False),
    "excel.csv": lambda path: CELLS.to_csv(path, sep=";", decimal=",", index=False, encoding="utf-8-sig"),
    "quoted_commas.csv": lambda path: CELLS.to_csv(path, decimal=",", index=False),
    "titled.csv": lambda path: path.write_text("Export\n\n" + CELLS.to_csv().replace("\n", "\n,,,\n\n")),
    "spaced.csv": lambda path: path.write_text(CELLS.to_csv(index=False).replace(",", ", ").rstrip()),
    "windows.txt": lambda path: CELLS.to_csv(path, sep="\t", lineterminator="\r\n"),
    "plain.parquet": lambda path: CELLS.to_parquet(path, row_group_size=130),
    "indexed.parquet": CELLS.set_axis(np.arange(500) ** 2).to_parquet,
}


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(_cell_tables, "_PIECE_BYTES", 1000)
    monkeypatch.setattr(_cell_tables, "_BATCH_ROWS", 50)


@pytest.mark.parametrize("name", WRITERS)
def test_tables_as_programs_write_them(tmp_path, name):
    WRITERS[name](tmp_path / name)
    samples = mmq.io.read_samples(tmp_path)
    sample = name.split(".")[0]
    assert samples.panel.index.tolist() == list(CELLS)
    np.testing.assert_array_equal(samples[sample].X, CELLS)
    cells, rows = samples.cells(sample, ["CD8", "CD3"]), np.array([0, 49, 50, 50, 131, 499])
    np.testing.assert_array_equal(cells.take(rows), CELLS.iloc[rows, [2, 0]])
    np.testing.assert_array_equal(np.vstack(list(cells.chunks(77, 401))), CELLS.iloc[77:401, [2, 0]])


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_text_columns_describe_cells_and_samples(tmp_path, form):
    table = CELLS.assign(tissue="blood", kind=["T", "B"] * 250, donor=[7, 7, 8, 9, 8] * 100)
    getattr(table, f"to_{form}")(tmp_path / f"all.{form}", index=False)
    samples = mmq.io.read_samples(tmp_path, sample_key="donor")
    assert samples.markers == list(CELLS)
    assert samples.metadata["tissue"].to_dict() == dict.fromkeys("789", "blood")
    own = table[table["donor"] == 8]
    np.testing.assert_array_equal(samples["8"].X, own[list(CELLS)])
    assert samples["8"].obs["kind"].tolist() == own["kind"].tolist()
    assert mmq.io.read_samples(tmp_path).metadata.columns.tolist() == ["tissue"]


def test_flowjo_exports_are_cytometry(tmp_path):
    (tmp_path / "a.csv").write_text(
        "FSC-A,Comp-PE-A :: CD3,Comp-APC-A :: Live Dead,Time\n1,2000,3,4\n1,9,3,5\n"
    )
    samples = mmq.io.read_samples(tmp_path)
    assert samples.markers == ["CD3"]
    with pytest.raises(ValueError, match="linear"):
        mmq.tl.quantize(samples, 2)


def test_gaps_are_not_numbers(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,NA\n2,\n3,Inf\n")
    np.testing.assert_array_equal(
        mmq.io.read_samples(tmp_path)["a"].X, [[1, np.nan], [2, np.nan], [3, np.inf]]
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2\n3,high\n5,6\n", "column 'y'.*cell 2.*'high'"),
        ("x,y\n1,2\n3,4\n5\n", "cell 3.*Expected 2 columns"),
        ("1.5,2\n3,4\n", "begins with numbers"),
        ('x,y\n"1,200",2.5\n', "'1,200'"),
        ('x,y\n"1,200",2\n5,6\n', "'1,200'"),
        ("", "is empty"),
    ],
)
def test_faults_name_the_file(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(ValueError, match=f"a.csv.*{message}"):
        mmq.io.read_samples(tmp_path)["a"]
