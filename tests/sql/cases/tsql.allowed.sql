select top (5) [id], "name" as [x;y], N'温度', name as [a]]b] from assets order by id desc

select top 10 percent with ties id from assets order by site

select id from assets order by id offset 5 rows fetch next 10 rows only

select a.id from assets a with (nolock) join readings with (nolock) on asset_id = a.id

select dateadd(day, -7, getdate()), datediff(minute, min(ts), max(ts)), convert(varchar(10), max(ts), 120) from readings

select try_cast(note as float), cast(name as nvarchar(max)), iif(id > 1, 'a', 'b'), isnull(site, '') from assets

select a.id, r.value from assets a
outer apply (select top 1 value from readings where asset_id = a.id order by ts desc) r

select s.value from assets cross apply string_split(note, ',') s

select j.n from assets cross apply openjson(note) with (n int '$.n') j

select string_agg(name, ', ') within group (order by name) from assets

select percentile_cont(0.5) within group (order by value) over (partition by asset_id) from readings

select * from (select site, id from assets) s pivot (count(id) for site in ([north], [south])) p

with n (i) as (select 1 union all select i + 1 from n where i < 5) select i from n option (maxrecursion 0)

select number from master..spt_values where type = 'P'

select total = sum(value), max(ts at time zone 'UTC') as Größe from readings /* a /* nested */ comment */

select stuff((select ', ' + name from assets for xml path('')), 1, 2, '')

select max(value) as load from readings
