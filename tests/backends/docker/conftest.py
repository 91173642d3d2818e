import pytest


@pytest.fixture
def backend_name(engine):
    return "docker"
