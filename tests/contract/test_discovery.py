"""A source describes its own tables, in the same words on every engine."""

import pytest

pytestmark = pytest.mark.anyio


async def test_the_catalog_has_the_tables_and_their_types(engine, serve):
    kinds = ["text", "integer", "float", "decimal", "timestamp", "date"]
    if engine.name == "clickhouse":
        kinds[kinds.index("timestamp")] = "timestamptz"
    engine.create("pumps", {f"a_{kind}": kind for kind in kinds})
    engine.create("line_1", {"line.1 temp": "float"})

    catalog = await (await serve()).source.catalog()

    tables = {table.name: table for table in catalog.tables}
    assert sorted(tables) == ["line_1", "pumps"]
    assert [(column.name, column.type) for column in tables["pumps"].columns] == [(f"a_{kind}", kind) for kind in kinds]
    assert [column.name for column in tables["line_1"].columns] == ["line.1 temp"]
    assert tables["pumps"].schema in catalog.search_path
