import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.support.demo", "tests.support.actions", "tests.support.gates", "tests.support.servers"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"
