with n(i) as (select 1 union all select i + 1 from n where i < 5) select i from n

with recursive assets(i) as (select 1 union all select i + 1 from assets where i < 3) select * from assets

select id from assets where site = "north" or note = "it's; fine"

select mod(7.5, 2), 7 / 2, max(1, 2, 3), iif(id > 1, 'a', 'b'), ifnull(note, ''), printf('%05.1f', id), total(id) from assets

select [name], `site`, "note", 1 as [x;y], 2 as 'two' from assets

select '{"a": [1]}' -> '$.a', '{"a": 1}' ->> 'a', json_extract('{"a": 1}', '$.a', '$.b'), json_object('a', 1)

select e.key, e.value from json_each('[1, 2]') e

select strftime('%Y', ts), date(ts, '+1 day', 'start of month'), julianday(ts) from readings

select group_concat(name, '; '), group_concat(distinct site), count(*) filter (where id > 1) from assets

select name glob 'P*', name like 'p\%' escape '\', note is not 'a', note isnull, note not null, name collate nocase from assets

select x'41', 0x1f, 1e3, 'c:\', cast(id as numeric), cast(name as varchar(3)), trim(name, 'P'), substr(name, -2) from assets

select id == 1, id & 1, ~id, (select max(value) from readings), (id, 1) in (select 1, 1) from main.assets order by id limit 1, 2

select * from assets not indexed natural join readings

select like('P%', name), char(65, 66), round(1.25, 1), replace(name, 'P', 'Q') from assets

values (1), (2)

explain query plan select id from assets

select a.name, value from assets a, readings on asset_id = a.id and value > 10, assets b using (site)

select name, value from assets semi join readings on asset_id = id
