from plantgate.config.roles import Limits, Role
from plantgate.core.catalog import Catalog, Column, Reference, Table
from plantgate.policy.access import NOBODY, Access
from plantgate.policy.view import view_of

USERS = Table(
    "public",
    "users",
    "table",
    (Column("id", "integer", "int", primary_key=True), Column("token", "text", "text")),
    row_estimate=900,
    indexes=(("id",), ("id", "token")),
    notes=("Cell B7 held 'abc'.",),
)
ORDERS = Table(
    "public", "orders", "table", (Column("by", "integer", "int", references=Reference("public", "users", "id")),)
)
OTHERS = [Table(*name, "table", ()) for name in [("public", "PumpLog"), ("public", "pumplog"), ("old", "users")]]
CATALOG = Catalog((USERS, ORDERS, *OTHERS), ("public", "old"))


def access(**role):
    return Access("role", Role(**role), Limits())


def seen(tables):
    return {
        f"{table.schema}.{table.name}": table for table in view_of(CATALOG, "db", access(tables=tables)).catalog.tables
    }


def test_a_ruled_table_tells_nothing_of_what_is_hidden():
    users = seen({"db.users": {"where": "id = :id", "hide": ["token"]}})["public.users"]
    assert [column.name for column in users.columns] == ["id"]
    assert (users.row_estimate, users.indexes, users.notes) == (None, (("id",),), ())


def test_a_reference_to_a_hidden_table_is_left_out():
    assert seen({"db.orders": {}})["public.orders"].columns[0].references is None
    assert seen({"db.orders": {}, "db.users": {}})["public.orders"].columns[0].references


def test_a_grant_gives_one_table():
    assert list(seen({"db.USERS": {}})) == ["public.users"]
    assert list(seen({"db.pumplog": {}})) == ["public.pumplog"]
    assert list(seen({"db.old.*": {}})) == ["old.users"]
    assert not seen({"DB.users": {}, "other.*": {}})


def test_a_restricted_role_gets_no_unfiltered_table_by_wildcard():
    assert list(seen({"*": {}, "db.users": {"hide": ["token"]}})) == ["public.users"]
    assert len(seen({"db.*": {"where": "tenant = :tenant"}})) == len(CATALOG.tables)


def test_only_a_role_with_everything_has_guides_by_default():
    everything = {"tools": ["*"], "tables": {"*": {}}}
    assert access(**everything).may_read_guide("pumps")
    assert not access(**everything, resources=[]).may_read_guide("pumps")
    assert not access(tools=["*"], tables={"db.users": {}}).may_use_prompt("report")
    assert not access(**everything).may_request("restart")
    assert not NOBODY.may_approve("restart")
