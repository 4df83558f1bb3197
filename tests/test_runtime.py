import asyncio
import sqlite3
from contextlib import closing

import pytest

from plantgate.core.answer import Answer
from plantgate.core.errors import SetupError
from plantgate.observe import events
from plantgate.reading.reader import Author, Statement

pytestmark = pytest.mark.anyio


def config(rule="1 = 1", file="erp.db"):
    return f"""\
sources: {{erp: {{url: "sqlite:///{file}"}}}}
roles:
  reader: {{tools: [execute_sql_query], tables: {{erp.notes: {{where: "{rule}"}}}}}}
  other: {{}}
auth: {{local: {{role: reader, claims: {{site: north}}}}}}
"""


@pytest.fixture(autouse=True)
def databases(tmp_path):
    for file, rows in (("erp.db", "(1), (2)"), ("new.db", "(9)")):
        with closing(sqlite3.connect(tmp_path / file)) as connection:
            connection.executescript(f"create table notes (id integer); insert into notes values {rows}")


@pytest.fixture
async def gate(open_gate):
    gate = await open_gate(config())
    gate.runtime.start()
    return gate


@pytest.fixture
def rewrite(gate, monkeypatch):
    reloads = asyncio.Queue()
    listener = lambda event: isinstance(event, events.ConfigReloaded) and reloads.put_nowait(event)  # noqa: E731
    monkeypatch.setattr(events, "_listeners", [listener])

    async def rewrite_and_wait(text):
        gate.runtime.config.file.write_text(text)
        return (await asyncio.wait_for(reloads.get(), 60)).problem

    return rewrite_and_wait


async def visible(gate):
    return (await gate.ask("execute_sql_query", query="select id from notes"))["rows"]


async def test_a_changed_rule_binds_the_next_call_and_listeners_hear(gate, rewrite):
    heard = []
    gate.runtime.on_reload(lambda: heard.append(True))
    assert await visible(gate) == [[1], [2]]
    source = gate.runtime.gate.services.sources["erp"]
    assert await rewrite(config("id = 2")) is None
    assert await visible(gate) == [[2]]
    assert heard == [True]
    assert gate.runtime.gate.services.sources["erp"] is source


async def test_a_bad_file_leaves_the_old_config_until_it_is_mended(gate, rewrite):
    assert "plantgate.yaml:6" in await rewrite(config("id = 2") + "rolez: {}")
    assert await visible(gate) == [[1], [2]]
    assert await rewrite(config(file="new.db")) is None
    assert await visible(gate) == [[9]]


async def test_a_file_cut_off_before_its_roles_opens_nothing(gate, rewrite):
    assert await rewrite(config("id = 2")) is None
    assert "no longer has `roles`" in await rewrite(config().partition("roles:")[0])
    assert await visible(gate) == [[2]]


async def test_a_call_in_flight_finishes_on_the_config_that_it_began_with(gate, rewrite):
    async def straddle(call):
        await rewrite(config(file="new.db"))
        rows = await call.reader.read(Statement("erp", "select count(*) from notes", Author.OPERATOR))
        return Answer.whole("Count", {"rows": rows.rows})

    assert (await gate.runtime.gate.perform(gate.origin(), "straddle", straddle)).body == {"rows": [[2]]}
    assert await visible(gate) == [[9]]


async def test_the_local_claims_stay_with_the_local_role(gate):
    assert gate.runtime.local_caller(claims={"shift": "late"}).claims == {"site": "north", "shift": "late"}
    assert gate.runtime.local_caller("other").claims == {}
    with pytest.raises(SetupError, match="Did you mean reader"):
        gate.runtime.local_caller("reeder")
