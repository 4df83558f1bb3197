select `id`, "a string; with 'quotes'", 'it\'s', 'a\\' from assets # a comment

select 5 - -3, 1 -- a comment
from dual

select date_format(ts, '%Y-%m-%d'), timestampdiff(minute, min(ts), max(ts)) from readings group by 1 limit 5, 10

select date_add(now(), interval 1 day), curdate() - interval (1 + 1) week, convert(value, char) from readings

select group_concat(distinct name order by name separator '; ') from assets group by site with rollup

select json_extract(json_object('a', note), '$.a'), insert(name, 1, 2, 'x'), truncate(1.55, 1) from assets

select j.* from assets, json_table(json_array(id), '$[*]' columns (n int path '$')) as j

select id from assets where name regexp '^P' and site <=> null and id div 2 = 1

select cast(value as signed), cast(value as decimal(10, 2)), if(value > 1, 'a', 'b') from readings

select id from assets where name = 'a' collate utf8mb4_bin or binary name = 'A'

explain format=json select id from assets

values (1, 2), (3, 4)

with t (a) as (values (1)) select id from assets, t where id in (values (1), (3))

select straight_join sql_no_cache cast(id as signed int), database() from assets

select group_concat(name order by id desc separator '-' limit 1) from assets

select * from json_table('[{}]', '$[*]' columns (a int path '$.a' default '0' on empty, b int exists path '$.b')) j

select name, value from assets full join readings on asset_id = id

select id from assets use index () use index for order by () order by id
