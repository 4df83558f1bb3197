from datetime import UTC, datetime

import pytest

from plantgate.core.errors import Code
from tests.support.certificates import Authority
from tests.support.sources import attempt, failure
from tests.support.waiting import eventually

OpcUaServer = pytest.importorskip("tests.support.opcua", reason="asyncua is not installed").OpcUaServer

pytestmark = pytest.mark.anyio

THEN = datetime(2026, 3, 1, 9, tzinfo=UTC)


def press(*names):
    return [{"asset": "PRESS-01", "metrics": {name: f"ns=2;s={name}" for name in names}, "units": {names[0]: "bar"}}]


async def readings(source):
    return {r.metric: (r.value, r.quality, r.time, r.unit) for r in await source.latest(["PRESS-01", "OTHER"])}


async def test_values_come_with_quality_and_source_time_and_outlive_a_restart(make_source):
    server = OpcUaServer()
    source = make_source(server.url, press("pressure", "running", "flow", "level", "recipe"))
    assert (await failure(source.ping())).code is Code.SOURCE_UNAVAILABLE

    async with server:
        await server.set("pressure", 4.2, time=THEN, kind="Float")
        await server.set("running", True, time=THEN)
        await server.set("flow", 7, "UncertainLastUsableValue", THEN)
        await server.set("level", 1.0, "BadSensorFailure", THEN)
        await server.set("recipe", "A-17", time=THEN)

        found = await eventually(lambda: attempt(readings(source)))
        assert found.pop("level")[1:3] == ("bad", THEN)
        assert found == {
            "pressure": (4.2, "good", THEN, "bar"),
            "running": (1.0, "good", THEN, None),
            "flow": (7.0, "uncertain", THEN, None),
            "recipe": (None, "bad", THEN, None),
        }

        misspelt = make_source(server.url, press("presure"))
        assert (await readings(misspelt))["presure"][:2] == (None, "bad")
        assert "ns=2;s=presure" in (await failure(misspelt.ping())).message
        malformed = make_source(server.url, [{"asset": "PRESS-01", "metrics": {"pressure": "Press.Pressure"}}])
        assert "malformed" in (await failure(malformed.ping())).message
        many = make_source(
            server.url, [{"asset": "PRESS-01", "metrics": {f"m{n}": "ns=2;s=pressure" for n in range(250)}}]
        )
        assert [reading.value for reading in await many.latest(["PRESS-01"])] == [4.2] * 250

    assert (await failure(readings(source))).code is Code.SOURCE_UNAVAILABLE
    restarted = OpcUaServer()
    restarted.url = server.url
    async with restarted:
        await restarted.set("pressure", 5.0)
        assert (await eventually(lambda: attempt(readings(source))))["pressure"][0] == 5.0


async def test_certificates_and_credentials(make_source, authority, tmp_path):
    identity = authority.issue("server", application="urn:freeopcua:python:server")
    own = authority.issue("client", application="urn:plantgate:client")
    async with OpcUaServer(identity, login=("reader", "a@b#c/d%41;e}$f g")) as server:
        await server.set("pressure", 4.2)

        def source(url=server.url, **changes):
            login = {"username": "reader", "password": "a@b#c/d%41;e}$f g", "tls_cert": own.cert, "tls_key": own.key}
            return make_source(url, press("pressure"), **login | changes)

        for trusting in (source(tls_ca=identity.ca), source(tls_ca=identity.cert), source(tls="unverified")):
            assert (await readings(trusting))["pressure"][0] == 4.2
        for doubting in (
            source(),
            source(tls_ca=Authority(tmp_path, "stranger").ca),
            source(server.url.replace("127.0.0.1", "localhost"), tls_ca=identity.ca),
        ):
            assert "not trusted" in (await failure(doubting.ping())).message
        assert "`password`" in (await failure(source(tls_ca=identity.ca, password="not-this-one").ping())).hint
        assert "tls_cert" in (await failure(source(tls="verify", tls_cert=None, tls_key=None).ping())).hint
        assert "tls_cert" in (await failure(source(tls_cert=None, tls_key=None).ping())).hint
        curved = authority.issue("curved")
        for keys in (
            {"tls_key": own.cert},
            {"tls_key": identity.key},
            {"tls_cert": curved.cert, "tls_key": curved.key},
        ):
            assert "tls_key" in (await failure(source(tls="unverified", **keys).ping())).hint
        (both := tmp_path / "both.pem").write_text(own.cert.read_text() + own.key.read_text())
        assert (await readings(source(tls="unverified", tls_cert=both, tls_key=None)))["pressure"][0] == 4.2
