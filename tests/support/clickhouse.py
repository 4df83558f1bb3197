"""A throwaway ClickHouse: the real engine, behind the HTTP front of `clickhouse_front.py`."""

import sys
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support.processes import ServerProcess

PASSWORD = "a@b#c/d%41;e}$f g"


class ClickHouseServer(ServerProcess):
    def __init__(self, identity=None):
        if not find_spec("chdb"):
            pytest.skip("chdb is not installed")
        super().__init__()
        self._certificate = [identity.cert, identity.key] if identity else []

    def command(self):
        front = Path(__file__).with_name("clickhouse_front.py")
        return [sys.executable, "-P", front, self.folder / "data", str(self.port), PASSWORD, *self._certificate]

    def settings(self, database="default", user="default"):
        return {"url": f"clickhouse://{user}@127.0.0.1:{self.port}/{database}", "password": PASSWORD}

    def execute(self, sql, database="default"):
        self._owner.database = database
        self._owner.command(sql, settings={"create_table_empty_primary_key_by_default": 1})

    def query(self, sql, database="default"):
        self._owner.database = database
        return self._owner.query(sql).result_rows

    @cached_property
    def _owner(self):
        import clickhouse_connect

        return clickhouse_connect.get_client(
            host="127.0.0.1", port=self.port, username="default", password=PASSWORD, autogenerate_session_id=False
        )

    def _unprivileged(self):
        """It runs on the tests' own interpreter, which another user may not be able to read."""
        return {"cwd": self.folder}
