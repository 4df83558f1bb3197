"""Fixtures for real engines and brokers, each started by the tests themselves."""

from importlib import import_module

import pytest

from tests.support.certificates import Authority
from tests.support.clickhouse import ClickHouseServer
from tests.support.engines import ENGINES
from tests.support.mosquitto import Mosquitto
from tests.support.mysql import MySqlServer
from tests.support.postgres import PostgresServer
from tests.support.sources import make_source  # noqa: F401 - a fixture
from tests.support.trino import TrinoServer


@pytest.fixture(scope="session")
def postgres_server():
    """Shared by many tests. One that stops or restarts a server starts its own."""
    with PostgresServer() as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    """An empty database."""
    database = postgres_server.create_database()
    yield database
    postgres_server.drop_database(database)


@pytest.fixture(scope="session")
def mysql_server():
    with MySqlServer() as server:
        yield server


@pytest.fixture(scope="session")
def clickhouse_server():
    with ClickHouseServer() as server:
        yield server


@pytest.fixture(scope="session")
def trino_server():
    with TrinoServer() as server:
        yield server


@pytest.fixture
def mosquitto():
    with Mosquitto() as broker:
        yield broker


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


@pytest.fixture(params=ENGINES)
def engine(request):
    """An empty database on each SQL engine in turn. `@only("sqlite", "postgres")` narrows the choice."""
    yield from import_module(f"tests.support.engines.{request.param}").open_engine(request)


def only(*names):
    return pytest.mark.parametrize("engine", names, indirect=True)


def all_but(*names):
    return only(*(name for name in ENGINES if name not in names))
