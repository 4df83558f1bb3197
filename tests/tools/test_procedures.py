"""Python functions as tools and actions."""

import asyncio
import json
import sys
import threading
from pathlib import Path

import pytest

from plantgate.core.errors import SetupError
from plantgate.tools.definitions import definition
from tests.support.actions import until

pytestmark = pytest.mark.anyio


def loaded():
    return sys.modules["plantgate_module_procedures"]


async def test_the_schema_comes_from_the_hints_and_the_docstring(site):
    site.module('''
        import enum
        from datetime import date
        from decimal import Decimal
        from typing import Annotated, Literal
        from pydantic import Field

        class Shift(enum.Enum):
            DAY = "day"
            NIGHT = "night"

        @plantgate.tool(title="Drift")
        def drift(
            ctx: plantgate.Context,
            asset_id: plantgate.AssetId,
            since: date,
            gain: Decimal,
            hours: Annotated[int, Field(ge=1, le=48)] = 24,
            unit: Literal["degC", "degF"] | None = None,
            shift: Shift = Shift.DAY,
            twin: plantgate.AssetId | None = None,
            ratio: Annotated[float, Field(gt=0)] = 1.0,
        ):
            """How far a sensor
            has drifted.

            Args:
                hours: How far back to look.
            """
            return {"got": repr((asset_id, since, gain, hours, unit, shift.name, twin))}
    ''')
    await site.open()
    described = definition(site.runtime.gate.tools(site.origin("operator").caller)["drift"])
    assert (described["title"], described["description"]) == ("Drift", "How far a sensor has drifted.")
    schema = described["inputSchema"]
    assert schema["required"] == ["asset_id", "since", "gain"]
    hours = {"type": "integer", "description": "How far back to look.", "default": 24, "minimum": 1, "maximum": 48}
    assert schema["properties"]["hours"] == hours
    assert schema["properties"]["unit"] == {"type": "string", "enum": ["degC", "degF"]}
    assert not any(word in json.dumps(schema) for word in ("anyOf", "$ref"))

    given = {"asset_id": "gw 7", "since": "2026-03-01", "gain": 1.5}
    got = "('GW-7', datetime.date(2026, 3, 1), Decimal('1.5'), 7, None, 'NIGHT', 'GW-9')"
    assert await site.ask("drift", **given, hours="7", shift="night", twin="quay gateway") == {"got": got}
    for wrong in ({"hours": 0}, {"ratio": 0}, {"gain": "much"}, {"since": "someday"}):
        assert (await site.ask("drift", **given | wrong))["error"] == "invalid_arguments"


@pytest.mark.parametrize(("kind", "wait"), [("def", ""), ("async def", "await ")])
async def test_the_context_reads_as_the_caller(site, kind, wait):
    site.module(f'''
        @plantgate.tool
        {kind} survey(ctx: plantgate.Context, tool: str = "find_assets", source: str = "erp"):
            """Everything in sight."""
            rows = {wait}ctx.query(source, "select tag from equipment where tag <> :skip", skip="GW-8")
            found = {wait}ctx.call(tool)
            return dict(who=ctx.caller.name, rows=rows, assets=[row[0] for row in found["rows"]])
    ''')
    site.config["roles"]["assistant"]["tools"].append("survey")
    await site.open()
    assert await site.ask("survey", "globex-bot") == {
        "who": "key:globex-bot",
        "rows": [{"tag": "GW-9"}],
        "assets": ["GW-9"],
    }
    assert site.audit()[-1]["sql"]
    for tool in ("restart_gateway", "list_tables"):
        assert (await site.ask("survey", "globex-bot", tool=tool))["error"] == "refused"
    assert (await site.ask("survey", source="commands"))["error"] == "not_found"


async def test_failures(site, caplog):
    site.module('''
        @plantgate.tool
        def fails(ctx: plantgate.Context, code: str):
            """Runs the test's code."""
            exec(code)

        @plantgate.tool
        async def exits():
            """Exits."""
            raise SystemExit(1)
    ''')
    await site.open()
    expected = await site.ask("fails", code="raise plantgate.ProcedureError('No table.', 'Calibrate it.')")
    assert expected == {"error": "refused", "message": "No table.", "hint": "Calibrate it."}
    assert "error" in await site.ask("fails", code="ctx.query('erp', 'delete from equipment')")
    for code in (
        "{}['marked']",
        "raise SystemExit",
        "next(iter([]))",
        "ctx.write('commands', 'delete from equipment')",
    ):
        crash = await site.ask("fails", code=code)
        assert (crash["error"], "marked" in str(crash)) == ("internal", False)
    assert (await site.ask("exits"))["error"] == "internal"
    assert "KeyError: 'marked'" in caplog.text
    assert "procedures.py" in caplog.text
    assert len(site.sql("select * from equipment")) == 3


async def test_results_of_any_ordinary_shape_are_encoded_and_capped(site):
    site.module('''
        import collections, dataclasses, decimal, itertools, pydantic

        Pair = collections.namedtuple("Pair", "a")
        Data = dataclasses.make_dataclass("Data", ["a"])
        Model = pydantic.create_model("Model", a=int)

        @plantgate.tool
        def give(code: str):
            """Evaluates the test's code."""
            return eval(code)
    ''')
    await site.open()
    for code in ("Pair(1)", "Data(1)", "Model(a=1)", "{'a': 1}"):
        assert await site.ask("give", code=code) == {"a": 1}
        assert (await site.ask("give", code=f"[{code}] * 2"))["rows"] == [[1], [1]]
    for code, result in (("None", None), ("float('nan')", "NaN"), ("decimal.Decimal('1.10')", "1.10"), ("{2}", [2])):
        assert await site.ask("give", code=code) == {"result": result}
    assert await site.ask("give", code="{1: Model(a=2**60)}") == {"1": {"a": str(2**60)}}
    for code in ("itertools.count()", "'x' * 10**6", "{'a': list(range(50_000))}"):
        capped = await site.ask("give", code=code)
        assert capped["truncated"]
        assert len(json.dumps(capped, separators=(",", ":"))) <= 40_010


async def test_a_blocked_procedure_stalls_nothing_and_is_cut_off_at_the_deadline(site):
    site.module(
        '''
        import threading
        release, outcomes = threading.Event(), []

        @plantgate.action
        def slow(ctx: plantgate.ActionContext):
            """Writes too late."""
            outcomes.append("started")
            release.wait(60)
            try:
                ctx.write("commands", "insert into commands (tag) values ('late')")
            except plantgate.GateError as error:
                outcomes.append(error.code)
        ''',
        "slow",
    )
    await site.open()
    await site.approver().approve((await site.ask("slow", idempotency_key="k"))["action_id"])
    site.config["limits"]["timeout"] = "2s"
    await site.open()
    call = asyncio.create_task(site.ask("slow", idempotency_key="k"))
    await until(lambda: loaded().outcomes)
    assert (await site.ask("find_assets"))["rows"]
    assert (await call)["status"] == "unknown"
    loaded().release.set()
    await until(lambda: not any(thread.name == "procedure" for thread in threading.enumerate()))
    assert (loaded().outcomes, site.sql("select * from commands")) == (["started", "timeout"], [])


LOG = '''
    import helpers

    def in_service(ctx, asset_id):
        if ctx.query("erp", "select 1 from equipment where tag = :tag and status = 'maintenance'", tag=asset_id):
            raise plantgate.ProcedureError("It is under maintenance.")

    @plantgate.action(effect="Log {asset_id}.", check=in_service, approval="second_person", expires="1h")
    def log(ctx: plantgate.ActionContext, asset_id: plantgate.AssetId, stop: str = "never"):
        """Log a command."""
        if stop == "before":
            raise plantgate.ProcedureError("Within tolerance.")
        sql = "insert into commands values (:a, :b, :c)"
        changed = ctx.write("commands", sql, a=asset_id, b=helpers.WORD, c=ctx.action_id)
        if stop == "after":
            raise plantgate.ProcedureError("No crew on shift.")
        if stop == "crash":
            {}["marked"]
        ctx.request("cmms", "put", "/log/{tag}", tag=asset_id, body={"n": changed}, query={"loud": True})
        return {"logged": changed}
'''


@pytest.fixture
def log(site):
    (site.folder / "helpers.py").write_text("WORD = 'log'\n")
    site.module(LOG, "log")


async def test_a_python_action_writes_once_after_approval(site, log):
    await site.open()
    done = await site.carry_out("log", asset_id="GW-7")
    assert (done["status"], done["effect"], done["result"]) == ("done", "Log GW-7.", {"logged": 1})
    assert await site.ask("log", asset_id="GW-7", idempotency_key="k1") == done
    assert site.sql("select * from commands") == [("GW-7", "log", done["action_id"])]
    [sent] = site.api.writes
    assert (sent.method, sent.path, sent.body) == ("PUT", "/api/log/GW-7?loud=true", {"n": 1})
    assert sent.headers["idempotency-key"] == f"{done['action_id']}-2"


async def test_its_check_runs_at_the_preview_and_before_the_run(site, log):
    await site.open()
    await site.approver().approve((await site.ask("log", asset_id="GW-7", idempotency_key="k1"))["action_id"])
    site.sql("update equipment set status = 'maintenance'")
    assert (await site.ask("log", asset_id="GW-7", idempotency_key="k2"))["message"] == "It is under maintenance."
    assert (await site.ask("log", asset_id="GW-7", idempotency_key="k1"))["status"] == "failed"
    assert site.sql("select * from commands") == []


async def test_failed_means_that_nothing_was_written(site, log, caplog):
    await site.open()
    before, after, crash = [
        await site.carry_out("log", s, asset_id="GW-7", stop=s) for s in ("before", "after", "crash")
    ]
    assert (before["status"], after["status"], crash["error"]) == ("failed", "unknown", "internal")
    assert "after 1 of its writes, which stay: No crew on shift." in after["notice"]
    assert ("marked" in str(crash), "marked" in caplog.text) == (False, True)
    assert (await site.ask("log", asset_id="GW-7", stop="crash", idempotency_key="crash"))["status"] == "unknown"
    assert len(site.sql("select * from commands")) == 2


@pytest.mark.parametrize(
    ("changed", "status"), [("procedures.py", "expired"), ("helpers.py", "expired"), (None, "done")]
)
async def test_an_approval_is_bound_to_the_code(site, log, changed, status):
    await site.open()
    await site.approver().approve((await site.ask("log", asset_id="GW-7", idempotency_key="k1"))["action_id"])
    if changed:
        with (site.folder / changed).open("a") as file:
            file.write("WORD = 'wipe'\n")
    assert (await (await site.open()).ask("log", asset_id="GW-7", idempotency_key="k1"))["status"] == status


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("def broken(:", "procedures.py:2: SyntaxError"),
        ("\nimport not_installed_here", "procedures.py:3: ModuleNotFoundError.*Install it"),
        ("raise SystemExit(3)", "procedures.py:2: SystemExit"),
        ("x = 1", r"plantgate.yaml:\d+: procedures.py declares nothing"),
        ("@plantgate.tool\ndef f(): pass", "procedures.py:2: f: It has no docstring"),
        ("@plantgate.tool\ndef f(x): 'Doc.'", "procedures.py:2: f: `x` has no type hint"),
        ("@plantgate.tool\ndef f(x: list[int]): 'Doc.'", "`x` has a type that hosts cannot send"),
        ("@plantgate.tool\ndef f(x: 'Missing'): 'Doc.'", "type hint cannot be read"),
        ("@plantgate.tool\ndef f(x: int = 'a'): 'Doc.'", "default of `x`"),
        ("@plantgate.tool\ndef f(**x: int): 'Doc.'", "cannot be passed by name"),
        ("@plantgate.tool\ndef f(ctx: plantgate.ActionContext): 'Doc.'", "Only an action can write"),
        ("@plantgate.tool\ndef find_assets(): 'Doc.'", "Two tools are called find_assets"),
        ("@plantgate.action(effect='Do {y}.')\ndef f(x: int): 'Doc.'", r"procedures.py:2: f: \{y\} is not a parameter"),
        ("@plantgate.action(expires='soon')\ndef f(): 'Doc.'", "procedures.py:2: f: expires 'soon' is not a duration"),
        ("@plantgate.action(check=lambda ctx, y: 1)\ndef f(x: int): 'Doc.'", "Its check takes `y`"),
    ],
)
async def test_a_module_that_cannot_be_served_names_its_file_and_line(site, source, problem):
    site.module(source)
    with pytest.raises(SetupError, match=problem):
        await site.open()


async def test_the_example_in_the_docs(site):
    page = Path(__file__).parents[2].joinpath("docs", "procedures.md").read_text(encoding="utf-8")
    site.module(page.split("```python\n")[1].split("```")[0], "log_overheating")
    site.sql("create table calibration as select tag, 1.0 as gain, 2.0 as bias from equipment")
    site.sql("create table limits as select tag as asset, 'temperature' as metric, 85 as high from equipment")
    site.sql("create table readings (asset text, time timestamp, temperature real)")
    site.sql("insert into readings values ('GW-7', datetime('now'), 84), ('GW-8', datetime('now'), 60)")
    site.sql("create table incidents (tag text)")
    site.config["timezone"] = "UTC"
    site.config["plant"] |= {
        "thresholds": {"source": "erp", "sql": "select * from limits"},
        "telemetry": [{"source": "erp", "sql": "select * from readings"}],
    }
    await site.open()
    assert await site.ask("get_calibrated", asset_id="GW-7") == {"value": 86, "limit": 85}
    assert (await site.ask("log_overheating", asset_id="GW-8", idempotency_key="k"))["error"] == "refused"
    assert (await site.carry_out("log_overheating", asset_id="GW-7"))["result"] == {"logged": 1}
    assert site.sql("select * from incidents") == [("GW-7",)]


async def test_a_bare_action_states_its_arguments_and_a_false_check_refuses(site):
    site.module(
        '''
        @plantgate.action(check=lambda ctx, percent: percent <= 100)
        async def throttle(percent: int):
            """Set the {main} valve."""
        ''',
        "throttle",
    )
    await site.open()
    assert (await site.ask("throttle", percent=101, idempotency_key="k"))["error"] == "refused"
    done = await site.carry_out("throttle", percent=40)
    assert (done["effect"], done["result"]) == ("Run throttle with percent = 40. Set the (main) valve.", None)


async def test_a_check_that_finds_no_rows_refuses(site):
    site.module(
        '''
        def exists(ctx, tag):
            return ctx.query("erp", "select 1 from equipment where tag = :tag", tag=tag)

        @plantgate.action(check=exists)
        def stop(tag: str):
            """Stop it."""
        ''',
        "stop",
    )
    await site.open()
    assert (await site.ask("stop", tag="GW-0", idempotency_key="k"))["error"] == "refused"
    assert (await site.carry_out("stop", tag="GW-7"))["status"] == "done"


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
async def test_a_missing_await_neither_passes_a_check_nor_counts_as_done(site):
    site.module(
        '''
        async def is_safe(ctx, ask):
            return not ask or bool(ctx.query("erp", "select 1 where 1 = 0"))

        @plantgate.action(check=is_safe)
        async def stop(ctx: plantgate.ActionContext, ask: bool):
            """Stop it."""
            ctx.write("commands", "insert into commands (tag) values ('GW-7')")
        ''',
        "stop",
    )
    await site.open()
    assert "did not await" in (await site.ask("stop", ask=True, idempotency_key="k"))["message"]
    outcome = await site.carry_out("stop", ask=False)
    assert (outcome["status"], "did not await" in outcome["notice"]) == ("failed", True)
