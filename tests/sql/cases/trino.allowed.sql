select date_trunc('hour', ts), approx_percentile(value, 0.9), max_by(value, ts) from readings group by 1

select "name", 'a\', U&'\0041', try(cast(note as double)), try_cast(note as integer) from assets

select part, n from assets cross join unnest(split(note, ',')) with ordinality as t (part, n)

select transform(array[1, 2], x -> x * 2), filter(array[1], x -> x > 0), cast(row(1, 2) as row(a int, b int))

select ts at time zone 'UTC', ts - interval '1' day, timestamp '2026-01-01 00:00:00' from readings

select id from assets order by id offset 5 limit 10

select id from assets order by id fetch first 5 rows only

select json_extract_scalar(note, '$.a'), json_query(note, 'lax $.a'), cast(name as varchar(5)) from assets

select listagg(name, ',') within group (order by name), count(*) filter (where id > 1) from assets

explain (type distributed) select id from assets
