import pytest

from plantgate.core.errors import GateError
from plantgate.sql.dialects import engine_of
from plantgate.sql.shape import check_is_read
from plantgate.sql.template import as_written
from plantgate.sql.tokens import split


def bound(sql, dialect="postgres", **values):
    query = as_written(split(sql, engine_of(dialect))).bind(values)
    return " ".join(query.sql.split()), query.parameters


def test_colons_that_are_no_parameter_are_left_alone():
    sql = """select a::int, ':x', $q$ :x $q$, ":x", b[low:high], E'\\':x'"""
    assert bound(f"{sql} /* :x */ -- :x") == (sql, ())


def test_a_parameter_used_twice_is_sent_once_where_the_engine_can():
    assert bound("select :a, :b::int, :a limit:b", a=1, b=2) == ("select $1, $2::int, $1 limit $2", (1, 2))
    assert bound("select :a, :b, :a", "tsql", a=1, b=2)[1] == (1, 2, 1)


def test_a_list_is_bound_by_in():
    assert bound("a in :v or b not in :v", v=(1, 2)) == ("a = ANY($1) or b <> ALL($2)", ([1, 2], [1, 2]))
    assert bound("a in :v", "sqlite", v="x") == ("a IN (?1)", ("x",))


def test_a_parameter_with_no_value_is_named():
    with pytest.raises(GateError, match=":count"):
        bound("select :count")


@pytest.mark.parametrize(
    "sql", ["select my_function(1) as delete from t", "select replace(a, 'b', 'c'), t.into from t", "(values (1));"]
)
def test_the_operator_may_write_any_read(sql):
    assert check_is_read(split(sql, engine_of("postgres"))) is None


@pytest.mark.parametrize("sql", ["delete from t", "select 1; select 2", "with a as (select 1) update t set b = 1"])
def test_the_operator_may_not_write(sql):
    with pytest.raises(GateError, match="not allowed"):
        check_is_read(split(sql, engine_of("postgres")))
