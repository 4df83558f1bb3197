"""With the SQL guard out of the way and a login that may do anything, the engine itself still refuses to write."""

from contextlib import suppress

import pytest

from plantgate.core.errors import GateError
from tests.support.servers import all_but

pytestmark = pytest.mark.anyio

WRITES = [
    "delete from t",
    "update t set id = 2",
    "insert into t values (2)",
    "drop table t",
    "truncate table t",
    "alter table t add column more integer",
    "create table other as select * from t",
    "select * into other from t",
    "select 1; commit; delete from t",
    "with gone as (delete from t returning *) select * from gone",
]
UNLOCKING = {
    "postgres": [
        "set default_transaction_read_only = off",
        "set session characteristics as transaction read write",
        "select set_config('default_transaction_read_only', 'off', false)",
        "begin read write",
        "reset all",
        "do $$ begin set default_transaction_read_only = off; commit; delete from t; end $$",
    ],
    "sqlite": ["pragma query_only = off", "pragma writable_schema = on", "begin immediate"],
    "duckdb": ["set enable_external_access = true", "set lock_configuration = false", "begin"],
    "mysql": ["set session transaction read write", "start transaction read write"],
    "clickhouse": ["set readonly = 0"],
    "trino": ["start transaction read write"],
}


@pytest.fixture
async def db(engine, serve):
    engine.create("t", {"id": "integer"}, [(1,)])
    return await serve(connections=1)


async def assert_unchanged(db):
    assert (await db.unguarded("select * from t")).rows == [(1,)]
    assert [table.name for table in (await db.source.catalog()).tables] == ["t"]


# SQL Server has no read-only transaction: there, free SQL is offered only on a login that cannot write.
@all_but("sqlserver")
async def test_writes_fail(db):
    for sql in WRITES:
        with pytest.raises(GateError):
            await db.unguarded(sql)
            pytest.fail(f"ran: {sql}")

    await assert_unchanged(db)


@all_but("sqlserver")
async def test_one_call_cannot_unlock_the_next(engine, db):
    for sql in UNLOCKING[engine.dialect]:
        with suppress(GateError):
            await db.unguarded(sql)
        with pytest.raises(GateError):
            await db.unguarded("insert into t values (2) returning id" if engine.name == "postgres" else WRITES[2])
            pytest.fail(f"unlocked by: {sql}")

    await assert_unchanged(db)
