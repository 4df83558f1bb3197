-- More than one statement
select 1; commit; delete from assets

-- More than one statement
select ';'; select 2

-- DELETE
delete from assets

-- DELETE
with g as (delete from assets returning *) select * from g

-- UPDATE
with g as (update assets set name = 'x' returning *) select * from g

-- INSERT
with g as (select 1) insert into assets (id) select * from g

-- UPDATE
/* select */ update assets set name = 'x'

-- DROP
drop table assets

-- CREATE
create table copy as select * from assets

-- TRUNCATE
truncate table assets

-- INTO
select * into copy from assets

-- ATTACH
attach 'other.db' as other

-- PRAGMA
pragma query_only = off

-- COPY
copy assets to 'assets.csv'

-- SET
set search_path = other

-- BEGIN
begin

-- CALL
call tidy_up()

-- tidy_up
select tidy_up()

-- tidy_up
select id from assets order by tidy_up(id)

-- tidy_up
select id from assets where id in (select abs(tidy_up /* */ (1)))

-- tidy_up
select * from tidy_up(1)

-- system catalog
select * from information_schema.tables

-- parameter
select * from assets where site = :site

-- _plantgate
select * from assets as _plantgate_row

-- runs into
select 1from assets
