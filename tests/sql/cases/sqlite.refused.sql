-- load_extension
select load_extension('x')

-- readfile
select id from assets order by readfile(name)

-- writefile
select [writefile]('x', 'y')

-- pragma_table_info
select * from pragma_table_info('assets')

-- system catalog
select * from pragma_database_list

-- system catalog
select * from sqlite_master

-- system catalog
select * from 'sqlite_master'

-- system catalog
select 1 union select 2 limit (select count(*) from sqlite_master)

-- after IN
select 1 in secrets

-- after IN
select 1 not in main.secrets

-- after IN
select 1 in 'secrets'

-- total
select * from total()

-- VACUUM
vacuum into 'copy.db'

-- REPLACE
replace into assets (id) values (1)

-- More than one statement
select '\'; delete from assets --'

-- More than one statement
select 1 /* /* */ ; delete from assets /* */

-- parameter
select ?1

-- parameter
select $a(')

select 1 from assets, readings on (select 1 from secrets)
