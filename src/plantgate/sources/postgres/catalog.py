"""What the login can read, and whether it could write, from the system catalogs alone."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from plantgate.core.catalog import Catalog, Column, Reference, Table
from plantgate.core.query import ValueType
from plantgate.sources.base import Privileges
from plantgate.sources.postgres.types import value_type

Query = Callable[[str], Awaitable[Sequence[tuple[Any, ...]]]]

# An extension's relations, such as pg_stat_statements, are system catalogs in all but name.
# The action ledger may share a source's database, and holds every caller's arguments.
_RELATIONS = """
with recursive relation as (
  select c.oid, n.oid as namespace, n.nspname, c.relname, c.relkind, c.reltuples
  from pg_catalog.pg_class c join pg_catalog.pg_namespace n on n.oid = c.relnamespace
  where c.relkind in ('r', 'p', 'v', 'm', 'f') and not c.relispartition
    and n.nspname !~ '^(pg_|information_schema$|_?timescaledb_|toolkit_experimental$)'
    and c.relname not in ('plantgate_actions', 'plantgate_ledger')
    and pg_catalog.has_schema_privilege(n.oid, 'usage')
    and c.oid not in (select objid from pg_catalog.pg_depend
                      where classid = 'pg_catalog.pg_class'::regclass and deptype = 'e')
)"""

_TABLES = f"""{_RELATIONS}, part as (
  select r.oid as root, r.oid from relation r
  union all
  select part.root, i.inhrelid from part join pg_catalog.pg_inherits i on i.inhparent = part.oid
), size as (
  select root, sum(c.reltuples::float8) filter (where c.reltuples >= 0 and c.relkind not in ('p', 'v')) as estimate,
    count(*) filter (where c.oid <> root and c.relkind <> 'p'
                     and (c.relispartition or n.nspname = '_timescaledb_internal')) as partitions
  from part join pg_catalog.pg_class c on c.oid = part.oid join pg_catalog.pg_namespace n on n.oid = c.relnamespace
  group by root
)
select r.oid, r.nspname, r.relname, r.relkind, d.description, size.estimate::int8, size.partitions
from relation r join size on size.root = r.oid
left join pg_catalog.pg_description d
  on d.objoid = r.oid and d.classoid = 'pg_catalog.pg_class'::regclass and d.objsubid = 0
order by r.nspname, r.relname
"""

_COLUMNS = f"""{_RELATIONS}
select a.attrelid, a.attnum, a.attname, coalesce(nullif(t.typbasetype, 0), t.oid), t.typcategory,
  pg_catalog.format_type(a.atttypid, a.atttypmod), not (a.attnotnull or t.typnotnull), d.description
from relation r join pg_catalog.pg_attribute a on a.attrelid = r.oid join pg_catalog.pg_type t on t.oid = a.atttypid
left join pg_catalog.pg_description d
  on d.objoid = r.oid and d.classoid = 'pg_catalog.pg_class'::regclass and d.objsubid = a.attnum
where a.attnum > 0 and not a.attisdropped and pg_catalog.has_column_privilege(r.oid, a.attnum, 'select')
order by a.attrelid, a.attnum
"""

_INDEXES = f"""{_RELATIONS}
select i.indrelid, i.indisprimary, (i.indkey::int2[])[0:i.indnkeyatts - 1]
from relation r join pg_catalog.pg_index i on i.indrelid = r.oid where i.indisvalid
order by not i.indisprimary, i.indexrelid
"""

_FOREIGN_KEYS = """
select conrelid, pg_catalog.unnest(conkey), confrelid, pg_catalog.unnest(confkey)
from pg_catalog.pg_constraint where contype = 'f' and conparentid = 0
"""

_KINDS: dict[str, Any] = {"r": "table", "p": "table", "v": "view", "m": "materialized view", "f": "foreign table"}
_TYPE_OF_CATEGORY: dict[str, ValueType] = {"A": "array", "E": "text", "S": "text"}


async def read_catalog(query: Query) -> Catalog:
    relations = await query(_TABLES)
    attributes = await query(_COLUMNS)
    table_names = {oid: (schema, name) for oid, schema, name, *_ in relations}
    column_names = {(oid, number): name for oid, number, name, *_ in attributes if oid in table_names}
    references = {
        (oid, number): Reference(*table_names[target], column_names[target, target_number])
        for oid, number, target, target_number in await query(_FOREIGN_KEYS)
        if (target, target_number) in column_names
    }

    keys: set[tuple[int, int]] = set()
    indexes = defaultdict(list)
    for oid, primary, numbers in await query(_INDEXES):
        if primary:
            keys.update((oid, number) for number in numbers)
        if leading := _leading([column_names.get((oid, number)) for number in numbers]):
            indexes[oid].append(leading)

    columns = defaultdict(list)
    for oid, number, name, type_oid, category, declared, nullable, comment in attributes:
        kind = _TYPE_OF_CATEGORY.get(category) or value_type(type_oid)
        place = (oid, number)
        columns[oid].append(Column(name, kind, declared, nullable, place in keys, references.get(place), comment))

    tables = tuple(
        Table(schema, name, _KINDS[kind], tuple(columns[oid]), comment, estimate, partitions, tuple(indexes[oid]))
        for oid, schema, name, kind, comment, estimate, partitions in relations
        if oid in columns
    )
    [(search_path, database)] = await query("select pg_catalog.current_schemas(false), pg_catalog.current_database()")
    return Catalog(tables, tuple(search_path), database)


def _leading(names: list[str | None]) -> tuple[str, ...]:
    """An index's columns up to the first that is an expression, or that the login cannot read."""
    end = names.index(None) if None in names else len(names)
    return tuple(name for name in names[:end] if name)


_PRIVILEGES = f"""{_RELATIONS}
select
  exists (select from pg_catalog.pg_roles where rolname = current_user and (rolsuper or rolcreaterole or rolcreatedb))
  or exists (select from pg_catalog.pg_roles
             where rolname in ('pg_write_server_files', 'pg_execute_server_program')
               and pg_catalog.pg_has_role(oid, 'member'))
  or exists (select from relation where pg_catalog.has_table_privilege(oid, 'delete, truncate')
                                     or pg_catalog.has_any_column_privilege(oid, 'insert, update')),
  pg_catalog.quote_ident(pg_catalog.current_database()),
  array(select distinct pg_catalog.quote_ident(nspname) from relation order by 1)
"""


async def read_privileges(query: Query) -> Privileges:
    [(can_write, database, schemas)] = await query(_PRIVILEGES)
    lines = [
        "CREATE ROLE plantgate_reader LOGIN PASSWORD 'choose-one';",
        "ALTER ROLE plantgate_reader SET default_transaction_read_only = on;",
        f"GRANT CONNECT ON DATABASE {database} TO plantgate_reader;",
    ]
    for schema in schemas:
        lines += [
            f"GRANT USAGE ON SCHEMA {schema} TO plantgate_reader;",
            f"GRANT SELECT ON ALL TABLES IN SCHEMA {schema} TO plantgate_reader;",
        ]
    return Privileges(can_write, "\n".join(lines))
