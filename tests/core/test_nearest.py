import os
import platform
import subprocess
import sys

import numpy as np
import pytest
from clouds import brute_force

from mmq_sc.core.nearest import Tally, nearest
from mmq_sc.core.search import Search


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("offset", [0, 10_000])
def test_labels_are_those_of_a_float64_search(dtype, offset):
    rng = np.random.default_rng(0)
    for _ in range(40):
        n_cells, n_markers, n_atoms = rng.integers(1, 2000), rng.integers(1, 70), rng.integers(1, 300)
        cells = (offset + rng.normal(size=(n_cells, n_markers + rng.integers(20)))).astype(dtype)
        atoms = offset + rng.normal(size=(n_atoms, n_markers))
        labels, distances = nearest(cells, atoms)
        expected = brute_force(cells[:, :n_markers], atoms)
        np.testing.assert_array_equal(labels, expected[0])
        np.testing.assert_allclose(distances, expected[1], rtol=1e-12)


def test_exact_ties_go_to_the_lowest_atom():
    rng = np.random.default_rng(1)
    cells, atoms = rng.integers(0, 8, (5000, 3)).astype(np.float32), 2.0 * rng.integers(0, 4, (37, 3))
    np.testing.assert_array_equal(nearest(cells, atoms)[0], brute_force(cells, atoms)[0])


def test_cells_on_a_boundary_far_from_the_centre():
    rng = np.random.default_rng(2)
    atoms = np.vstack([rng.normal(size=(30, 8)) + 300, rng.normal(size=(30, 8))])
    pairs = rng.integers(30, size=(2, 20_000))
    cells = (atoms[pairs].mean(axis=0) + 1e-4 * rng.normal(size=(20_000, 8))).astype(np.float32)
    np.testing.assert_array_equal(nearest(cells, atoms)[0], brute_force(cells, atoms)[0])


@pytest.mark.parametrize("scale", [1e-30, 1e-20, 1e19, 1e30, 1e100])
def test_any_scale(scale):
    rng = np.random.default_rng(3)
    cells, atoms = scale * rng.normal(size=(500, 5)), scale * rng.normal(size=(20, 5))
    np.testing.assert_array_equal(nearest(cells, atoms)[0], brute_force(cells, atoms)[0])


@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [("f4", 1, 0), ("f4", 1, 10_000), ("f8", 1, 1e9), ("f8", 1e-25, 0), ("f8", 1e19, 0), ("f8", 1e60, 0)],
)
def test_skipping_atoms_changes_no_label(dtype, scale, offset):
    rng = np.random.default_rng(5)
    for n_markers in (1, 3, 20):
        blobs = 8 * rng.normal(size=(9, n_markers + 2))
        cells = blobs[rng.integers(9, size=9000)] + rng.standard_t(3, (9000, n_markers + 2))
        cells = (offset + scale * np.round(8 * cells) / 8).astype(dtype)  # rounding makes ties
        atoms = cells[:700, :n_markers]
        search = Search(atoms)
        assert search.prunes
        assert 3 * len(cells) >= search.batch
        np.testing.assert_array_equal(nearest(cells, search)[0], brute_force(cells[:, :n_markers], atoms)[0])


def test_skipping_is_given_up_on_data_without_structure():
    cells = np.random.default_rng(6).normal(size=(9000, 40))
    search = Search(cells[:300])
    assert search.prunes
    nearest(cells, search)
    assert not search.prunes


def test_sums_match_numpy_and_ignore_chunking():
    rng = np.random.default_rng(4)
    cells, atoms, weights = rng.normal(size=(999, 13)), rng.normal(size=(7, 9)), rng.random(999)
    whole, pieces = Tally(Search(atoms), 13), Tally(Search(atoms), 13)
    whole.add(cells, weights)
    for rows in np.split(np.arange(999), [1, 65, 66, 500]):
        pieces.add(cells[rows], weights[rows])
    np.testing.assert_array_equal(whole.table, pieces.table)

    labels, distances = brute_force(cells[:, :9], atoms)
    members = np.eye(7)[labels].T * weights
    np.testing.assert_allclose(whole.mass, members.sum(axis=1))
    np.testing.assert_allclose(whole.errors, members @ distances)
    np.testing.assert_allclose(whole.residuals, members @ (cells - np.pad(atoms, ((0, 0), (0, 4)))[labels]))


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("column", [0, 2])
@pytest.mark.parametrize("n_atoms", [2, 700])
def test_a_value_that_is_not_finite_reaches_its_own_sum(value, column, n_atoms):
    rng = np.random.default_rng(0)
    cells, tally = rng.random((9000, 3), np.float32), Tally(Search(rng.random((n_atoms, 2))), 3)
    cells[77, column] = value
    tally.add(cells)
    assert np.isfinite(tally.residuals).all(axis=0).tolist() == [index != column for index in range(3)]


def test_compiled_for_a_narrower_processor_it_gives_the_same_bits():
    script = """
import hashlib, numpy as np
from mmq_sc.core.kmeans import fit_atoms
points = np.random.default_rng(0).normal(size=(20_000, 11)).astype("f4")
print(hashlib.sha256(fit_atoms(points, None, 50, 0).tobytes()).hexdigest())
"""
    narrow = "haswell" if platform.machine().lower() in ("x86_64", "amd64") else "generic"
    digests = [
        subprocess.run(
            [sys.executable, "-c", script], env=os.environ | env, capture_output=True, check=True
        ).stdout
        for env in ({}, {"NUMBA_CPU_NAME": narrow, "NUMBA_CPU_FEATURES": ""})
    ]
    assert digests[0] == digests[1] != b""
