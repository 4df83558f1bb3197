"""Named read tools over an HTTP source."""

import gzip
import json
import ssl

import pytest

from plantgate.core.errors import GateError, SetupError
from tests.support.api import serve_api
from tests.support.processes import free_port

pytestmark = pytest.mark.anyio


@pytest.fixture
def orders(site):
    request = {"path": "/assets/{asset_id}/orders/{kind}", "query": {"q": "{search}"}, "rows": "page.items"}
    parameters = {"asset_id": {"type": "asset"}, "kind": {"default": "open"}, "search": {"required": False}}
    site.config["tools"] = {
        "orders": {"description": "Work orders.", "source": "cmms", "request": request, "parameters": parameters}
    }
    site.config["roles"]["assistant"]["tools"].append("orders")
    site.api.answer = lambda _: (200, {"page": {"items": []}})
    return request


async def test_rows_come_back_as_a_table_with_exact_values(site, orders):
    items = '[{"id": 1798761600123456789, "cost": 70000000000000000.0001}, {"id": 2, "note": "温度", "tags": [1]}]'
    site.api.answer = lambda _: (200, f'{{"page": {{"items": {items}}}}}'.encode(), {"set-cookie": "session=1"})
    await site.open()
    assert await site.ask("orders", asset_id="north gateway") == {
        "truncated": False,
        "source": "cmms",
        "columns": ["id", "cost", "note", "tags"],
        "types": ["integer", "decimal", "text", "array"],
        "rows": [["1798761600123456789", "70000000000000000.0001", None, None], [2, None, "温度", [1]]],
    }
    await site.ask("orders", asset_id="GW-7", kind="a?b#c", search="x&admin=1")
    first, second = site.api.received
    assert first.path == "/api/assets/GW-7/orders/open"
    assert second.path == "/api/assets/GW-7/orders/a%3Fb%23c?q=x%26admin%3D1"
    assert (second.headers["authorization"], second.headers["cookie"]) == ("Bearer cmms-credential", None)


async def test_nothing_is_sent_for_another_tenants_asset_or_a_climbing_path(site, orders):
    await site.open()
    assert (await site.ask("orders", "acme-bot", asset_id="GW-9"))["error"] == "not_found"
    climbing = await site.ask("orders", "acme-bot", asset_id="GW-7", kind="../../GW-9/orders")
    assert climbing["error"] == "invalid_arguments"
    assert site.api.received == []


async def test_an_answer_says_when_it_is_not_everything(site, orders):
    orders |= {"next": "@odata.nextLink", "columns": ["who.name"]}
    await site.open()

    async def truncated(count, headers=(), **fields):
        site.api.answer = lambda _: (200, {"page": {"items": [{"who": {"name": "a"}}] * count}, **fields}, headers)
        answer = await site.ask("orders", asset_id="GW-7")
        assert (answer["columns"], answer["rows"]) == (["who.name"], [["a"]] * min(count, 200))
        return answer["truncated"]

    assert [await truncated(count) for count in (0, 199, 200, 201)] == [False, False, False, True]
    assert await truncated(1, {"link": '</page/2>; rel="next"'})
    assert await truncated(1, **{"@odata.nextLink": "/page/2"})


async def test_an_echoed_credential_is_hidden_and_an_ordinary_header_is_not(site, orders):
    site.config["sources"]["cmms"] = {
        "url": f"{site.api.url}/api?api_key=in/the-url&api-version=2026-03-01",
        "headers": {"X-Site": "rotterdam", "X-Version": "4", "X-Odd": "0123456789abcdefghijklmn"},
    }
    row = {"site": "rotterdam", "due": "2026-03-01", "odd": "0123456789abcdefghijklmn"}
    site.api.answer = lambda received: (200, {"page": {"items": [row | {"self": received.path}]}})
    await site.open()
    [[*values, link]] = (await site.ask("orders", asset_id="GW-7", search="x"))["rows"]
    assert (values, "api_key=***&" in link) == (["rotterdam", "2026-03-01", "***"], True)
    site.api.answer = lambda _: (404, b"")
    assert "HTTP 404" in (await site.ask("orders", asset_id="GW-7"))["message"]


async def test_bad_responses_are_clear_errors(site, orders):
    await site.open()
    for answer, code, cause in (
        ((302, b"", {"location": "/elsewhere"}), "query_failed", "redirects are not followed"),
        ((401, b"bad token cmms-credential"), "source_unavailable", "bad token ***"),
        ((404, b""), "not_found", "HTTP 404"),
        ((500, b"x" * 100_000), "source_unavailable", "HTTP 500"),
        ((200, b"<html>"), "query_failed", "not JSON"),
        ((200, b"[" * 100_000), "query_failed", "not JSON"),
        ((200, {"data": []}), "query_failed", "no page.items. It has: data"),
        ((200, b" " * 4_000_001), "query_failed", "more than 4000000 bytes"),
        ((200, gzip.compress(b" " * 20_000_000, 1), {"content-encoding": "gzip"}), "query_failed", "more than"),
        ((200, b"plain", {"content-encoding": "gzip"}), "source_unavailable", "unavailable"),
        (None, "source_unavailable", "unavailable"),
    ):
        site.api.answer = lambda _, answer=answer: answer
        error = await site.ask("orders", asset_id="GW-7")
        assert (error["error"], cause in error["message"], len(json.dumps(error)) < 1000) == (code, True, True), error
    assert not any("elsewhere" in each.path for each in site.api.received)


async def test_a_slow_api_is_a_timeout(site, orders):
    site.config["limits"]["timeout"] = "300ms"
    site.api.answer = site.api.hold
    assert (await (await site.open()).ask("orders", asset_id="GW-7"))["error"] == "timeout"


async def test_a_certificate_is_verified_and_a_login_is_sent(site, orders, authority):
    identity = authority.issue("127.0.0.1")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(identity.cert, identity.key)
    with serve_api(context) as api:
        api.answer = site.api.answer
        site.config["sources"]["cmms"] = {"url": f"{api.url}/v1/?site=north", "username": "u", "password": "p@ss:word"}
        assert "tls_ca" in (await (await site.open()).ask("orders", asset_id="GW-7"))["hint"]
        site.config["sources"]["cmms"]["tls_ca"] = str(identity.ca)
        assert (await (await site.open()).ask("orders", asset_id="GW-7", search="a"))["rows"] == []
    [sent] = api.received
    assert sent.path == "/v1/assets/GW-7/orders/open?site=north&q=a"
    assert sent.headers["authorization"] == "Basic dTpwQHNzOndvcmQ="


async def test_ping(site):
    site.config["sources"]["down"] = {"url": f"http://127.0.0.1:{free_port()}"}
    site.api.answer = lambda _: (404, b"")
    sources = (await site.open()).runtime.gate.services.sources
    await sources["cmms"].ping()
    with pytest.raises(GateError, match="Source down is unavailable"):
        await sources["down"].ping()


async def test_an_undeclared_slot_is_a_config_error(site, orders):
    orders["path"] = "/assets/{asset}"
    with pytest.raises(SetupError, match="Did you mean asset_id"):
        await site.open()
