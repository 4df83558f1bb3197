"""Names as they must be written in an engine's SQL, so that a model can paste them."""

import re

from plantgate.core.catalog import Catalog
from plantgate.core.errors import GateError
from plantgate.core.query import Dialect
from plantgate.sql.dialects import engine_of
from plantgate.sql.dialects.engine import words
from plantgate.sql.tokens import split

# To MySQL, a word that starts with an underscore may be a character set.
_PLAIN = re.compile(r"[A-Za-z][A-Za-z0-9_]*")

# Reserved by most engines, or by the guard's parser. A needless pair of quotes does no harm.
_RESERVED_ANYWHERE = words("""
    all alter analyze and any array as asc between both by case cast check collate column connect_by_root constraint
    create cross cube current_catalog current_date current_role current_schema current_time current_timestamp
    current_user default delete desc describe distinct drop else end escape except exists false fetch for foreign from
    full glob grant group having if ilike in inner insert intersect interval into is isnull join lateral leading left
    like limit localtime localtimestamp lock natural not notnull null offset on only or order outer over overlaps
    partition partitioned_by primary qualify references regexp returning revoke right rlike rollback rollup select
    session_user set some system_user table tablesample then to trailing true uncache union unique unnest update user
    using values when where window with xor
""")

_RESERVED: dict[Dialect, frozenset[str]] = {
    "postgres": words("""
        analyse asymmetric authorization binary collation concurrently deferrable do freeze initially placing similar
        symmetric variadic verbose
    """),
    "duckdb": words("""
        analyse anti asof asymmetric at authorization binary collation columns concurrently deferrable do force freeze
        generated initially install lambda map pivot pivot_longer pivot_wider placing positional semi show similar
        struct summarize symmetric try_cast unpack unpivot variadic verbose
    """),
    "sqlite": words("add autoincrement commit deferrable index indexed match nothing raise transaction"),
    "mysql": words("""
        accessible add asensitive before bigint binary blob call cascade change char character charset condition
        continue convert cume_dist cursor database databases day_hour day_microsecond day_minute day_second dec decimal
        declare delayed delete_domain_id dense_rank deterministic distinctrow div do_domain_ids double dual each elseif
        empty enclosed escaped exit explain first_value float float4 float8 force fulltext function generated get
        grouping groups high_priority hour_microsecond hour_minute hour_second if ignore ignore_domain_ids index infile
        inout insensitive int int1 int2 int3 int4 int8 integer iterate json_table key keys kill lag last_value lead
        leave linear lines load long longblob longtext loop low_priority manual master_demote_to_replica
        master_demote_to_slave master_ssl_verify_server_cert match maxvalue mediumblob mediumint mediumtext middleint
        minute_microsecond minute_second mod modifies no_write_to_binlog nth_value ntile numeric of optimize option
        optionally out outfile page_checksum parallel parse_vcol_expr percent_rank portion precision procedure purge
        range rank read read_write reads real recursive ref_system_id release rename repeat replace require resignal
        restrict return row row_number rows schema schemas second_microsecond sensitive separator show signal smallint
        spatial specific sql sql_big_result sql_calc_found_rows sql_small_result sqlexception sqlstate sqlwarning ssl
        starting stats_auto_recalc stats_persistent stats_sample_pages stored straight_join system terminated tinyblob
        tinyint tinytext trigger undo unlock unsigned usage use utc_date utc_time utc_timestamp varbinary varchar
        varcharacter varying vector virtual while write year_month zerofill external library sets
    """),
    "tsql": words("""
        add authorization backup begin break browse bulk cascade checkpoint close clustered coalesce commit compute
        contains containstable continue convert current cursor database dbcc deallocate declare deny disk distributed
        double dump errlvl exec execute exit external file fillfactor freetext freetexttable function go goto holdlock
        identity identity_insert identitycol if index key kill lineno load merge national nocheck nonclustered nullif of
        off offsets open opendatasource openquery openrowset openxml option percent pivot plan precision print proc
        procedure public raiserror read readtext reconfigure replication restore restrict return revert rowcount
        rowguidcol rule save schema securityaudit setuser shutdown statistics textsize top tran transaction trigger
        truncate try_convert tsequal unpivot updatetext use varying view waitfor while writetext
    """),
    "clickhouse": words("anti asof final format global inf nan prewhere sample semi settings top"),
    "trino": words("""
        current_path deallocate execute extract grouping json_array json_exists json_object json_query json_table
        json_value listagg normalize prepare recursive skip trim uescape
    """),
}


def spell(name: str, dialect: Dialect) -> str:
    """`name`, in quotes only where it needs them."""
    engine = engine_of(dialect)
    word = name.lower()
    bare = (
        _PLAIN.fullmatch(name)
        and engine.fold(name, False) == engine.fold(name, True)
        and word not in _RESERVED_ANYWHERE
        and word not in _RESERVED[dialect]
        and word not in engine.refused_words
    )
    return name if bare else engine.quote(name)


def table_names(catalog: Catalog, dialect: Dialect) -> dict[tuple[str, str], str]:
    """For each schema and table, its shortest spelling: with the schema only where the name alone would miss it."""
    schemas: dict[str, set[str]] = {}
    for table in catalog.tables:
        schemas.setdefault(table.name, set()).add(table.schema)
    names = {}
    for name, holders in schemas.items():
        found_in = next((schema for schema in catalog.search_path if schema in holders), "")
        spelled = spell(name, dialect)
        for schema in holders:
            names[schema, name] = spelled if schema == found_in else f"{spell(schema, dialect)}.{spelled}"
    return names


def name_parts(spelled: str, dialect: Dialect) -> tuple[str, ...]:
    """The parts of `schema."Table"` with their quotes taken off, or none if it is not such a name."""
    try:
        tokens = split(spelled, engine_of(dialect)).tokens
    except GateError:
        return ()
    names, dots = tokens[::2], tokens[1::2]
    well_formed = len(names) > len(dots) and all(token.word == "." for token in dots)
    if not well_formed or any(token.kind not in ("word", "quoted") for token in names):
        return ()
    return tuple(token.name for token in names)
