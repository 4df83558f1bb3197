"""The `sources` section: one vocabulary for every engine."""

import os
import re
from ipaddress import ip_address
from pathlib import Path
from typing import Literal, Self
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from pydantic import Field, PrivateAttr, SecretStr, ValidationInfo, model_validator

from plantgate.config.base import ConfigPath, Section, Zone, config_folder
from plantgate.config.files import FileTable
from plantgate.core.query import Dialect
from plantgate.core.secrets import remember_secret
from plantgate.core.suggest import did_you_mean

ENGINE_OF_SCHEME = {
    "postgresql": "postgres", "postgres": "postgres", "sqlite": "sqlite", "duckdb": "duckdb",
    "mysql": "mysql", "mariadb": "mysql", "sqlserver": "sqlserver", "clickhouse": "clickhouse",
    "trino": "trino", "mqtt": "mqtt", "mqtts": "mqtt", "opc.tcp": "opcua", "http": "http", "https": "http",
}  # fmt: skip

DIALECT_OF_ENGINE: dict[str, Dialect] = {
    "postgres": "postgres", "sqlite": "sqlite", "duckdb": "duckdb", "files": "duckdb", "mysql": "mysql",
    "sqlserver": "tsql", "clickhouse": "clickhouse", "trino": "trino",
}  # fmt: skip

TlsMode = Literal["verify", "unverified", "off"]

# So that a URL copied from another PostgreSQL client never gets less protection than it asks for.
_TLS_OF_SSLMODE: dict[str, TlsMode] = {
    "disable": "off", "require": "verify", "verify-ca": "verify", "verify-full": "verify",
}  # fmt: skip
_KEY_OF_URL_OPTION = {"sslrootcert": "tls_ca", "sslcert": "tls_cert", "sslkey": "tls_key", "password": "password"}


class SourceSettings(Section):
    url: SecretStr | None = None
    """Where the database, broker or API is."""
    files: dict[str, FileTable] | None = None
    """Table names and the files that hold them."""
    username: str | None = None
    password: SecretStr | None = None
    authentication: Literal["password", "entra-default", "entra-managed-identity", "entra-service-principal"] = (
        "password"
    )
    """How to sign in to SQL Server."""
    headers: dict[str, SecretStr] = Field(default_factory=dict)
    """Sent with every request to an HTTP source."""
    tls: TlsMode | None = None
    """By default a connection to another host is encrypted and its certificate verified."""
    tls_ca: ConfigPath | None = None
    """A private certificate authority to trust."""
    tls_cert: ConfigPath | None = None
    """A client certificate."""
    tls_key: ConfigPath | None = None
    """The client certificate's key."""
    timezone: Zone | None = None
    """The zone of stamps stored without one."""
    functions: tuple[str, ...] = ()
    """Allowed in free SQL, beyond the built-in list."""
    writable: bool = False
    """For actions only: no tool can read a writable source."""
    connections: int = Field(default=8, ge=1, le=256)
    """The most connections that one process opens."""

    _folder: Path = PrivateAttr()

    @property
    def address(self) -> SplitResult:
        return urlsplit(self.url.get_secret_value() if self.url else "")

    @property
    def engine(self) -> str:
        return "files" if self.files is not None else ENGINE_OF_SCHEME[self.address.scheme]

    @property
    def dialect(self) -> Dialect | None:
        return DIALECT_OF_ENGINE.get(self.engine)

    @property
    def database_file(self) -> Path:
        """The file that a sqlite: or duckdb: URL names."""
        return self._folder / unquote(self.address.path[1:])

    @property
    def login(self) -> tuple[str | None, str | None]:
        """The username and password, from their own keys or else from the URL."""
        address = self.address
        password = self.password.get_secret_value() if self.password else unquote(address.password or "")
        return self.username or unquote(address.username or "") or None, password or None

    @property
    def tls_mode(self) -> TlsMode:
        """`tls`, or else: on unless the host is this machine or the scheme itself means plain text."""
        scheme = self.address.scheme
        if self.tls:
            return self.tls
        options = dict(parse_qsl(self.address.query))
        if options.get("sslmode") in _TLS_OF_SSLMODE:
            return _TLS_OF_SSLMODE[options["sslmode"]]
        if self.tls_ca or self.tls_cert or scheme in ("mqtts", "https"):
            return "verify"
        host = self.address.hostname
        if self.engine == "postgres":
            host = host or options.get("host") or os.environ.get("PGHOST")
        return "off" if scheme in ("mqtt", "http") or _is_this_machine(host) else "verify"

    @property
    def credentials(self) -> list[str]:
        """The password, and what looks like one in a header or the URL. Hiding a site or a version would spoil data."""
        sent = [(name, value.get_secret_value()) for name, value in self.headers.items()]
        if self.engine == "http":
            sent += parse_qsl(self.address.query)
        words = [(name, word) for name, value in sent for word in value.split()[-1:]]
        found = [word for name, word in words if _looks_secret(name, word)]
        return [*filter(None, [self.login[1]]), *found]

    @model_validator(mode="after")
    def _locate(self, info: ValidationInfo) -> Self:
        self._folder = config_folder(info)
        if (self.url is None) == (self.files is None):
            raise ValueError("A source needs either `url` or `files`. Give exactly one.")
        if self.url is not None:
            self._check_url()
        self._check_keys()
        for secret in self.credentials:
            remember_secret(secret)
        return self

    def _check_url(self) -> None:
        # The URL is never quoted back: a malformed one may hold a password anywhere.
        try:
            address = self.address
            address.port  # noqa: B018 - parsing it is the check
            beyond_host = address.path + address.query.partition("=")[0] + address.fragment
            well_formed = address.scheme in ("sqlite", "duckdb") or "@" not in beyond_host
        except ValueError:
            well_formed = False
        if not well_formed:
            raise ValueError("The URL is malformed. If it holds a password, move that to the `password` key.")
        if address.scheme not in ENGINE_OF_SCHEME:
            known = f"Start it with one of: {', '.join(ENGINE_OF_SCHEME)}."
            raise ValueError(f"The URL's scheme is unknown. {did_you_mean(address.scheme, ENGINE_OF_SCHEME, known)}")
        if self.engine in ("sqlite", "duckdb") and (address.netloc or len(address.path) < 2):
            raise ValueError(
                f"The URL names no file. Write {address.scheme}:///plant.db for a file beside the config, "
                f"or {address.scheme}:////srv/plant.db for an absolute path."
            )
        if self.engine not in ("sqlite", "duckdb", "postgres") and not address.hostname:
            raise ValueError(f"The URL names no host. Write it like {address.scheme}://host.example.")
        for option, _ in parse_qsl(address.query):
            if self.dialect and option in _KEY_OF_URL_OPTION:
                raise ValueError(f"Take {option} out of the URL, and give it as `{_KEY_OF_URL_OPTION[option]}`.")

    def _check_keys(self) -> None:
        """A key that the engine would ignore may be protection that the operator believes they have."""
        if self.headers and self.engine != "http":
            raise ValueError("Only an HTTP source takes `headers`. Remove them.")
        if self.authentication != "password" and self.engine != "sqlserver":
            raise ValueError("Only a SQL Server source takes `authentication`. Remove it.")
        if self.writable and self.dialect == "duckdb":
            raise ValueError("Files and DuckDB are read-only. Remove `writable`, and run actions on another database.")
        if self.tls_key and not self.tls_cert:
            raise ValueError("`tls_key` needs its certificate. Add `tls_cert`.")
        if self.address.scheme in ("mqtts", "https") and self.tls == "off":
            raise ValueError(f"{self.address.scheme} means TLS. Remove `tls: off`, or drop the scheme's final s.")
        if self.address.scheme == "http" and self.tls_mode != "off":
            raise ValueError("An http URL is never encrypted. Start it with https, or remove the `tls` keys.")


def _looks_secret(name: str, value: str) -> bool:
    if name.lower().startswith(("accept", "content-", "user-agent")):
        return False
    return len(value) >= 20 or bool(
        re.search("auth|key|token|secret|pass|pwd|cookie|session|sig|credential", name, re.I)
    )


def _is_this_machine(host: str | None) -> bool:
    if not host or host == "localhost" or unquote(host).startswith("/"):
        return True
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return False
