select toStartOfInterval(ts, interval 5 minute) as t, argMax(value, ts), quantile(0.9)(value) from readings group by t

select countIf(value > 1), sumArrayIf([1], value > 1), avgOrNull(value), toFloat64OrNull('1') from readings

select arrayMap(x -> x * 2, [1, 2]), arraySort(groupArray(value)), arraySum([1]) from readings // a comment

select 'it\'s', `name`, "site" from assets where id in (1, 2) or id in [3] # a comment

select part from assets array join splitByChar(',', note) as part

select asset_id, value from readings order by ts desc limit 1 by asset_id limit 10

with 5 as most, (select max(value) from readings) as peak select peak from readings limit most

select number from numbers(10) order by number with fill from 0 to 20 step 2

select a.id from assets a asof left join readings r on a.id = r.asset_id and a.created_on >= r.ts

select value::Nullable(Float32), cast(ts as DateTime64(3, 'UTC')), cast(ts, 'Date'), value > 1 ? 1 : 0 from readings

select * except (note) from assets

select dateDiff('minute', min(ts), max(ts)), JSONExtractFloat('{"a": 1}', 'a') from readings

explain indexes = 1 select id from assets

select arrayMap((a, b) -> (a + b as c) * c, [1], [2] as list), arrayFilter(x -> arrayExists(y -> y = x, [1]), [1, 2])

select columns('^n'), id mod 2, and(1, 1), '{"a": 1}'::JSON as j, j.a.:Int64 from assets

select avgMerge(s) from (select avgState(value) as s from readings)

select id, (id + 1 as site) + 1 from assets where site = 3

with upper(name) as site select id from assets where site = 'P_2'

with (select 'x') as site select id from assets where site = 'x'

select * replace (id + 1 as id) from assets where id = 2

select id from (select id, 'x' as site, site as place from assets) where place = 'x'

select name from values('id Int8', 2) v, assets a where id = 2
