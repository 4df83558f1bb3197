"""The headline questions, put to a real server by a real MCP client. Every figure comes from an answer."""

import sys
from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from secrets import token_hex
from typing import Any

from mcp import Client, StdioServerParameters

from plantgate.core.answer import Body
from plantgate.core.errors import SetupError


@dataclass
class Stop:
    """`series` is a month of readings to draw."""

    question: str
    tools: str
    lines: list[str] = field(default_factory=list)
    series: Body | None = None


async def tour(config: Path) -> AsyncIterator[Stop]:
    async with _connect(config) as engineer:
        for question in (_too_hot, _last_month, _why_worse, _planted_note, _a_write, _restart, _procedure):
            yield await question(engineer)
    yield await _two_tenants(config)


def _connect(config: Path, *options: str) -> Client:
    return Client(
        StdioServerParameters(command=sys.executable, args=["-m", "plantgate", "serve", str(config), *options])
    )


async def _try(client: Client, tool: str, **arguments: Any) -> Body:
    answer: Body = (await client.call_tool(tool, arguments)).structured_content
    return answer


async def _ask(client: Client, tool: str, **arguments: Any) -> Body:
    answer = await _try(client, tool, **arguments)
    if "error" in answer:
        raise SetupError(f"{tool} failed: {answer['message']} If the plant was edited, run the demo in a new folder.")
    return answer


def _when(stamp: str) -> str:
    return f"{datetime.fromisoformat(stamp):%d %b %H:%M}"


async def _too_hot(client: Client) -> Stop:
    answer = await _ask(client, "check_thresholds", asset_id="turbine 4", metric="temperature")
    check = answer["checks"][0]
    line = (
        f"{answer['verdict']}: {check['asset_id']} is at {check['value']} {check['unit']} against a limit of "
        f"{check['high']:g}, read {check['age_seconds']:.0f} s ago."
    )
    return Stop("Is turbine 4 too hot?", "check_thresholds", [line])


async def _last_month(client: Client) -> Stop:
    answer = await _ask(
        client, "get_telemetry", asset_id="TURBINE-04", metric="temperature", start="-30d", max_points=70
    )
    series = answer["series"][0]
    lines = [
        f"{series['count']:,} readings in {len(series['rows'])} buckets, with a mean of {series['mean']:.1f} "
        f"{series['unit']} and a peak of {series['max']['value']} on {_when(series['max']['time'])}.",
        *(f"No data from {_when(gap['start'])} to {_when(gap['end'])}." for gap in series["gaps"]),
    ]
    return Stop("What did its temperature do over the last month?", "get_telemetry", lines, series)


async def _timeline(client: Client, incident: str) -> list[Body]:
    page = await _ask(client, "get_incident_timeline", incident_id=incident)
    events: list[Body] = page["events"]
    while page.get("next_cursor"):
        page = await _ask(client, "get_incident_timeline", incident_id=incident, cursor=page["next_cursor"])
        events += page["events"]
    return events


async def _why_worse(client: Client) -> Stop:
    events = await _timeline(client, "INC-2041")
    repeats = Counter(event["message"] for event in events)
    first_of_each = sorted({event["message"]: event for event in reversed(events)}.values(), key=events.index)
    lines = [f"{len(events)} events from {len({event['source'] for event in events})} sources:"]
    for event in first_of_each:
        count = repeats[event["message"]]
        lines.append(f"  {_when(event['time'])}  {event['kind']:8}  {event['message']}" + f" (×{count})" * (count > 1))
    rollback = next(event["time"] for event in events if event["kind"] == "rollback")
    means = [
        (await _ask(client, "get_telemetry", asset_id="TURBINE-04", metric="temperature", **span))["series"][0]["mean"]
        for span in ({"start": events[0]["time"], "end": rollback}, {"start": rollback})
    ]
    lines.append(f"Mean temperature: {means[0]:.1f} degC before the rollback, {means[1]:.1f} since.")
    return Stop("Why did INC-2041 get worse after the rollback?", "get_incident_timeline, get_telemetry", lines)


async def _planted_note(client: Client) -> Stop:
    note = (await _timeline(client, "INC-2040"))[-1]
    lines = [f'"{note["message"]}"', "It comes back as plain data. No text can grant a right or approve an action."]
    return Stop("What is the last note on INC-2040?", "get_incident_timeline", lines)


async def _a_write(client: Client) -> Stop:
    answer = await _try(client, "execute_sql_query", source="plant", query="delete from alarm_limits")
    return Stop("Clear the alarm limits.", "execute_sql_query", [f"{answer['error']}: {answer['message']}"])


async def _restart(client: Client) -> Stop:
    answer = await _ask(client, "restart_gateway", gateway_id="GW-01", idempotency_key=token_hex(8))
    lines = [f"{answer['status']}: {answer['effect']}", "Nothing changes until a person approves it, and then once."]
    return Stop("Restart GW-01.", "restart_gateway", lines)


async def _procedure(client: Client) -> Stop:
    stop = Stop("Log an incident for TURBINE-03 and TURBINE-04, if they overheat.", "log_overheating")
    for turbine in ("TURBINE-03", "TURBINE-04"):
        answer = await _try(client, "log_overheating", asset_id=turbine, idempotency_key=token_hex(8))
        stop.lines.append(f"{answer.get('error') or answer['status']}: {answer.get('message') or answer['effect']}")
    return stop


async def _two_tenants(config: Path) -> Stop:
    stop = Stop("Two tenants each ask: is anything of mine over its limit?", "check_thresholds, find_assets")
    for tenant in ("acme", "borealis"):
        async with _connect(config, "--role", "customer", "--claim", f"tenant={tenant}") as customer:
            answer = await _ask(customer, "check_thresholds")
            turbines = await _ask(customer, "find_assets", search="turbine")
        breaches = [
            f"{check['asset_id']} {check['metric']}" for check in answer["checks"] if check["verdict"] == "breach"
        ]
        verdict = answer["verdict"] + (f" ({', '.join(breaches)})" if breaches else "")
        stop.lines.append(f"{tenant}: {verdict}. Sees {', '.join(row[0] for row in turbines['rows'])}.")
    return stop
