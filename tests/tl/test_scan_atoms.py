import pytest
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr

import mmq_sc as mmq
from mmq_sc.data.matrix import MatrixSource


def test_it_agrees_with_quantizing_each_number():
    samples = mmq.datasets.simulate(12, 500)
    table = mmq.tl.scan_atoms(samples, (32, 2, 8))
    cohorts = {size: mmq.tl.quantize(samples, size, n_cells=32_000) for size in table.index}
    for cohort in cohorts.values():
        mmq.tl.lot_embed(cohort)
    for size, cohort in cohorts.items():
        assert table.loc[size, "error"] == pytest.approx(cohort.obs["mmq_error"].mean())
        expected = spearmanr(pdist(cohort.obsm["X_lot"]), pdist(cohorts[32].obsm["X_lot"])).statistic
        assert table.loc[size, "stability"] == pytest.approx(expected)
    assert table.index[table["suggested"]].tolist() == [table.index[table["stability"] >= 0.99][0]]


def test_it_reads_no_more_than_one_quantize(monkeypatch):
    samples, reads = mmq.datasets.simulate(2, 9000), []
    for name in ("chunks", "take"):
        read = getattr(MatrixSource, name)
        monkeypatch.setattr(MatrixSource, name, lambda *call, read=read: reads.append(1) or read(*call))
    mmq.tl.quantize(samples, 8)
    once = len(reads)
    assert mmq.tl.scan_atoms(samples, (2, 4, 8))["suggested"].sum() == 1
    assert len(reads) == 2 * once > 0
