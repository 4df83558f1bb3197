with recursive n(i) as (select 1 union all select i + 1 from n where i < 5) select n.i from n

select $q$x;y$q$, e'a\';b', 'c:\', 1_000, 7 // 2, 2 ** 3

from assets select name where id = 1

from assets

select * exclude (note) replace (upper(name) as name) from assets

select time_bucket(interval 15 minute, ts) as bucket, avg(value), median(value), quantile_cont(value, 0.9) from readings group by all order by all

select percentile_cont(0.5) within group (order by value), arg_max(ts, value), max(value, 2), list(value order by ts) from readings

select * from readings qualify row_number() over (partition by asset_id order by ts desc) = 1

select '{"a": [1]}'::json -> '$.a', '{"a": 1}' ->> 'a', {'a': id, 'b':name}.a, [1, 2, 3][1:id], map {'k': 1} from assets

select list_transform([1, 2], lambda x: x + 1), [x * 2 for x in [1, 2] if x > 1], 1 in [1, 2]

select name.lower().replace('p', 'q'), try_cast(name as integer), strftime(created_on, '%Y'), date_diff('day', created_on, created_on) from assets

select * from generate_series(1, 2) g(i), range(2), unnest([1, 2]) u(v)

select unnest([1, 2]), struct_pack(a := 1), 1::decimal(10, 2), [1]::int[], {'a': 1}::struct(a int)

select max(columns('id|name')) from assets

select a.id, r.value from assets a asof left join readings r on r.asset_id = a.id and a.created_on >= r.ts

select id from assets semi join readings on asset_id = id

select id from assets union all by name select asset_id as id from readings

select * from (select site, id from assets) pivot (count(id) for site in ('north', 'south'))

select label: name from a: assets

select first(value order by ts), lag(max(value) ignore nulls) over () from readings

explain select id from assets

unpivot readings on value into name metric value amount

select * from assets using sample 100 percent (bernoulli)

pivot readings on asset_id in (1, 2) using sum(value) order by ts limit 2 offset 1
