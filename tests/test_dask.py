"""A real cluster of processes on loopback gives the local result."""

import os
import signal

import numpy as np
import pytest
from clouds import MARKERS, assert_same_cohort, clouds, joined
from fcs_files import write_fcs_file

import mmq_sc as mmq
from mmq_sc.core import progress

distributed = pytest.importorskip("distributed", reason="needs the dask extra")


@pytest.fixture(scope="module")
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


def _files(folder, n_samples=6, n_cells=3000):
    for name, frame in clouds(n_samples, n_cells).items():
        write_fcs_file(folder / f"{name}.fcs", 5 * np.sinh(frame.to_numpy() / 3), MARKERS)
    return mmq.pp.arcsinh(mmq.io.read_samples(folder), 5)


@pytest.mark.parametrize("options", [{"n_rare": 2}, {"method": "pooled"}, {"method": "individual"}])
def test_quantize_and_ingest(client, tmp_path, options):
    samples = mmq.pp.gate(_files(tmp_path), {"CD3": (-1, None)})
    local = mmq.tl.quantize(samples, 8, **options)
    assert_same_cohort(local, mmq.tl.quantize(samples, 8, client=client, **options))
    assert_same_cohort(local, mmq.tl.ingest(samples, local, client=client))


def test_samples_in_memory(client):
    adata = joined(clouds(), shuffle=True)
    local = mmq.tl.quantize(adata, 8, sample_key="sample")
    assert_same_cohort(local, mmq.tl.quantize(adata, 8, sample_key="sample", client=client))


def test_transport(client):
    local = mmq.tl.quantize(clouds(30, 200), 20)
    remote = local.copy()
    for tool in (mmq.tl.lot_embed, mmq.tl.wasserstein, mmq.tl.barycenter):
        tool(local)
        tool(remote, client=client)
    for getter in (mmq.get.embedding, mmq.get.distances, lambda cohort: mmq.get.barycenter(cohort).points):
        np.testing.assert_array_equal(getter(local), getter(remote))


def test_workers_read_the_files_themselves(client, tmp_path, monkeypatch):
    samples = _files(tmp_path)
    local = mmq.tl.quantize(samples, 8)
    for method in ("chunks", "take"):
        monkeypatch.setattr(type(samples.sources["s0"]), method, None)
    assert_same_cohort(local, mmq.tl.quantize(samples, 8, client=client))


def test_a_bad_file_is_named(client, tmp_path):
    samples = _files(tmp_path)
    os.truncate(tmp_path / "s4.fcs", 5000)
    with pytest.raises(ValueError, match="s4.fcs"):
        mmq.tl.quantize(samples, 8, client=client)


def test_a_worker_killed_mid_run(client, tmp_path):
    samples = _files(tmp_path, 24, 140_000)
    victims = list(client.run(os.getpid).values())[:1]

    def kill_once(label, done, total):
        if label == "Counting cells" and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    with progress.watch(kill_once):
        remote = mmq.tl.quantize(samples, 8, client=client)
    assert not victims
    assert_same_cohort(mmq.tl.quantize(samples, 8), remote)
    client.wait_for_workers(2, timeout=120)
