from datetime import datetime
from decimal import Decimal

import duckdb
import pytest

from tests.support.sources import failure, fetch
from tests.support.workbooks import write_workbook

pytestmark = pytest.mark.anyio

READINGS = [
    ["Pump report"],
    ["time", "asset", "flow"],
    [datetime(2026, 5, 20, 8, 10), "007", 1.234],
    [datetime(2026, 5, 21), "008", "#DIV/0!"],
]


def write_parquet(path, sql):
    with duckdb.connect() as database:
        database.execute(f"copy ({sql}) to $1 (format parquet)", [str(path)])


async def test_a_workbook(files, tmp_path):
    write_workbook(tmp_path / "t.xlsx", {"Read me": [["Hello"], ["there"]], "Data": READINGS})
    source = files(t="t.xlsx", other={"path": "t.xlsx", "sheet": "Read me"}, wrong={"path": "t.xlsx", "sheet": "X"})
    result = await fetch(source, "from t")
    assert result.rows == [(datetime(2026, 5, 20, 8, 10), "007", 1.234), (datetime(2026, 5, 21), "008", None)]
    assert "'Data'" in result.notes[0] and "#DIV/0! in 1 cell" in result.notes[1]
    assert (await fetch(source, "from other")).rows == [("there",)]
    assert "Read me, Data" in (await failure(fetch(source, "from wrong"))).hint


async def test_text_that_is_called_a_workbook(read):
    assert (await read("a\tb\n1\tx\n", name="t.xls")).rows == [(1, "x")]


async def test_json_lines(read):
    content = (
        '{"id": 9007199254740993, "s": {"t": 1}}\n\n{"s": {"t": "Bad"}, "id": 2, "tags": [1.10, "a"]}\n{"id": 3, "s'
    )
    result = await read(content, name="t.jsonl")
    assert result.columns == ["id", "s.t", "tags"]
    assert result.rows == [(9007199254740993, 1, None), (2, None, '[1.10,"a"]')]
    assert "'Bad'" in result.notes[0] and "unfinished" in result.notes[1]
    assert "Line 2" in (await failure(read('{"a": 1}\n[1]\n', name="u.jsonl"))).message


async def test_parquet_files_keep_their_types(files, tmp_path):
    write_parquet(tmp_path / "a.parquet", "select 1.50::decimal(4, 2) as flow, '007' as asset")
    write_parquet(tmp_path / "b.parquet", "select 8 as asset, -9.00::decimal(4, 2) as flow")
    (tmp_path / "c.parquet").write_bytes(b"PAR1 still being written")
    result = await fetch(files(t={"path": "*.parquet", "missing": [-9], "file_column": "file"}), "from t")
    assert result.rows == [(Decimal("1.50"), "007", "a"), (None, "8", "b")]
    assert "c.parquet is unfinished" in result.notes[0] and "not in b.parquet" in result.notes[1]


async def test_a_glob_joins_files_by_column_name(files, tmp_path):
    folder = tmp_path / "Plant [old] 'ü'"
    folder.mkdir()
    (folder / "day9.csv").write_text("Asset,Flow\nA,1\n")
    (folder / "day10.csv").write_text("Export\nflow;asset;head\n2.5;B;3\n")
    (folder / "day11.csv").touch()
    (folder / "~$day9.csv").write_bytes(b"\0lock")
    result = await fetch(files(t={"path": f"{folder.name}/*.csv", "file_column": "day"}), "from t")
    assert result.rows == [("A", 1.0, None, "day9"), ("B", 2.5, 3, "day10")]


async def test_files_with_different_units_are_not_mixed(files, tmp_path):
    (tmp_path / "a.csv").write_text("tag,temp\n,°C\nA,1\n", encoding="utf-8")
    (tmp_path / "b.csv").write_text("tag,temp\n,°F\nA,1\n", encoding="utf-8")
    assert "different units" in (await failure(fetch(files(t="*.csv"), "from t"))).message
