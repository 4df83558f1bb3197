-- EXEC
select 1 exec('delete from assets')

-- SHUTDOWN
select 1 shutdown

-- WAITFOR
select 1 waitfor delay '01:00'

-- DELETE
select 1 delete assets

-- USE
select 1 use master

-- SET
select 1 set rowcount 1

-- COMMIT
select 1 commit

-- TRIGGER
select 1 disable trigger all on assets

select 1 select * from secrets

select 1 (select * from secrets)

select * from assets (select * from secrets)

-- number
select 1edelete from assets

-- number
select 0xupdate assets

-- DELETE
select £delete from assets

-- unusual character
select £1

-- OPENROWSET
select * from openrowset(bulk 'x', single_clob) f

-- OPENQUERY
select * from openquery(other, 'select 1')

select * from other.plant.dbo.assets

select * from other..assets

-- NEXT VALUE FOR
select next value for counter

-- table hint
select id from assets with (updlock)

select id from assets (tablockx)

select id from assets a (tablockx)

-- HOLDLOCK
select id from assets holdlock

select id from assets option (querytraceon 8649)

-- OPTION
select id from assets option (maxdop 64)

-- INTO
select * into copied from assets

-- variable
select @@version

-- temporary table
select * from ##shared

-- escape
select {fn user()}

-- object_definition
select object_definition(1)

-- fn_get_audit_file
select * from sys.fn_get_audit_file('x', null, null)

-- system catalog
select * from sys.sql_logins
