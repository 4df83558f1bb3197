"""What reaches a broker, an API or a database, and what each of their answers means."""

import json

import pytest

from tests.support.actions import until
from tests.support.processes import free_port
from tests.support.servers import only

pytestmark = pytest.mark.anyio

HOSTILE = 'x", "command": "wipe\n{gateway_id} \'); --'


async def test_a_publish_is_qos_1_not_retained_and_keeps_text_as_text(site, mosquitto):
    site.config["sources"]["broker"] = {"url": mosquitto.url}
    site.action["parameters"]["delay"] = {"type": "integer", "default": 5}
    payload = {"command": "restart", "why": "Because {reason}", "delay": "{delay}", "id": "{action_id}"}
    site.action["run"] = {"source": "broker", "topic": "plant/{gateway_id}/cmd", "payload": payload}
    await site.open()
    with mosquitto.listen() as messages:
        done = await site.carry_out("restart_gateway", gateway_id="GW-7", reason=HOSTILE)
        assert await site.restart(reason=HOSTILE) == done
        mosquitto.publish("end", "")
        await until(lambda: messages and messages[-1].topic == "end")
    sent, _ = messages
    assert (sent.topic, sent.qos, done["status"]) == ("plant/GW-7/cmd", 1, "done")
    assert json.loads(sent.payload) == payload | {"why": f"Because {HOSTILE}", "delay": 5, "id": done["action_id"]}
    with mosquitto.listen() as retained:
        mosquitto.publish("end", "")
        await until(lambda: retained)
    assert [message.topic for message in retained] == ["end"]


async def test_a_value_that_would_leave_its_topic_level_is_refused_at_the_preview(site):
    site.config["sources"]["broker"] = {"url": f"mqtt://127.0.0.1:{free_port()}"}
    site.action["run"] = {"source": "broker", "topic": "plant/{reason}/{action_id}", "payload": "STOP {note}"}
    site.action["parameters"]["note"] = {"default": "now"}
    await site.open()
    assert (await site.restart(reason="a", note="now\nWIPE"))["error"] == "invalid_arguments"
    for reason in ("+", "#", "a/b", "$SYS", "", None):
        assert (await site.restart(reason=reason))["error"] == "invalid_arguments"
    assert (await site.carry_out("restart_gateway", gateway_id="GW-7", reason="a"))["status"] == "failed"


async def test_a_time_typed_without_a_zone_is_sent_with_the_plants(site):
    site.config["timezone"] = "Europe/Berlin"
    site.action["parameters"]["due"] = {"format": "date-time"}
    site.action["run"]["request"]["body"] = {"due": "{due}", "text": "By {due}"}
    await site.open()
    await site.carry_out("restart_gateway", gateway_id="GW-7", due="2026-03-01T10:00")
    assert site.api.writes[0].body == {"due": "2026-03-01T10:00:00+01:00", "text": "By 2026-03-01T10:00:00+01:00"}
    assert (await site.restart(key="k2", due="0001-01-01T10:00"))["error"] == "invalid_arguments"


@only("sqlite", "postgres")
async def test_a_sql_effect_binds_its_values(site, engine):
    engine.create("orders", {"tag": "text", "reason": "text", "action_id": "text", "due": "timestamp"}, [])
    site.config["sources"]["commands"] = json.loads(engine.source(writable=True, timezone="Europe/Berlin"))
    site.action["parameters"]["due"] = {"format": "date-time"}
    site.action["run"] = {
        "source": "commands",
        "sql": "insert into orders values (:gateway_id, :reason, :action_id, :due)",
    }
    await site.open()
    done = await site.carry_out("restart_gateway", gateway_id="GW-7", reason=HOSTILE, due="2026-03-01T09:00:00Z")
    assert done["result"] == {"rows_changed": 1}
    [(*row, due)] = engine.query("select * from orders")
    assert (*row, str(due)) == ("GW-7", HOSTILE, done["action_id"], "2026-03-01 10:00:00")


async def test_a_statement_that_the_database_rejects_has_failed(site):
    site.action["run"] = {"source": "commands", "sql": "insert into equipment (tag) values (:gateway_id)"}
    failed = await (await site.open()).carry_out("restart_gateway", gateway_id="GW-7")
    assert failed["status"] == "failed"
    assert "UNIQUE" in failed["notice"]


async def test_each_http_answer_gives_an_honest_status_and_is_sent_once(site):
    await site.open()
    expected = {204: "done", 301: "failed", 303: "unknown", 307: "failed", 409: "failed", 500: "unknown"}
    expected |= {503: "failed", 504: "unknown", None: "unknown"}
    found = {}
    for code in expected:
        site.api.answer = lambda _, code=code: code and (code, b"", {"location": f"{site.api.url}/elsewhere"})
        found[code] = (await site.carry_out("restart_gateway", key=str(code), gateway_id="GW-7"))["status"]
        assert (await site.restart(key=str(code)))["status"] == found[code]
    assert found == expected
    assert [each.path for each in site.api.received] == ["/api/gateways/GW-7/restart"] * len(expected)


async def test_an_api_that_cannot_be_reached_has_failed(site):
    site.config["sources"]["cmms"]["url"] = f"http://127.0.0.1:{free_port()}"
    assert (await (await site.open()).carry_out("restart_gateway", gateway_id="GW-7"))["status"] == "failed"


async def test_a_result_is_capped_and_holds_no_credential(site):
    site.api.answer = lambda received: (200, {"echo": received.headers["authorization"], "log": "x" * 500_000})
    done = await (await site.open()).carry_out("restart_gateway", gateway_id="GW-7", reason=HOSTILE)
    assert site.api.writes[0].body == {"reason": HOSTILE}
    assert (next(iter(done)), done["status"], done["result"]["body"]["echo"]) == ("truncated", "done", "Bearer ***")
    assert len(json.dumps(done)) < 40_000
