"""A throwaway PostgreSQL, and PgBouncer in front of it.

with PostgresServer() as server:
    database = server.create_database()
    database.execute("create table ...")
"""

import asyncio
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import asyncpg

from tests.support.processes import ServerProcess, find_program


def postgres_program(name):
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: float(path.parent.name))
    return find_program(name, *reversed(installed))


@dataclass
class Database:
    """Reached as the superuser `admin`. Its methods block, and may be called from async tests too."""

    port: int
    name: str

    @property
    def url(self):
        return self.url_for("admin")

    def url_for(self, user, port=None):
        return f"postgresql://{user}@127.0.0.1:{port or self.port}/{self.name}"

    def execute(self, script):
        self.use(lambda connection: connection.execute(script))

    def query(self, sql, *parameters):
        return [tuple(row) for row in self.use(lambda connection: connection.fetch(sql, *parameters))]

    def use(self, work):
        """Awaits `work(asyncpg_connection)`."""

        async def connected():
            connection = await asyncpg.connect(self.url, ssl=False)
            try:
                return await work(connection)
            finally:
                await connection.close()

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, connected()).result()


class PostgresServer(ServerProcess):
    """`admin` needs no password; every other login does. `settings` go into postgresql.conf."""

    stop_signal = signal.SIGINT

    def __init__(self, identity=None, **settings):
        super().__init__()
        self._identity = identity
        self._settings = {"fsync": "off", "full_page_writes": "off", "unix_socket_directories": "", **settings}
        self._numbers = count(1)
        self.maintenance = Database(self.port, "postgres")

    def prepare(self):
        self.run(postgres_program("initdb"), "-D", "data", "-U", "admin", "-E", "UTF8", "--locale=C", "--no-sync")
        self.write("data/pg_hba.conf", "host all admin 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n")
        if self._identity:
            self.write("data/server.crt", self._identity.cert.read_text())
            self.write("data/server.key", self._identity.key.read_text())
            self._settings["ssl"] = "on"

    def command(self):
        options = [f"--{name}={value}" for name, value in self._settings.items()]
        return [postgres_program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), *options]

    def is_ready(self):
        status = self.folder / "data/postmaster.pid"
        return status.exists() and "ready" in status.read_text().split()

    def create_database(self, options=""):
        name = f"test_{next(self._numbers)}"
        self.maintenance.execute(f"create database {name} {options}")
        return Database(self.port, name)

    def drop_database(self, database):
        self.maintenance.execute(f"drop database {database.name} with (force)")


class PgBouncer(ServerProcess):
    """In transaction mode, with two server connections for all its clients."""

    stop_signal = signal.SIGKILL if hasattr(signal, "SIGKILL") else signal.SIGTERM

    def __init__(self, database):
        super().__init__()
        self._upstream = database.port
        self.database = Database(self.port, database.name)

    def prepare(self):
        self.write("users.txt", '"admin" ""\n')
        self.write(
            "pgbouncer.ini",
            f"[databases]\n* = host=127.0.0.1 port={self._upstream}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = trust\nauth_file = users.txt\npool_mode = transaction\ndefault_pool_size = 2\n"
            "server_round_robin = 1\n",
        )

    def command(self):
        return [find_program("pgbouncer"), "pgbouncer.ini"]
