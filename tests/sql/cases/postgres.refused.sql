-- FOR UPDATE
select * from assets for update

-- FOR UPDATE
select * from (select * from assets for key share) a

-- pg_read_file
select pg_read_file('PG_VERSION')

-- pg_read_file
select "pg_read_file"('PG_VERSION')

-- pg_ls_dir
select * from pg_catalog.pg_ls_dir('.')

-- pg_ls_dir
select * from assets, lateral pg_ls_dir(name)

-- pg_ls_dir
select * from rows from (generate_series(1, 2), pg_ls_dir('.'))

-- pg_advisory_lock
select id from assets order by pg_advisory_lock(id)

-- set_config
select set_config('default_transaction_read_only', 'off', false)

-- query_to_xml
select query_to_xml('select 1', true, true, '')

-- ts_stat
select * from ts_stat('select 1')

-- nextval
select id from assets limit nextval('ids')

-- dblink
select * from dblink('', 'select 1') t(a int)

-- other.lower
select other.lower(name) from assets

-- pg_advisory_lock
select (id).pg_advisory_lock from assets

-- pg_advisory_lock
select (array[id])[1].pg_advisory_lock from assets

-- pg_read_file
select t.pg_read_file from unnest(array['PG_VERSION']) t

-- pg_read_file
select t.pg_read_file, 1 as pg_read_file from unnest(array['PG_VERSION']) t

-- pg_read_file
select pg_read_file.pg_read_file from jsonb_array_elements_text('["PG_VERSION"]') pg_read_file

-- pg_read_file
select (select x from (select 1 as pg_read_file) t, (select t.pg_read_file as x) u) from unnest(array['PG_VERSION']) t

-- pg_column_size
select t.pg_column_size from assets t

-- OPERATOR
select 1 operator(other.+) 2

-- regclass
select 'secrets'::regclass

-- secrets
select to_jsonb(json_populate_record(null::secrets, '{}'))

-- secrets
select cast(null as secrets[])

-- secrets
select * from json_to_record('{}') x(a secrets)

-- system catalog
select * from pg_shadow

-- system catalog
select 1 union select 2 limit (select count(*) from pg_catalog.pg_class)

-- system catalog
values ((select count(*) from pg_class))

-- system catalog
select * from (table pg_class) t

-- system catalog
with pg_class as (select * from pg_class) select * from pg_class

-- system catalog
with a as (select * from pg_class), pg_class as (select 1) select * from a

-- system catalog
with "PG_CLASS" as (select 1) select * from pg_class

-- More than one statement
select E'\'', '\'; delete from assets --'

-- More than one statement
select 1 --
; delete from assets

-- pg_sleep
select E'a'
'\' ', pg_sleep(1) --'

-- pg_sleep
select 1 as a$$, pg_sleep(1), 2 as b$$

-- Unicode escapes
select U&"pg_sl\0065ep"(1)

-- DELETE
explain analyze delete from assets

-- parameter
select $1

-- DO
do $$ begin delete from assets; end $$

-- SHOW
show all

-- comment
select E'a' /* blanked */
'\' ', pg_sleep(1) --'

-- image
select null::image

-- pg_column_size
select s.pg_column_size from (select pg_column_size::text || 'x' from (select 1 as pg_column_size) t) s

-- pg_column_size
select s.pg_column_size from (select pg_column_size ->> 'a' from (select '{}'::json as pg_column_size) t) s

-- A string after a name
select json_object(secrets '(1,a)')

-- pg_read_file
select xmlelement(name a, xmlattributes(pg_read_file('x') as b))
