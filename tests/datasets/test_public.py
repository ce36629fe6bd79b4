import copy
import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import mmq_sc as mmq
from mmq_sc.datasets import _registry


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.server.files[self.path[1:]]
        self.server.requests += 1
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: self.server.cut_after])

    def log_message(self, *args):
        pass


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MMQ_SC_DATA", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def server(monkeypatch):
    """A host on loopback, to which every entry of the registry points."""
    host = HTTPServer(("127.0.0.1", 0), Handler)
    host.files, host.requests, host.cut_after = {}, 0, None
    host.entries = copy.deepcopy(_registry.entries())
    for entry in host.entries.values():
        for file in entry.get("files", ()):
            file["url"] = f"http://127.0.0.1:{host.server_port}/{file['name']}"
    monkeypatch.setattr(_registry, "entries", lambda: host.entries)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=host.serve_forever, args=(0.01,)).start()
    yield host
    host.shutdown()
    host.server_close()


def publish(server, name, body):
    (file,) = server.entries[name]["files"]
    kind = "md5" if "md5" in file else "sha256"
    file[kind], server.files[file["name"]] = hashlib.new(kind, body).hexdigest(), body


@pytest.fixture
def kang(server, tmp_path):
    obs = pd.DataFrame({"replicate": ["p1", "p1", "p2"], "label": ["ctrl", "stim", "ctrl"]}, list("abc"))
    ad.AnnData(np.eye(3), obs=obs).write_h5ad(tmp_path / "made.h5ad")
    publish(server, "kang", (tmp_path / "made.h5ad").read_bytes())


def test_every_entry_says_where_it_is_from():
    table = mmq.datasets.catalog()
    assert (table[["description", "size", "license", "citation"]] != "").all(axis=None)
    assert table.index[table["instructions"] != ""].tolist() == ["thrun", "airbus"]
    for entry in _registry.entries().values():
        for file in entry.get("files", ()):
            assert file["url"].startswith("https://")
            assert len(file.get("sha256", "")) == 64 or len(file["md5"]) == 32


def test_a_file_is_downloaded_once_and_again_if_damaged(server, cache, kang):
    for _ in range(2):
        assert mmq.datasets.kang().obs["sample_id"].tolist() == ["p1_ctrl", "p1_stim", "p2_ctrl"]
    assert server.requests == 1
    (cache / "kang/kang_2018.h5ad").write_bytes(b"damaged")
    assert mmq.datasets.kang().n_obs == 3


def test_a_wrong_checksum_leaves_nothing(server, cache, kang):
    server.files["kang_2018.h5ad"] += b"!"
    with pytest.raises(ValueError, match="kang_2018.h5ad.*does not match"):
        mmq.datasets.kang()
    assert not any((cache / "kang").iterdir())


def test_an_interrupted_download_leaves_nothing_and_can_be_repeated(server, cache, kang):
    server.cut_after = 100
    with pytest.raises(OSError, match="Could not fetch .*kang_2018.h5ad"):
        mmq.datasets.kang()
    assert not any((cache / "kang").iterdir())
    server.cut_after = None
    assert mmq.datasets.kang().n_obs == 3


def test_eurosat_is_unpacked_whole_or_not_at_all(server, cache):
    body = io.BytesIO()
    with zipfile.ZipFile(body, "w") as archive:
        for kind, number in [("River", 10), ("River", 2), ("River", 1), ("Forest", 1)]:
            with archive.open(f"EuroSAT_RGB/{kind}/{kind}_{number}.jpg", "w") as file:
                Image.new("RGB", (4, 4)).save(file, "jpeg")
    publish(server, "eurosat_rgb", body.getvalue())
    server.cut_after = 100
    with pytest.raises(OSError, match="Could not fetch"):
        mmq.datasets.eurosat()
    assert not any(cache.iterdir())
    server.cut_after = None
    labels = mmq.datasets.eurosat(2).metadata["land_cover"].to_dict()
    assert labels == {"Forest_1": "Forest", "River_1": "River", "River_2": "River"}
    assert len(mmq.datasets.eurosat(None)) == 4
    assert server.requests == 2


@pytest.mark.parametrize(
    ("name", "label", "n_markers"),
    [("bcr_xl", "condition", 10), ("flowcap_aml20", "diagnosis", 5), ("kidney_igan", "status", 14)],
)
def test_downloaded_and_cached_cohorts_are_the_same(
    data_dir, server, tmp_path, monkeypatch, name, label, n_markers
):
    cached = getattr(mmq.datasets, name)()
    assert server.requests == 0
    sheet = pd.read_csv(data_dir / name / "samples.csv", index_col="sample_id")
    assert cached.metadata[label].to_dict() == sheet[label].to_dict()
    assert cached.n_cells.to_dict() == sheet["n_cells"].to_dict()
    assert len(cached.markers) == n_markers

    server.files = {path.name: path.read_bytes() for path in _registry.fetch(name)}
    monkeypatch.setenv("MMQ_SC_DATA", str(tmp_path))
    fetched = getattr(mmq.datasets, name)()
    assert server.requests == len(server.files)
    assert fetched.metadata.equals(cached.metadata)
    assert fetched.panel.equals(cached.panel)
    first = next(iter(cached))
    np.testing.assert_array_equal(fetched[first].X, cached[first].X)


def test_bcr_xl_has_the_published_panel(data_dir, server):
    folder = data_dir / "bcr_xl"
    expected = mmq.io.read_samples(folder, metadata=folder / "samples.csv", panel=folder / "panel.csv")
    samples = mmq.datasets.bcr_xl(raw=True)
    assert (samples.markers, samples.state_markers) == (expected.markers, expected.state_markers)
    np.testing.assert_allclose(
        mmq.datasets.bcr_xl()["p1_Ref"].X, np.arcsinh(expected["p1_Ref"].X / 5), rtol=1e-6
    )


def test_a_cached_eurosat_folder_is_used_as_it_is(data_dir, server):
    sheet = pd.read_csv(data_dir / "eurosat_rgb/samples.csv", index_col="sample_id")
    assert mmq.datasets.eurosat().metadata["land_cover"].to_dict() == sheet["land_cover"].to_dict()
    assert server.requests == 0
