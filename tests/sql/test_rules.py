"""What is repeated inside a fence, and when a fence is needed at all."""

import pytest

from plantgate.core.errors import GateError
from plantgate.sql.plan import BrokenRuleError
from tests.support.compilers import compiler_of

RULES = {"db.assets": {"where": "site = 'north'", "mask": ["note"]}, "db.readings": {"where": "value > 0"}}


def inside_the_fence(sql, dialect="postgres"):
    """The conditions added to the rule of `readings`."""
    text = compiler_of(dialect, tables=RULES).callers(sql, may_explain=False, rows=200).template.bind({}).sql
    added = text.partition("value > 0)")[2].partition(" OFFSET 0")[0]
    return added.replace("_plantgate_row.", "").replace('"', "").removeprefix(" AND ")


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("readings where asset_id = 4 and value / 2 > 1", "(asset_id = 4)"),
        ("readings where -3 < asset_id", "(asset_id > -3)"),
        ("readings where asset_id in (1, 2) or value >= 1.5", "(asset_id IN (1, 2) OR value >= 1.5)"),
        (
            "readings where ts between '2026-01-01' and date '2026-02-01'",
            "(ts BETWEEN '2026-01-01' AND date '2026-02-01')",
        ),
        ("readings where ts > now() - interval '7 days'", "(ts > now() - interval '7 days')"),
        ("(select asset_id as a, value from readings) s where a = 4", "(asset_id = 4)"),
        ("assets a join readings r on r.asset_id = a.id where a.id = 4", "(asset_id = 4)"),
        ("assets a left join readings r on r.asset_id = a.id and r.value > 9", "(value > 9)"),
        ("readings r left join assets a on r.asset_id = 4", ""),
        ("readings where asset_id = 4 or value / 2 > 1", ""),
        ("readings where asset_id = 'x' and ts > '2026-13-45' and ts < now() + interval '999999999 years'", ""),
        ("readings where asset_id not in (1, 2) and value is null", ""),
        ("(select * from readings limit 5) s where asset_id = 4", ""),
        ("(select *, rank() over (order by value) from readings) s where asset_id = 4", ""),
        ("readings r(value, ts, asset_id) where asset_id = 4", ""),
    ],
)
def test_only_conditions_that_cannot_fail_or_change_the_answer_are_repeated(rest, expected):
    assert inside_the_fence(f"select 1 / value from {rest}") == expected


@pytest.mark.parametrize(
    ("sql", "is_fenced"),
    [
        ("select * from readings where asset_id = 4 order by ts desc limit 1", False),
        (
            "select round(avg(value)) from assets join readings on asset_id = id where name like 'P%' group by name",
            False,
        ),
        ("select * from readings order by 1 / value", True),
        ("select sum(1 / value) from readings", True),
        ("select * from assets where name = 4", True),
        ("select * from assets join readings on asset_id = name", True),
        ("select * from assets natural join readings", True),
    ],
)
def test_a_query_that_computes_nothing_from_single_rows_needs_no_fence(sql, is_fenced):
    plan = compiler_of("postgres", tables=RULES).callers(sql, may_explain=False, rows=200)
    assert ("OFFSET 0" in plan.template.bind({}).sql) is is_fenced


@pytest.mark.parametrize(("kind", "copies"), [("text", 2), ("integer", 1)])
def test_a_parameter_is_repeated_if_its_value_fits_the_column(kind, copies):
    sql = "select 1 / id from assets where name = :name"
    plan = compiler_of("duckdb", tables=RULES).operators(sql, {"name": kind}, fenced=True)
    assert plan.template.bind({"name": "x"}).sql.count("$1") == copies


def test_a_table_hint_moves_inside():
    plan = compiler_of("tsql", tables=RULES).operators("select id from assets a with (nolock)", {}, fenced=False)
    assert plan.template.bind({}).sql.rstrip().endswith("with (nolock) WHERE (_plantgate_row.site = 'north')) a")


def test_a_sample_of_a_ruled_table_is_refused():
    with pytest.raises(GateError, match="SAMPLE"):
        compiler_of("postgres", tables=RULES).callers(
            "select * from assets tablesample system (1)", may_explain=False, rows=1
        )


@pytest.mark.parametrize(
    "where", ["", "site = ", "true) or (true", "true; select 1", "id = :visible_assets", "id in (table gone)"]
)
def test_a_malformed_rule_is_never_applied(where):
    with pytest.raises(BrokenRuleError):
        compiler_of("postgres", tables={"db.assets": {"where": where}}).operators("table assets", {}, fenced=True)
