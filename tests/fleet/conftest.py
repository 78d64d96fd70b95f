import pytest
from fleet_rig import hiring


@pytest.fixture
def worker(database, tmp_path):
    with hiring(tmp_path) as start:
        yield start
