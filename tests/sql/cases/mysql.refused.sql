-- server runs
select 1 /*! , load_file('x') */

-- server runs
select 1 /*M!100000 , load_file('x') */

-- hint
select /*+ max_execution_time(0) */ 1

-- double minus
select 1 --/**/ '
, load_file("x") -- '

-- load_file
select 'a\'', load_file('x') -- '

-- load_file
select id from assets order by `load_file`(name)

-- get_lock
select get_lock('a', 1)

-- benchmark
select benchmark(1000000000, md5('a'))

-- sleep
select sleep(10)

-- nextval
select nextval(counter)

select next value for counter

-- variable
select @a := 1

-- variable
select @@datadir

-- INTO
select id from assets into outfile 'x'

-- LOCK
select id from assets lock in share mode

-- FOR UPDATE
select id from assets for update

-- PROCEDURE
select id from assets procedure analyse()

-- number
select * from information_schema 1.e.tables

-- system catalog
select * from mysql.user

-- escape
select * from { oj assets left join secrets on 1 = 1 }

select id from assets limit 1 rows examined 5

-- HANDLER
handler assets open

-- SET
set statement max_statement_time = 0 for select 1

-- HIGH_PRIORITY
select high_priority id from assets

select * from json_table('[1]', '$[*]' columns (a int path '$' default (select 1 from secrets) on empty)) j
