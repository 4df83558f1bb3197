with recursive n(i) as (select 1 union all select i + 1 from n where i < 5) select n.i from n

select $q$x;y$q$, $$it's$$, E'a\';b', 'c:\', U&'d\0061t', 'a'
'b'

select 1 /* nested /* ; */ still a comment */ + 1

select percentile_cont(0.5) within group (order by value), mode() within group (order by asset_id) from readings

select count(*) filter (where value > 1), string_agg(distinct name, ',' order by name) from readings join assets on id = asset_id

select '{"a": {"b": [1]}}'::jsonb -> 'a' ->> 'b', '{"a": 1}'::jsonb ? 'a', '{"a": 1}'::jsonb @> '{}', '[1]'::json #>> '{0}'

select '{"a": 1}'::jsonb ?| array['a'], '{"a": 1}'::jsonb ?& array['a'], '{"a": 1}'::jsonb #- '{a}', '{"a": 1}'::jsonb @? '$.a'

select e.key, e.value from assets a, lateral jsonb_each_text(to_jsonb(a)) e

select (json_each('{"a": 1}')).key

select x.a from jsonb_to_recordset('[{"a": 1}]') as x(a int)

select g.g, u.v, u.n from generate_series(1, 2) g, unnest(array['a', 'b']) with ordinality u(v, n)

select * from rows from (generate_series(1, 2), unnest(array[3]))

select distinct on (asset_id) asset_id, value from readings order by asset_id, ts desc

select date_trunc('day', ts), extract(epoch from ts), ts at time zone 'UTC', ts + interval '1 day 2 hours' from readings

select date_bin('15 minutes', ts, timestamp '2000-01-01'), make_interval(days => 1), to_char(ts, 'HH24:MI') from readings

select (array[1, 2, 3])[2:3], array(select id from assets order by id), 1 = any(array[1]), 2 > all(select 1)

select substring(name from 1 for 2), trim(both 'x' from name), position('a' in name), overlay(name placing 'x' from 1) from assets

select name ilike 'p%', name ~* '^p', name !~ 'x', name similar to 'P%', name is distinct from note, name collate "C" from assets

select 2 ^ 3, 7 % 2, 5 # 1, |/ 4, 1e3, .5, 1::numeric(10, 2), 1::double precision, 'a'::character varying(3), b'01', x'1f'

select @ -3

select site, grouping(site), count(*) from assets group by rollup (site)

select site, name from assets group by grouping sets ((site), (name), ())

select sum(value) over w, avg(value) over (order by ts rows between 1 preceding and current row) from readings window w as (order by ts)

select s.count, s.name from (select count(*), name::text from assets group by name) s

select j.name, j.value from (assets a join readings r on r.asset_id = a.id) j

select a.name from (assets a join readings r on r.asset_id = a.id)

select public.assets.id, pg_catalog.lower(name) from public.assets

select a.id, l.value from assets a left join lateral (select r.value from readings r where r.asset_id = a.id order by r.ts limit 1) l on true

select v.column1, w.b from (values (1)) v, (values (1, 2)) w(a, b)

values (1, 'a'), (2, 'b')

table assets

select * from only assets order by id offset 1 rows fetch first 1 row with ties

with a as materialized (select id from assets) (select a.id from a order by 1 limit 1) union (select 7)

select (ts, ts) overlaps (ts, ts), row(1, 2) is not null, value between symmetric 2 and 1 from readings

select to_tsvector('english', note) @@ to_tsquery('drop'), '10.0.0.1'::inet << '10.0.0.0/8', int4range(1, 5) && int4range(2, 3) from assets

select json_build_object('a', id), json_agg(name order by name), concat_ws('-', 1, 2, 3), greatest(1, 2) from assets group by id

select id as "Select", name as update, site as delete, note as into from assets

select t.name from assets t where exists (select 1 from readings t join assets u on t.asset_id = u.id)

select current_date - current_date, age(timestamp '2020-01-01', timestamp '2019-01-01'), interval '1' day, time '10:00'

explain (costs off) select id from assets

explain verbose select id from assets

select k.k, json_object('{a,1}'), json_object(array['a'], array['b']) from jsonb_object_keys('{"a": 1}') k

select drop, s.string_agg, if from (select 1 as drop, string_agg(name, ',' order by id), 2 as if from assets) s

select current_schema()

select pg_column_size(name), pg_column_size(a.*) > 0 from assets a

select xmlelement(name asset, xmlattributes(id as tag), xmlforest(name, site as place), xmlcomment('x')) from assets
