"""Settings that keep the suite quick when it runs in several processes."""

import gc

import pytest
import scipy.linalg  # noqa: F401  SciPy's BLAS must be loaded to be found.
import threadpoolctl

from poissonref.base.compiled import NOTICE


def pytest_configure(config):
    """With `-n`, each process starts on its own run of files, so few fixtures are made or loops compiled twice."""
    if config.getoption("dist", None) == "load":
        config.option.dist = "worksteal"


@pytest.fixture(scope="session", autouse=True)
def serial_blas():
    """After each dense solve of a test, idle BLAS threads would spin on the core that the other process needs."""
    with threadpoolctl.threadpool_limits(1, user_api="blas"):
        yield


@pytest.fixture(scope="session", autouse=True)
def no_compile_notice():
    """What a test sees on standard error must not depend on which loops are in the cache."""
    NOTICE.is_given = True


def pytest_collection_finish():
    """The modules and the tests live to the end, so the garbage collector need not walk through them again."""
    gc.freeze()
