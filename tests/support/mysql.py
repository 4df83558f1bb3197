"""A throwaway MariaDB, or the MySQL whose `mysqld` PLANTGATE_TEST_MYSQLD names."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor

import asyncmy

from tests.support.processes import ServerProcess, find_program

MYSQLD = os.environ.get("PLANTGATE_TEST_MYSQLD")


class MySqlServer(ServerProcess):
    """`root` needs no password. Its methods block, and may be called from async tests too."""

    def __init__(self, identity=None):
        super().__init__()
        self._identity = identity
        self._options = ["--no-defaults"]

    def prepare(self):
        self._options.append(f"--datadir={self.folder / 'data'}")
        if MYSQLD:
            self.run(MYSQLD, *self._options, "--initialize-insecure")
            self._options += ["--mysqlx=OFF", "--skip-log-bin", *["--tls-version="] * (not self._identity)]
        else:
            self._options.append("--innodb-log-file-size=16M")
            install = find_program("mariadb-install-db")
            self.run(install, *self._options, "--auth-root-authentication-method=normal", "--skip-test-db")
        if self._identity:
            self._options.append(f"--ssl-cert={self.write('server.crt', self._identity.cert.read_text())}")
            self._options.append(f"--ssl-key={self.write('server.key', self._identity.key.read_text())}")

    def command(self):
        return [
            MYSQLD or find_program("mariadbd"),
            *self._options,
            "--bind-address=127.0.0.1",
            f"--port={self.port}",
            f"--socket={self.folder / 'socket'}",
            "--character-set-server=utf8mb4",
            "--max-allowed-packet=64M",
            "--innodb-flush-log-at-trx-commit=0",
        ]

    def url(self, database="", user="root"):
        return f"mysql://{user}@127.0.0.1:{self.port}/{database}"

    def query(self, sql, database=None, rows=None):
        """With `rows`, runs the statement for each of them."""

        async def connected():
            async with (
                asyncmy.connect(
                    host="127.0.0.1",
                    port=self.port,
                    user="root",
                    database=database,
                    autocommit=True,
                    init_command="SET time_zone = '+00:00'",
                ) as connection,
                connection.cursor() as cursor,
            ):
                await (cursor.execute(sql) if rows is None else cursor.executemany(sql, rows))
                result = list(await cursor.fetchall())
                while await cursor.nextset():
                    pass
                return result

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, connected()).result()
