import pytest
from distributed import Client, LocalCluster


@pytest.fixture(scope="package")
def client():
    options = {"processes": True, "host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client
