import pytest

from plantgate.core.catalog import Reference
from plantgate.core.errors import Code
from tests.support.sources import failure, fetch, row

pytestmark = pytest.mark.anyio


async def tables_of(source):
    return {table.name: table for table in (await source.catalog()).tables}


async def test_kinds_comments_keys_indexes_and_estimates(postgres, make_source):
    postgres.execute("""
        create domain tag as varchar(20) not null;
        create table "PumpLog" (site int, id tag, primary key (id, site));
        create table pumplog (at timestamptz, pump text, site int, labels text[], gone int,
                              foreign key (site, pump) references "PumpLog" (site, id));
        alter table pumplog drop column gone;
        create index on pumplog (pump, at) include (site);
        create index on pumplog (at, lower(pump));
        create index on pumplog (lower(pump));
        insert into "PumpLog" select n, 'P' from generate_series(1, 40) n;
        analyze "PumpLog";
        create view recent as select at from pumplog;
        create materialized view totals as select count(*) from pumplog;
        comment on view recent is 'The last shift';
        comment on column pumplog.at is 'When';
    """)

    tables = await tables_of(make_source(postgres.url))

    assert {name: (table.kind, table.comment, table.row_estimate) for name, table in tables.items()} == {
        "PumpLog": ("table", None, 40),
        "pumplog": ("table", None, None),
        "recent": ("view", "The last shift", None),
        "totals": ("materialized view", None, None),
    }
    assert [(c.type, c.primary_key, c.nullable) for c in tables["PumpLog"].columns] == [
        ("integer", True, False),
        ("text", True, False),
    ]
    at, pump, _, labels = tables["pumplog"].columns
    assert (at.comment, pump.references, labels.type) == ("When", Reference("public", "PumpLog", "id"), "array")
    assert tables["pumplog"].indexes == (("pump", "at"), ("at",))
    assert tables["PumpLog"].indexes == (("id", "site"),)


async def test_partitions_and_chunks_are_folded_into_their_parent(postgres, make_source):
    postgres.execute("""
        create table readings (day int) partition by list (day);
        do $$ begin for day in 1..730 loop
          execute format('create table readings_%s partition of readings for values in (%s)', day, day);
        end loop; end $$;
        insert into readings values (1), (1), (2);
        analyze readings_1, readings_2;

        -- Laid out as TimescaleDB lays out a hypertable.
        create table hyper (day int);
        create schema _timescaledb_internal;
        create table _timescaledb_internal._hyper_1_1_chunk () inherits (hyper);
        create schema timescaledb_information;
        create view timescaledb_information.chunks as select 1;
    """)

    tables = await tables_of(make_source(postgres.url))

    assert {name: table.partitions for name, table in tables.items()} == {"readings": 730, "hyper": 1}
    assert tables["readings"].row_estimate == 3


async def test_only_what_the_login_can_read_is_listed(postgres, make_source):
    login = f"clerk_{postgres.name}"
    postgres.execute(f"""
        create role {login} login password 'secret-1';
        create table salaries (id int primary key);
        create table users (id int references salaries, hash text);
        create index on users (hash, id);
        create schema closed;
        create table closed.plans (id int);
        grant select (id) on users to {login};
        grant select on closed.plans to {login};
    """)
    source = make_source(postgres.url_for(login), password="secret-1")

    [users] = (await source.catalog()).tables

    assert ([(column.name, column.references) for column in users.columns], users.indexes) == ([("id", None)], ())
    assert (await failure(fetch(source, "select * from salaries"))).code is Code.REFUSED


async def test_the_grant_script_makes_a_login_that_reads_and_cannot_write(postgres, make_source):
    postgres.execute('create schema "Line 1"; create table "Line 1".t (id int); insert into "Line 1".t values (1)')
    owner = await make_source(postgres.url).privileges()

    postgres.execute(owner.grant_script)

    reader = make_source(postgres.url_for("plantgate_reader"), password="choose-one")
    assert (owner.can_write, (await reader.privileges()).can_write) == (True, False)
    assert await row(reader, 'select id from "Line 1".t') == (1,)

    postgres.execute('grant update (id) on "Line 1".t to plantgate_reader')
    assert (await reader.privileges()).can_write
