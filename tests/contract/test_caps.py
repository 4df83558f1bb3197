"""No shape of query gets past the caps, and a huge result is never read."""

import tracemalloc

import orjson
import pytest

from tests.support.servers import only

pytestmark = pytest.mark.anyio

SHAPES = [
    "/* first */ select id from t",
    "select id from t -- last",
    "select id from t -- limit 1",
    "select id from t;",
    "with c as (select id from t) select id from c",
    "select id from t union all select id from t",
    "select id, 'limit 1' as word from t",
]
WITH_LIMIT = ["select id from (select id from t limit 50) inner_t", "select id from t limit 99"]


def numbers(engine, count):
    engine.create("t", {"id": "integer"}, [(number,) for number in range(count)])


async def test_every_shape_is_capped(engine, serve):
    numbers(engine, 20)
    db = await serve("limits: {rows: 5}")

    for sql in SHAPES + ([] if engine.dialect == "tsql" else WITH_LIMIT):
        answer = await db.ask(sql)
        assert (answer.get("truncated"), len(answer.get("rows", ()))) == (True, 5), (sql, answer)
        assert next(iter(answer)) == "truncated"


async def test_only_a_row_over_the_cap_truncates(engine, serve):
    numbers(engine, 20)
    db = await serve("limits: {rows: 5}")

    answers = [await db.ask(f"select id from t where id < {count}") for count in (4, 5, 6)]

    assert [(answer["truncated"], len(answer["rows"])) for answer in answers] == [(False, 4), (False, 5), (True, 5)]


async def test_a_billion_rows_are_never_read(engine, serve):
    numbers(engine, 1000)
    db = await serve()
    sql = "select a.id from t a cross join t b cross join t c"

    answer = await db.ask(sql)
    uncut = await db.unguarded(sql)

    assert (answer["truncated"], len(answer["rows"])) == (True, 200)
    assert (uncut.more, len(uncut.rows)) == (True, 200)


@only("sqlite", "postgres", "duckdb", "files", "mysql", "clickhouse")
async def test_a_20_mb_cell_is_cut(engine, serve):
    engine.create("t", {"id": "integer", "note": "text"}, [(7, "x" * 20_000_000)])

    answer = await (await serve()).ask("select id, note from t")

    assert answer["truncated"]
    assert "cut" in answer["notice"]
    assert answer["rows"][0][0] == 7
    assert len(orjson.dumps(answer)) <= 40_000


@only("sqlite", "postgres", "mysql", "clickhouse")
async def test_many_large_cells_are_not_held_together(engine, serve):
    numbers(engine, 200)
    engine.create("big", {"note": "text"}, [("x" * 4_000_000,)])
    db = await serve()
    await db.rows("select 1 from big")

    tracemalloc.start()
    try:
        answer = await db.ask("select note from big cross join t")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert answer["truncated"]
    assert answer["rows"][0][0].startswith("xxx")
    assert peak < 100_000_000


async def test_a_thousand_columns_fit_the_byte_cap(engine, serve):
    numbers(engine, 300)

    answer = await (await serve()).ask(f"select {', '.join(f'id as c{n}' for n in range(1000))} from t")

    assert answer["truncated"]
    assert len(answer["rows"][0]) == len(answer["columns"])
    assert len(orjson.dumps(answer)) <= 40_000
