import pytest
from release.loopback import model_server


@pytest.fixture
def server():
    with model_server() as started:
        yield started
