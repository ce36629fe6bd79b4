import pytest

import mmq_sc as mmq


@pytest.fixture
def user(make_napari_viewer, qtbot):
    from napari_user import User

    viewer = make_napari_viewer()
    viewer.window.resize(1200, 740)
    viewer.show()
    return User(viewer, qtbot)


@pytest.fixture(scope="session")
def tissue():
    return mmq.datasets.tissue(4, n_images=2, size=64, raw=True)


@pytest.fixture
def cohort(tissue):
    return mmq.tl.quantize(mmq.pp.arcsinh(tissue, 1), 10)
