"""One PostgreSQL database that every contender reads, and the SQL that each is given."""

from datetime import UTC, datetime, timedelta

ORDERS = 200_000
BATCH = 200
READINGS = 260_000
MONTH_START = datetime(2026, 1, 1, tzinfo=UTC)
MONTH_END = MONTH_START + timedelta(seconds=10 * READINGS)

# The peers have no row rules, so their SQL carries the tenant filter that Plantgate adds by itself.
TENANT = "tenant = 'acme'"
COLUMNS = "id, code, status, total, weight, placed_at"
ONE_ROW = f"select {COLUMNS} from orders where id = {{}}"
MANY_ROWS = f"select {COLUMNS} from orders where batch = {{}}"
MONTH = f"asset = 'SENSOR-1' and metric = 'temperature' and ts >= '{MONTH_START}' and ts < '{MONTH_END}'"
RAW_READINGS = f"select ts, value from readings where {MONTH} order by ts"
BUCKETS = (
    f"select date_bin('8 hours', ts, '{MONTH_START}'), min(value), avg(value), max(value), count(*) "
    f"from readings where {MONTH} group by 1 order by 1"
)

SCRIPT = f"""
create table orders as
  select n as id, n / {BATCH} as batch, case when n < {ORDERS // 2} then 'acme' else 'borealis' end as tenant,
         'order-' || n || '-x' as code, (array['open', 'shipped', 'closed'])[n % 3 + 1] as status,
         (n % 9973 / 7.0)::numeric(12, 2) as total, n % 997 / 8.0::float8 as weight,
         timestamptz '{MONTH_START}' + n * interval '1 minute' as placed_at
  from generate_series(0, {ORDERS - 1}) n;
alter table orders add primary key (id);
create index on orders (batch);

create table equipment as select 'SENSOR-' || n as tag, 'acme' as tenant from generate_series(1, 4) n;
alter table equipment add primary key (tag);
create table readings as
  select tag as asset, 'temperature' as metric, timestamptz '{MONTH_START}' + n * interval '10 seconds' as ts,
         round((70 + 9 * sin(n / 1375.0) + random())::numeric, 2)::float8 as value
  from equipment, generate_series(0, {READINGS - 1}) n order by 1, 3;
create index on readings (asset, metric, ts);
"""


def fill(database):
    database.execute(SCRIPT)
    database.execute("vacuum analyze")


def code_of(order):
    return f"order-{order}-x".encode()
