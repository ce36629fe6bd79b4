import pytest

import mmq_sc as mmq


@pytest.fixture(scope="module")
def samples():
    return mmq.datasets.simulate(12, (300, 500))


@pytest.fixture(scope="module")
def fitted(samples):
    return mmq.tl.quantize(samples, 12)


@pytest.fixture
def cohort(fitted):
    return fitted.copy()
