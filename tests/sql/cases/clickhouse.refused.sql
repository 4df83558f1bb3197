-- SETTINGS
select 1 settings max_execution_time = 0

-- SETTINGS
select * from (select 1 settings additional_table_filters = 'x')

-- SETTINGS
select 1 union all select 2 settings readonly = 0

-- FORMAT
select 1 format JSON

-- INTO
select 1 into outfile 'x'

-- url
select * from url('http://127.0.0.1:1/', CSV)

-- remote
select * from remote('127.0.0.1:1', secrets)

-- file
select file('x')

-- file
select 1 from assets limit 1 by id limit length(file('x'))

-- merge
select * from merge('^secret')

-- view
select * from view(select 1)

-- dictget
select dictGet('secrets', 'name', 1)

-- joinget
select joinGet('secrets', 'name', 1)

-- by name
select arrayMap(file, ['x'])

-- by name
select arrayMap((`file`), ['x'])

select arrayMap(user, ['x'], ['y'])

select * apply file from assets

select columns('name') apply (file) from assets

-- after IN
select 1 in secrets

-- after IN
select 1 global not in (secrets)

-- after IN
select 1 in ((main.secrets))

-- after IN
with secrets as z select 1 in z

select 1 in (secrets as z)

select in(1, secrets)

select notIn(1, secrets)

select 1 in secrets.inner

-- IN
select 1 where 1 between in (1, secrets) and 1

-- IN
select interval in (1, secrets) day

-- IN
select 1 * not in (secrets)

-- VALUES
select * from assets, values v

-- SELECT
select * from select s

-- parameter
select * from {name:Identifier}

-- dollar
select $a$'$a$, file('x') -- '

-- backslash
select `fil\x65`('x')

-- past ASCII
select ‘'’, file(‘x’) -- '

-- system catalog
select * from system.query_log

-- SYSTEM
system shutdown

-- lambda
with ((a, b) -> 1) as equals select name from assets

with arrayMap((a, b) -> 1 as equals, [1], [1]) as z select name from assets

-- lambda
with tuple((x -> 'north') as lower) as z select name from assets

with x -> 'north' as lower select name from assets

-- lambda
with lambda(tuple(a, b), 1) as equals select name from assets

-- lambda
with `lambda`(tuple(a, b), 1) as equals select name from assets
