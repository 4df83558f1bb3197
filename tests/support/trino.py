"""A throwaway single-node Trino, from the installation that PLANTGATE_TEST_TRINO_HOME names."""

import os
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.processes import ServerProcess, find_program

HOME = os.environ.get("PLANTGATE_TEST_TRINO_HOME")
RULES = '{"catalogs": [{"user": "reader", "allow": "read-only"}, {"allow": "all"}]}'


class TrinoServer(ServerProcess):
    """It has one catalog, `memory`. The user `reader` can only read it."""

    start_seconds = 300

    def __init__(self):
        if not HOME:
            pytest.skip("PLANTGATE_TEST_TRINO_HOME is not set")
        super().__init__()

    def prepare(self):
        self.run("mkdir", "-p", "etc/catalog", "plugin")
        (self.folder / "plugin/memory").symlink_to(Path(HOME, "plugin/memory"))
        self.write("etc/catalog/memory.properties", "connector.name=memory\nmemory.max-data-per-node=512MB\n")
        self.write("etc/rules.json", RULES)
        self.write("etc/access-control.properties", "access-control.name=file\nsecurity.config-file=etc/rules.json\n")
        self.write(
            "etc/config.properties",
            f"http-server.http.port={self.port}\ndiscovery.uri=http://127.0.0.1:{self.port}\n"
            "node.environment=test\nnode.bind-ip=127.0.0.1\nnode.internal-address=127.0.0.1\n"
            "http-server.log.enabled=false\nweb-ui.enabled=false\nplugin.dir=plugin\n",
        )

    def command(self):
        # A conda environment keeps its Java two folders above the server.
        java = find_program("java", Path(HOME, "../../bin"))
        options = ["-Xmx2G", "-XX:+UseG1GC", "-XX:TieredStopAtLevel=1", "-Djdk.attach.allowAttachSelf=true"]
        return [java, *options, "-Dconfig=etc/config.properties", "-cp", f"{HOME}/lib/*", "io.trino.server.TrinoServer"]

    def is_ready(self):
        from trino.exceptions import TrinoQueryError

        if "SERVER STARTED" not in (self.folder / "log").read_text():
            return False
        # For some seconds more, it has no node to run a query on.
        try:
            self.query("create table if not exists probe as select 1 as n")
            return self.query("select sum(n) from probe") == [(1,)]
        except TrinoQueryError:
            return False

    def url(self, schema="default", user="admin"):
        return f"trino://{user}@127.0.0.1:{self.port}/memory/{schema}"

    def query(self, sql, schema="default", parameters=None):
        from trino.dbapi import connect

        with closing(connect("127.0.0.1", self.port, "admin", catalog="memory", schema=schema, timezone="UTC")) as link:
            return [tuple(row) for row in link.cursor().execute(sql, parameters).fetchall()]
