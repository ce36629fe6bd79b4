import subprocess
import sys
from importlib import import_module

import pytest

import mmq_sc as mmq

HEAVY = {"scanpy", "ot", "qtpy", "PyQt6", "napari", "distributed", "ipywidgets", "anywidget", "statsmodels"}


@pytest.mark.parametrize(
    ("use", "absent"),
    [("mmq_sc.pl, mmq_sc.napari", HEAVY | {"dask", "anndata", "numba"}), ("mmq_sc.tl.quantize", HEAVY)],
)
def test_nothing_heavy_is_loaded_until_it_is_used(use, absent):
    script = f"import sys, mmq_sc; {use}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True, text=True).stdout
    assert "mmq_sc" in loaded.split()
    assert not absent & set(loaded.split())


@pytest.mark.parametrize(
    "name", ["io", "pp", "tl", "get", "pl", "datasets", "estimators", "report", "widgets"]
)
def test_every_public_name_exists_and_is_documented(name):
    module = import_module(f"mmq_sc.{name}")
    assert getattr(mmq, name) is module
    assert [public for public in module.__all__ if not getattr(module, public).__doc__] == []
