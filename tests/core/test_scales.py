import numpy as np
import pytest
from flowutils import transforms as gatingml

from mmq_sc.core.moments import moments
from mmq_sc.core.transforms import arcsinh, logicle


def intensities(n_cells, n_markers):
    rng = np.random.default_rng(0)
    return rng.lognormal(3, 4, (n_cells, n_markers)) * rng.choice([-1, 1], (n_cells, n_markers))


def test_arcsinh_is_accurate_over_all_of_float32():
    positive = np.arange(0, 0x7F800000, 2003, dtype=np.int32).view(np.float32)
    values = np.column_stack([positive, -positive])
    exact = np.arcsinh(values.astype(np.float64))
    ulps = abs(arcsinh(values, np.ones(2)) - exact) / np.spacing(abs(exact).astype(np.float32))
    assert ulps.max() < 2.5
    assert ulps.mean() < 0.5


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_special_values_and_other_columns_are_kept(dtype):
    values = np.repeat(np.array([np.nan, np.inf, -np.inf, 0, -0.0, 7] * 50, dtype)[:, None], 2, axis=1)
    result = arcsinh(values, np.array([5.0, 0]))
    assert result.dtype == dtype
    np.testing.assert_allclose(result[:, 0], np.arcsinh(values[:, 0] / 5), rtol=3e-7)
    assert np.signbit(result[4, 0])
    np.testing.assert_array_equal(result[:, 1], values[:, 1])
    result = logicle(values, {0: (262144, 0.5, 4.5, 0)})
    np.testing.assert_array_equal(result[:3, 0], values[:3, 0])
    np.testing.assert_array_equal(result[:, 1], values[:, 1])


@pytest.mark.parametrize("size", [1, 7, 100])
def test_no_result_depends_on_the_chunks(size):
    values, cofactors = intensities(1000, 3).astype(np.float32), np.array([5.0, 150, 3000])
    chunks = [values[start : start + size] for start in range(0, len(values), size)]
    pieces = np.concatenate([arcsinh(chunk, cofactors) for chunk in chunks])
    np.testing.assert_array_equal(pieces, arcsinh(values, cofactors))
    np.testing.assert_array_equal(moments(chunks, 3), moments([values], 3))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "parameters",
    [(262144, 0.5, 4.5, 0), (262144, 0, 4.5, 0), (4e6, 2.25, 4.5, 0), (1e4, 1, 4, 1), (1, 0.2, 1, -0.2)],
)
def test_logicle_matches_the_solver(parameters, dtype):
    values = intensities(5000, 1).astype(dtype)
    exact = gatingml.logicle(values.astype(np.float64), None, **dict(zip("twma", parameters, strict=True)))
    np.testing.assert_allclose(logicle(values, {0: parameters}), exact, atol=1e-6, rtol=2e-7)
