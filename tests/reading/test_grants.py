import pytest

from plantgate.config.settings import Config
from plantgate.policy.access import Policy
from plantgate.reading.grants import problems, problems_in_catalog
from plantgate.reading.reader import Author, Statement
from tests.support.engines.sqlite import Sqlite

SOURCES = {"db": {"url": "sqlite:///a.db"}, "commands": {"url": "sqlite:///a.db", "writable": True}}
ASSETS = {"assets": {"source": "db", "sql": "select tag as id from equipment"}}


def found(tables, sql="select 1", plant=ASSETS):
    config = Config.model_validate({"sources": SOURCES, "plant": plant, "roles": {"r": {"tables": tables}}})
    return "\n".join(problems(config, Policy(config), {"r": {"report": [Statement("db", sql, Author.OPERATOR)]}}))


def test_a_sound_role_has_none():
    tables = {"db.main.Equipment": {"where": "tenant = :tenant"}, "db.log": {"where": "tag in :visible_assets"}}
    assert found(tables, "with e as (select * from equipment) select * from e, log") == ""


@pytest.mark.parametrize(
    ("tables", "expected"),
    [
        ({"db.users": {"mask": ["email"]}, "db.*": {}}, "by wildcard"),
        ({"*": {"hide": ["password"]}}, "by wildcard"),
        ({"db.users": {"where": "tenant = = 1"}}, "Syntax error"),
        ({"commands.queue": {}}, "writable"),
        ({"db.log": {"where": "tag in :visible_assets"}}, "which reads db.equipment"),
        ({"db.equipment": {"where": "tag in :visible_assets"}}, "cannot use it"),
    ],
)
def test_a_mistake_is_named(tables, expected):
    assert expected in found(tables)


def test_visible_assets_need_a_mapping():
    assert "needs `plant.assets`" in found({"db.log": {"where": "tag in :visible_assets"}}, plant={})


def test_a_tool_needs_its_tables():
    assert "the tool report, which reads db.orders" in found({"db.users": {}}, "select * from users, orders")


@pytest.mark.anyio
async def test_the_catalog_shows_misspelt_names(open_gate, tmp_path):
    Sqlite(tmp_path / "a.db").execute("create table users (tenant text, email text); create table log (tag text)")
    gate = await open_gate("""
        sources: {db: {url: "sqlite:///a.db"}}
        roles:
          r: {tables: {db.usrs: {}, db.users: {mask: [emial]}, db.log: {where: "tagg = :tag"}}}
    """)
    live = gate.runtime.gate
    texts = await problems_in_catalog(live.services.databases, live.access(gate.origin("r").caller), "db")
    for text, near in zip(texts, ["db.users", "email", "tag"], strict=True):
        assert f"Did you mean {near}" in text
