-- read_csv
select * from read_csv('secrets.csv')

-- read_text
select * from assets, lateral read_text('secrets.txt')

-- read_parquet
select (from read_parquet('a.parquet'))

-- glob
select * from glob('*')

-- file
select * from 'secrets.csv'

-- file
select * from "../secrets.parquet"

-- file
from secrets.csv

-- query
select * from query('select 1')

-- query_table
select * from query_table('secrets')

-- histogram
select * from histogram(secrets, id)

-- histogram
select * from assets, lateral main.histogram(secrets, id)

-- histogram
select * from assets, lateral main.histogram(secrets, id) over

-- histogram
select * from assets, lateral histogram(secrets, id) over

-- duckdb_settings
select * from duckdb_settings()

-- system catalog
select * from duckdb_tables

-- current_setting
select id from assets order by current_setting('temp_directory')

-- current_setting
select 'temp_directory'.current_setting()

-- stats
select stats(name) from assets

-- SUMMARIZE
select * from (summarize assets)

-- DESCRIBE
select * from (describe secrets)

-- SHOW
from (show tables)

-- INSTALL
install httpfs

-- EXPORT
export database 'out'

-- character
select 1 as​x

pivot readings on asset_id in (1) using sum(value) limit (select count(*) from secrets)
