"""A tenant's answers, errors included, equal those from a database that holds nothing else."""

import pytest

from plantgate.tools.library.completion import complete_prompt, complete_resource
from plantgate.tools.library.resources import read_resource
from tests.support.engines.sqlite import Sqlite
from tests.support.two_tenants import ACME, two_tenants

pytestmark = pytest.mark.anyio

TYPED = [
    "", "BORG-YARD", "borg yard", "BORG-YRD", "Secret yard", "secret", "turbine", "turbine 14", "TURBINE-04",
    "TURBINE-4-BORG", "INC-1", "INC-2", "inc-2", "bearing", "borg_secrets", "borg_secret", "equipment", "secret_cost",
]  # fmt: skip

ARGUMENTS = [
    ("find_assets", "search"), ("find_assets", "parent"), ("query_asset_database", "asset_id"), ("site_of", "asset_id"),
    ("find_incidents", "search"), ("find_incidents", "asset_id"), ("get_incident_timeline", "incident_id"),
    ("list_tables", "search"), ("describe_table", "table"),
]  # fmt: skip


async def everything_about(gate, typed):
    answers = {f"{tool} {name}": await gate.ask(tool, **{name: typed}, **ACME) for tool, name in ARGUMENTS}
    for name, operation in {
        "asset": lambda call: read_resource(call, f"asset://{typed}"),
        "table": lambda call: read_resource(call, f"schema://tables/{typed}"),
        "tables": lambda call: read_resource(call, "schema://tables"),
        "complete asset": lambda call: complete_resource(call, "asset://{asset_id}", "asset_id", typed),
        "complete table": lambda call: complete_resource(call, "schema://tables/{table}", "table", typed),
        "complete incident": lambda call: complete_prompt(call, "review_incident", "incident_id", typed),
    }.items():
        answers[name] = (await gate.runtime.gate.perform(gate.origin(**ACME), name, operation)).body
    return answers


async def test_another_tenant_leaves_no_trace(open_gate, tmp_path):
    shared = await open_gate(two_tenants(Sqlite(tmp_path / "shared.db")) + "limits: {rows: 3}")
    alone = await open_gate(two_tenants(Sqlite(tmp_path / "alone.db"), with_borg=False) + "limits: {rows: 3}")
    outcomes = set()
    for typed in TYPED:
        answers = await everything_about(shared, typed)
        assert answers == await everything_about(alone, typed)
        outcomes |= {answer.get("error") for answer in answers.values()}
    assert outcomes == {None, "not_found", "invalid_arguments"}


async def test_a_missing_claim_is_not_blamed_on_the_mapping(open_gate, tmp_path):
    gate = await open_gate(two_tenants(Sqlite(tmp_path / "shared.db")))
    answer = await gate.ask("find_assets", role=ACME["role"])
    assert answer["error"] == "refused"
    assert "--claim tenant=" in answer["hint"]
