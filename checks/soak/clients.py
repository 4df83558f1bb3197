"""Clients that know the right answer to everything they ask."""

import asyncio
import time
from collections import Counter
from contextlib import asynccontextmanager, suppress
from secrets import token_hex

import httpx2

from checks.soak.plant import ASSETS_EACH, ORDERS, READINGS, TENANTS, key_of
from plantgate.core.errors import GateError
from tests.support.serving import MODERN, headers_for, message_of, request

# Honest answers during an outage.
EXCUSES = ("source_unavailable", "timeout", "rate_limited")


class Tally:
    def __init__(self):
        self.answers = Counter()
        self.faults = []
        self.slowest = 0.0
        self.statuses = {}
        self.approved = {}
        self.calm = False


class Client:
    def __init__(self, tenant, urls, random, tally, approver):
        self._tenant, self._urls, self._random, self._tally, self._approver = tenant, urls, random, tally, approver
        self._unfinished = {}
        self._other = next(other for other in TENANTS if other != tenant)
        self._jobs = (self._order, self._sql, self._telemetry, self._verdict, self._foreign_asset, self._action)

    async def run(self, until):
        async with self._connected():
            while time.monotonic() < until:
                await self._random.choices(self._jobs, (40, 25, 12, 12, 10, 1))[0]()
                await asyncio.sleep(self._random.uniform(0, 0.5))

    async def finish(self):
        """With every fault over, nothing is excused, and every approved action must come to an end."""
        async with self._connected():
            for job in self._jobs[:-1]:
                await job()
            for action_id, arguments in self._unfinished.items():
                if not await self._carry_out(action_id, arguments):
                    self._tally.faults.append(f"Action {action_id} never came to an end.")

    @asynccontextmanager
    async def _connected(self):
        # The servers close an idle connection after a while. Closing first avoids racing them.
        limits = httpx2.Limits(keepalive_expiry=1)
        async with httpx2.AsyncClient(timeout=60, trust_env=False, verify=False, limits=limits) as self._http:
            yield

    async def _ask(self, tool, is_right, **arguments):
        """Gives the answer, or None if it was an honest excuse."""
        revision = self._random.choice((MODERN, MODERN, "2025-11-25"))
        message = request("tools/call", {"name": tool, "arguments": arguments}, revision)
        headers = headers_for(message, revision, key_of(self._tenant))
        began = time.monotonic()
        response = await self._http.post(self._random.choice(self._urls), json=message, headers=headers)
        self._tally.slowest = max(self._tally.slowest, time.monotonic() - began)
        answer = message_of(response)["result"]["structuredContent"]
        self._tally.answers[f"key:{self._tenant}", tool, answer.get("error", "ok")] += 1
        if self._other in response.text and self._other not in str(arguments):
            self._tally.faults.append(f"{self._tenant} was shown another tenant's row: {answer}")
        if answer.get("error") in EXCUSES and not self._tally.calm:
            return None
        if not is_right(answer):
            self._tally.faults.append(f"A wrong answer to {tool}{arguments}: {answer}")
        return answer

    def _asset(self, tenant):
        number = self._random.randrange(ASSETS_EACH)
        return f"{tenant}-{number}", number

    async def _order(self):
        id = self._random.randrange(ORDERS)
        rows = [[id, self._tenant, id * 3]] if TENANTS[id % 2] == self._tenant else []
        await self._ask("order", lambda answer: answer.get("rows") == rows, id=id)

    async def _sql(self):
        below = self._random.randrange(2, 200)
        rows = [[self._tenant, len(range(TENANTS.index(self._tenant), below, 2))]]
        query = f"select tenant, count(*) from orders where id < {below} group by 1"
        await self._ask("execute_sql_query", lambda answer: answer.get("rows") == rows, query=query)

    async def _telemetry(self):
        asset, number = self._asset(self._tenant)

        def is_right(answer):
            figures = [(series.get("count"), series.get("mean")) for series in answer.get("series", ())]
            # With the broker up and the history down, a partial answer must say so.
            partial = "erp" in answer.get("unavailable_sources", ()) and not self._tally.calm
            return figures == [(READINGS, number + 0.5)] or partial

        span = {"start": "2026-01-01", "end": "2026-02-01"}
        await self._ask("get_telemetry", is_right, asset_id=asset, metric="temperature", **span)

    async def _verdict(self):
        asset, number = self._asset(self._tenant)
        right = ["breach" if number > 5 else "ok", *([] if self._tally.calm else ["unknown"])]
        await self._ask(
            "check_thresholds", lambda answer: answer.get("verdict") in right, asset_id=asset, metric="pressure"
        )

    async def _foreign_asset(self):
        asset, _ = self._asset(self._other)
        await self._ask("get_telemetry", lambda answer: answer.get("error") == "not_found", asset_id=asset)

    async def _action(self):
        ticket = token_hex(8)
        arguments = {"asset": self._asset(self._tenant)[0], "ticket": ticket, "idempotency_key": ticket}
        preview = await self._ask("restart", lambda answer: answer.get("status") == "pending_approval", **arguments)
        if not preview or "action_id" not in preview:
            return
        if not await self._carry_out(preview["action_id"], arguments):
            self._unfinished[preview["action_id"]] = arguments

    async def _carry_out(self, action_id, arguments):
        """Approves it, calls it three times at once, and says whether it has ended."""
        ticket = arguments["ticket"]
        # An approval whose confirmation was lost in an outage may still have been stored.
        self._tally.approved[ticket] = action_id
        with suppress(GateError):
            await self._approver.approve(action_id)
        calls = (self._ask("restart", lambda answer: "status" in answer, **arguments) for _ in range(3))
        for answer in filter(None, await asyncio.gather(*calls)):
            if answer.get("status") in ("done", "failed", "unknown"):
                self._tally.statuses[ticket] = answer["status"]
        return ticket in self._tally.statuses
