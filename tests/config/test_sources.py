import pytest
from pydantic import ValidationError

from plantgate.config.sources import SourceSettings


@pytest.mark.parametrize(
    ("url", "settings", "mode"),
    [
        ("postgresql://db.example/erp", {}, "verify"),
        ("postgresql://10.0.0.7/erp?sslmode=prefer", {}, "verify"),
        ("postgresql:///erp?host=db.example", {}, "verify"),
        ("postgresql://db.example/erp", {"tls": "off"}, "off"),
        ("postgresql://db.example/erp?sslmode=disable", {}, "off"),
        ("postgresql://localhost/erp", {}, "off"),
        ("postgresql://[::1]/erp", {}, "off"),
        ("postgresql:///erp?host=/run/postgresql", {}, "off"),
        ("postgresql://localhost/erp?sslmode=require", {}, "verify"),
        ("mysql://127.0.0.1/erp", {"tls_ca": "ca.pem"}, "verify"),
        ("mqtt://broker.example", {}, "off"),
        ("mqtts://localhost", {}, "verify"),
        ("opc.tcp://plc.example", {}, "verify"),
    ],
)
def test_a_connection_to_another_host_is_verified_by_default(url, settings, mode):
    assert SourceSettings(url=url, **settings).tls_mode == mode


@pytest.mark.parametrize(
    ("url", "settings", "fix"),
    [
        ("postgresql://reader:MARKED#x@db.example/erp", {}, "`password`"),
        ("postgresql://reader:12/MARKED@db.example/erp", {}, "`password`"),
        ("postgresql://reader:12?MARKED@db.example/erp", {}, "`password`"),
        ("postgresql://db.example/erp?password=MARKED", {}, "`password`"),
        ("postgresql://db.example/erp?sslrootcert=ca.pem", {}, "`tls_ca`"),
        ("postgressql://reader:MARKED@db.example/erp", {}, "postgresql"),
        ("sqlite://plant.db", {}, "sqlite:///plant.db"),
        ("duckdb:///plant.duckdb", {"writable": True}, "Remove `writable`"),
        ("mqtt:broker.example", {}, "mqtt://"),
        ("mqtts://broker.example", {"tls": "off"}, "Remove `tls: off`"),
        ("http://cmms.example", {"tls_ca": "ca.pem"}, "https"),
        ("mqtts://broker.example", {"tls_key": "own.key"}, "`tls_cert`"),
        ("mqtts://broker.example", {"headers": {"a": "MARKED"}}, "`headers`"),
        ("mysql://db.example/erp", {"authentication": "entra-default"}, "SQL Server"),
    ],
)
def test_a_mistake_names_its_fix_and_no_password(url, settings, fix):
    with pytest.raises(ValidationError) as caught:
        SourceSettings(url=url, **settings)

    assert fix in str(caught.value)
    assert "MARKED" not in str(caught.value)
