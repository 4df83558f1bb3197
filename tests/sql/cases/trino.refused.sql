select * from table(system.query(query => 'delete from assets'))

select * from table(exclude_columns(input => table(secrets), columns => descriptor(id)))

with function f() returns int return 1 select f()

with session query_max_run_time = '9d' select 1

select * from other.main.assets

select * from "assets$partitions"

-- system catalog
select * from system.runtime.queries

-- placeholder
select ?

-- CALL
call system.runtime.kill_query('x', 'y')

-- EXECUTE
execute immediate 'select 1'

-- fail
select 'a\', fail('x') -- '
