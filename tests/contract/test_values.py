"""Every engine's values reach the model exactly."""

import time
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from tests.support.servers import all_but, only

pytestmark = pytest.mark.anyio


@pytest.fixture
def in_tokyo(monkeypatch):
    if not hasattr(time, "tzset"):
        pytest.skip("the process's zone cannot be changed here")
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


async def test_numbers_and_text_are_exact(engine, serve):
    rows = [
        (1, 1798761600123456789, 0.1, "温度 Δ°C"),
        (2, 2**53 - 1, -1e-300, ""),
        (3, -(2**63), 85.0, "NULL"),
        (4, None, None, None),
    ]
    engine.create("t", {"id": "integer", "whole": "integer", "part": "float", "note": "text"}, rows)

    answer = await (await serve()).ask("select whole, part, note from t order by id")

    assert answer["types"] == ["integer", "float", "text"]
    assert answer["rows"] == [
        ["1798761600123456789", 0.1, "温度 Δ°C"],
        [2**53 - 1, -1e-300, ""],
        ["-9223372036854775808", 85.0, "NULL"],
        [None, None, None],
    ]


@all_but("sqlite")
async def test_a_decimal_keeps_every_digit(engine, serve):
    engine.create("t", {"total": "decimal"}, [(Decimal("70000000000000000.0001"),)])
    db = await serve()

    answer = await db.ask("select total, cast('70000000000000000.0001' as decimal(30,4)) as again from t")

    assert answer["types"] == ["decimal", "decimal"]
    assert answer["rows"] == [["70000000000000000.0001"] * 2]


@all_but("sqlite", "mysql", "sqlserver")
async def test_nan_infinity_and_null_differ(engine, serve):
    values = [float("nan"), float("inf"), float("-inf"), None]
    engine.create("t", {"id": "integer", "level": "float"}, enumerate(values))

    assert await (await serve()).rows("select level from t order by id") == [
        ["NaN"],
        ["Infinity"],
        ["-Infinity"],
        [None],
    ]


# Every ClickHouse stamp is an instant.
@all_but("clickhouse")
async def test_a_date_and_a_wall_time_gain_no_zone(engine, serve, in_tokyo):
    engine.create("t", {"made": "date", "seen": "timestamp"}, [(date(2026, 3, 29), datetime(2026, 3, 29, 0, 30))])

    answer = await (await serve("timezone: America/Chicago")).ask("select made, seen from t")

    [[made, seen]] = answer["rows"]
    assert (made, seen.replace(" ", "T")) == ("2026-03-29", "2026-03-29T00:30:00")
    assert answer["types"] == ["date", "timestamp"]


@all_but("sqlite")
async def test_an_instant_is_shown_in_the_configured_zone(engine, serve, in_tokyo):
    engine.create("t", {"seen": "timestamptz"}, [(datetime(2026, 7, 1, 10, tzinfo=UTC),)])

    assert await (await serve("timezone: Europe/Berlin")).rows("select seen from t") == [["2026-07-01T12:00:00+02:00"]]


@all_but("clickhouse")
async def test_bytes_are_readable(engine, serve):
    engine.create("t", {"frame": "bytes"}, [(b"\x00\xff\x10",)])

    assert await (await serve()).rows("select frame from t") == [["\\x00ff10"]]


async def test_columns_with_one_name_or_none_are_all_kept(engine, serve):
    engine.create("t", {"a": "integer", "b": "integer"}, [(1, 2)])
    db = await serve()

    answer = await db.ask("select a, b, a, a + b, a + b + b from t")

    assert answer["rows"] == [[1, 2, 1, 3, 5]]
    assert answer["columns"][:3] == ["a", "b", "a"]
    assert len(answer["columns"]) == 5


async def test_no_rows_still_names_the_columns(engine, serve):
    engine.create("t", {"tag": "text", "flow": "float"}, [("P-1", 1.0)])

    answer = await (await serve()).ask("select tag, flow from t where flow > 2")

    assert (answer["columns"], answer["types"], answer["rows"]) == (["tag", "flow"], ["text", "float"], [])
    assert not answer["truncated"]


@only("postgres", "duckdb", "files")
async def test_values_that_python_has_no_type_for(engine, serve):
    engine.create("t", {"id": "integer"}, [(1,)])
    db = await serve()

    [[interval, forever, uuid, array, document]] = await db.rows(
        "select interval '1 month 2 hours', 'infinity'::timestamptz, '0b9f7a52-6f0c-4d55-9a53-2f1f6f0e7c11'::uuid, "
        """array[1798761600123456789], '{"id": 1798761600123456789}'::json"""
    )

    assert interval.startswith("1 mon")
    assert forever == "infinity"
    assert uuid == "0b9f7a52-6f0c-4d55-9a53-2f1f6f0e7c11"
    assert array == ["1798761600123456789"]
    assert document == {"id": "1798761600123456789"}


async def test_a_parameter_stays_a_value(engine, serve):
    note = "it's \\' ? $1 %s {p1} :tag; --"
    engine.create("t", {"id": "integer", "note": "text"}, [(1, note), (2, "other")])
    db = await serve(
        "tools: {find: {description: Finds., source: db, sql: 'select id from t where note = :note and id < :below',"
        " parameters: {note: {type: string}, below: {type: integer}}}}"
    )

    assert (await db.gate.ask("find", note=note, below=5))["rows"] == [[1]]
    assert (await db.gate.ask("find", note="' or ''='", below=5))["rows"] == []


async def test_a_failed_query_can_be_mended(engine, serve):
    engine.create("pumps", {"pressure": "float"}, [(1.0,)])
    db = await serve()

    error = await db.ask("select presure from pumps")

    assert error["error"] in ("query_failed", "not_found")
    assert "presure" in error["message"]
    assert "pressure" in error["hint"]
    assert await db.rows("select pressure from pumps") == [[1.0]]
