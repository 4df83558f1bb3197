import asyncio

import pytest

from plantgate.core.errors import Code
from plantgate.sources.base import OutcomeUnknownError
from plantgate.sources.mqtt import link
from tests.support.mosquitto import Mosquitto
from tests.support.proxy import Proxy
from tests.support.sources import attempt, deadline, failure
from tests.support.waiting import eventually

pytestmark = pytest.mark.anyio

LIVE = [{"topic": "plant/{asset}/{metric}"}]


async def values(source, asset="T-4"):
    return {reading.metric: reading.value for reading in await source.latest([asset])}


async def hears(source, **expected):
    async def matches():
        return await attempt(values(source)) == expected

    await eventually(matches)


async def command(source, topic="plant/GW-7/cmd", seconds=30):
    await source.publish(topic, b"restart", deadline(seconds), idempotency_key="key-1")


async def test_the_first_call_waits_for_retained_values_whose_age_is_unknown(mosquitto, make_source):
    mosquitto.publish_all([(f"plant/T-{n}/temp", n) for n in range(500)], retain=True)
    source = make_source(mosquitto.url, LIVE)

    found = await source.latest([f"T-{n}" for n in range(500)])

    assert [(reading.value, reading.time) for reading in found] == [(n, None) for n in range(500)]
    assert len(await source.assets()) == 500


async def test_two_servers_with_one_config_both_hear_and_outlive_a_restart(mosquitto, make_source):
    sources = [make_source(mosquitto.url, LIVE) for _ in range(2)]
    await asyncio.gather(*(source.ping() for source in sources))
    mosquitto.publish("plant/T-4/temp", "91.3")
    for source in sources:
        await hears(source, temp=91.3)

    mosquitto.stop()

    async def is_down(source):
        return await attempt(values(source)) is None

    for source in sources:
        await eventually(lambda source=source: is_down(source))
        assert (await failure(values(source))).code is Code.SOURCE_UNAVAILABLE

    mosquitto.start()
    for source in sources:
        await hears(source, temp=91.3)
    mosquitto.publish("plant/T-4/temp", "70")
    for source in sources:
        await hears(source, temp=70)


async def test_junk_spoils_a_reading_but_invents_none(mosquitto, make_source):
    source = make_source(mosquitto.url, LIVE)
    await source.ping()

    messages = {
        "a": [1, b""],
        "b": [2, b"\xff\x00"],
        "c": [3, "9" * 3_000_000],
        "cmd": ['{"command": "restart"}'],
        "d": [4],
    }
    sends = [(f"plant/T-4/{metric}", payload) for metric, payloads in messages.items() for payload in payloads]
    await asyncio.to_thread(mosquitto.publish_all, sends)

    await hears(source, a=None, b=None, c=3, d=4)


async def test_a_silent_link_is_noticed(mosquitto, make_source, monkeypatch):
    monkeypatch.setattr(link, "_KEEPALIVE_SECONDS", 1)
    with Proxy(mosquitto.port) as proxy:
        source = make_source(f"mqtt://127.0.0.1:{proxy.port}", LIVE)
        await source.ping()
        proxy.stall()

        async def is_down():
            return await attempt(values(source)) is None

        await eventually(is_down)
        proxy.resume()
        await hears(source)


async def test_tls_and_credentials(make_source, authority, mosquitto):
    identity, password = authority.issue("broker"), "a@b#c/d%41;e}$f g"
    with Mosquitto(("reader", password), identity) as broker:
        broker.publish("plant/T-4/temp", "91.3", retain=True)

        def source(url=broker.url, **changes):
            return make_source(url, LIVE, **{"username": "reader", "password": password} | changes)

        assert await values(source(tls_ca=identity.ca)) == {"temp": 91.3}
        await command(source(tls="unverified"))
        assert "tls_ca" in (await failure(source().ping())).hint
        assert "`password`" in (await failure(source(tls_ca=identity.ca, password="not-this-one").ping())).hint
        assert "`tls: verify`" in (await failure(source(broker.url.replace("mqtts", "mqtt")).ping())).hint
        assert "`tls: off`" in (await failure(source(mosquitto.url, tls="unverified").ping())).hint


async def test_a_client_certificate(make_source, authority):
    identity, own = authority.issue("broker"), authority.issue("client")
    with Mosquitto(identity=identity, options=["require_certificate true"]) as broker:
        await make_source(broker.url, tls_ca=identity.ca, tls_cert=own.cert, tls_key=own.key).ping()

        assert "tls_cert" in (await failure(make_source(broker.url, tls_ca=identity.ca).ping())).hint


async def test_a_command_goes_at_qos_1_and_is_not_retained(mosquitto, make_source):
    source = make_source(mosquitto.url)
    with mosquitto.listen() as messages:
        await command(source)
        [message] = await eventually(lambda: messages)
    with mosquitto.listen() as later:
        mosquitto.publish("marker", "")
        await eventually(lambda: later)

    assert (message.topic, message.payload, message.qos) == ("plant/GW-7/cmd", b"restart", 1)
    assert [message.topic for message in later] == ["marker"]


async def test_a_command_that_surely_did_not_go_is_an_error(make_source):
    with Mosquitto() as broker:
        broker.write("acl", "topic read #\n")
        broker.write("mosquitto.conf", (broker.folder / "mosquitto.conf").read_text() + "acl_file acl\n")
        broker.restart()
        source = make_source(broker.url)

        assert (await failure(command(source))).code is Code.REFUSED
        assert (await failure(command(source, "plant/+/cmd"))).code is Code.INVALID_ARGUMENTS
    assert (await failure(command(source))).code is Code.SOURCE_UNAVAILABLE


@pytest.mark.parametrize("ending", ["timeout", "cut"])
async def test_an_unconfirmed_command_is_unknown_and_never_sent_again(mosquitto, make_source, monkeypatch, ending):
    with Proxy(mosquitto.port) as proxy, mosquitto.listen() as messages:
        source = make_source(f"mqtt://127.0.0.1:{proxy.port}")
        publish = link.Link.publish

        def publish_unanswered(*arguments, **options):
            proxy.stall_replies()
            return publish(*arguments, **options)

        with monkeypatch.context() as patch:
            patch.setattr(link.Link, "publish", publish_unanswered)
            sending = asyncio.create_task(command(source, seconds=2 if ending == "timeout" else 30))
            await eventually(lambda: messages)
        if ending == "cut":
            proxy.cut()
        with pytest.raises(OutcomeUnknownError):
            await sending

        proxy.resume()
        await command(source, "marker")
        await eventually(lambda: messages[-1].topic == "marker")
    assert len(messages) == 2


async def test_a_broker_without_mqtt_5_gets_the_command_in_3_1_1(mosquitto, make_source):
    async def old_broker(reader, writer):
        """Answers a CONNECT of version 5 as a 3.1.1 broker must, and passes any other on to the real one."""
        connect = await reader.read(1000)
        if connect[8] == 5:
            writer.write(b"\x20\x02\x00\x01")
        else:
            replies, upstream = await asyncio.open_connection("127.0.0.1", mosquitto.port)
            upstream.write(connect)
            writer.write(await replies.read(1000))
            upstream.write(await reader.read(1000))
            writer.write(await replies.read(1000))
            upstream.close()
        writer.close()

    async with await asyncio.start_server(old_broker, "127.0.0.1", 0) as server:
        with mosquitto.listen() as messages:
            await command(make_source(f"mqtt://127.0.0.1:{server.sockets[0].getsockname()[1]}"))

            assert [message.payload for message in await eventually(lambda: messages)] == [b"restart"]
