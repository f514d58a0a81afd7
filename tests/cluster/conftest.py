from contextlib import contextmanager

import pytest
from distributed import Client, LocalCluster


@contextmanager
def two_workers():
    options = {"processes": True, "host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def client():
    with two_workers() as client:
        yield client


@pytest.fixture
def own_client():
    """For a test that kills a worker, which may never come back."""
    with two_workers() as client:
        yield client
