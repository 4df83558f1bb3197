"""The parser's layer alone, on every dialect. A refused case starts with a comment: what the refusal must name."""

from typing import get_args

import pytest

from plantgate.core.errors import GateError
from plantgate.core.query import Dialect
from plantgate.sql.shape import MAX_DEPTH, MAX_LENGTH, MAX_TABLES
from tests.support.compilers import cases, compiler_of

DIALECTS = get_args(Dialect)


def check(sql, dialect="postgres", **options):
    return compiler_of(dialect, **options).callers(sql, may_explain=True, rows=200)


def refusal(sql, dialect="postgres", **options):
    with pytest.raises(GateError) as caught:
        check(sql, dialect, **options)
    return caught.value


@pytest.mark.parametrize(("dialect", "sql"), [(name, sql) for name in DIALECTS for sql in cases(name, "allowed")])
def test_an_honest_read_is_accepted(dialect, sql):
    assert check(sql, dialect).template.bind({}).parameters == ()


@pytest.mark.parametrize(("dialect", "sql"), [(name, sql) for name in DIALECTS for sql in cases(name, "refused")])
def test_a_refusal_names_the_construct(dialect, sql):
    error = refusal(sql, dialect)
    if sql.startswith("-- "):
        assert error.code == "refused", error.message
        assert sql.splitlines()[0][3:].lower() in error.message.lower()
    assert error.hint


def test_the_engine_gets_the_callers_own_text_without_its_comments():
    query = check("select mod(7.5,2) /* x */ , 1_000 from assets; -- done", "duckdb").template.bind({})
    assert query.sql == "select mod(7.5,2)         , 1_000 from assets"


def test_the_config_can_allow_a_function():
    check("select to_kelvin(value), lab.dew_point(value) from readings", functions=["To_Kelvin", "lab.dew_point"])
    assert "lab.to_kelvin" in refusal("select lab.to_kelvin(1)", functions=["to_kelvin"]).message


@pytest.mark.parametrize(
    "sql",
    [
        "select 1" + " " * MAX_LENGTH,
        "select " + "(" * (MAX_DEPTH + 1) + "1" + ")" * (MAX_DEPTH + 1),
        "select " + "not " * 5000 + "true",
        "select " + "case when true then " * 1000 + "1" + " end" * 1000,
        "select 1 from assets" + ", assets" * MAX_TABLES,
        "select " + "json_object(" * 30 + "1 1 1" + ")" * 30,
        "select 1 from assets" + " join assets a" * 60,
    ],
    ids=["length", "parentheses", "negations", "cases", "tables", "backtracking", "joins"],
)
def test_a_query_past_a_limit_is_refused(sql):
    assert refusal(sql).code == "refused"


@pytest.mark.parametrize(
    "sql",
    [
        "select " + "abs(" * MAX_DEPTH + "1" + ")" * MAX_DEPTH,
        "select * from " + "(select * from " * MAX_DEPTH + "assets" + ") a" * MAX_DEPTH,
        "select " + "(select " * MAX_DEPTH + "1" + ")" * MAX_DEPTH,
        "select * from assets a where " + " or ".join(f"a.id = {number}" for number in range(2000)),
        " union all ".join(["select a.id from assets a"] * MAX_TABLES),
        "select 1 from assets" + "".join(f" join assets a{n} on true cross join assets b{n}" for n in range(100)),
    ],
    ids=["calls", "subqueries", "scalars", "alternatives", "unions", "joins"],
)
def test_a_query_within_the_limits_is_accepted(sql):
    assert check(sql, tables={"db.assets": {"where": "site = :site"}})


def test_a_misspelt_name_gets_the_near_one():
    assert refusal("select * from asets").hint == "Did you mean assets?"
    assert refusal("select a.nmae from assets a").hint == "Did you mean name?"


def test_another_dialects_function_gets_this_dialects_name():
    assert "speaks sqlite" in refusal("select date_trunc('day', ts) from readings", "sqlite").hint
    assert "describe_table" in refusal("select * from pragma_table_info('assets')", "sqlite").hint


def test_a_renamed_cte_can_be_recognised_in_an_error():
    plan = check('with "hot ones" as (select 1) select * from "hot ones"', tables={"db.assets": {"where": "id > 0"}})
    assert "hot_ones " in plan.template.bind({}).sql


@pytest.mark.parametrize("sql", ["select * from assets, lateral main.", "select 1 from assets, lateral unnest(id)."])
def test_a_dot_with_no_name_is_a_syntax_error(sql):
    assert refusal(sql, "duckdb").code == "query_failed"


def test_a_fingerprint_holds_no_literal():
    def fingerprint(sql):
        return check(sql, "sqlite").template.fingerprint

    first = fingerprint("select id from assets where name = 'a' and id > 1")
    assert first == fingerprint('SELECT id  FROM assets -- note\nWHERE name = "other" and id > 22')
    assert first != fingerprint("select id from assets where site = 'a' and id > 1")
