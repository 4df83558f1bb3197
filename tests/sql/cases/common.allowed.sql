select * from assets

-- a comment first
select id from assets /* and; last */ ;

select id, created_on from assets where note = 'pressure drop; update sent'

select replace(note, '_', ' ') as spaced from assets

select id from assets where id = 1 or id = 2

select 'it''s -- no comment', 'limit 1 /*' from assets

with hot as (select asset_id from readings where value > 50) select a.name from assets a join hot h on h.asset_id = a.id

with assets as (select 1 as id) select id from assets

select id from assets union all select asset_id from readings

select asset_id, value, row_number() over (partition by asset_id order by ts) as n from readings

select site, count(*) as n, count(distinct name) as names from assets group by site having count(*) > 0 order by site

select case when id > 1 then 'many' else 'one' end as size, coalesce(note, '') as text_of_note from assets

select s.id from (select a.* from assets a) s where s.id in (select r.asset_id from readings r)
