import os
import signal
from pathlib import Path

import matplotlib
import pytest

matplotlib.use("agg")
# A shell starts background jobs with Ctrl-C ignored, and child processes would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def _folder(variable, what):
    if not os.environ.get(variable):
        pytest.skip(f"set {variable} to the folder of {what}")
    return Path(os.environ[variable])


@pytest.fixture(scope="session")
def data_dir():
    return _folder("MMQ_SC_DATA", "public cohorts")


@pytest.fixture(scope="session")
def fcs_dir():
    return _folder("MMQ_SC_FCS", "FCS files from real instruments")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as a failure")


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and session.config.getoption("--no-skips"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
