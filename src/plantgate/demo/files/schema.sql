create table equipment (
  tag text primary key, name text not null, parent_tag text references equipment (tag),
  kind text not null, tenant text not null, site text not null, status text not null
);
create table alarm_limits (
  tag text references equipment (tag), metric text, low real, high real, unit text, primary key (tag, metric)
);
create table calibration (tag text references equipment (tag), raw real, actual real, primary key (tag, raw));
create table users (
  id integer primary key, name text, email text, tenant text, password_hash text, registered_at timestamp
);
create table incidents (
  number text primary key, title text, tag text references equipment (tag), severity text,
  opened_at timestamp, closed_at timestamp
);
create table incident_events (
  id integer primary key, incident text references incidents (number), at timestamp,
  kind text, service text, message text
);
create index incident_events_by_time on incident_events (incident, at);
create table commands (id integer primary key, tag text, command text, issued_at timestamp default current_timestamp);

create table recorded_readings (
  tag text references equipment (tag), metric text, ts timestamp, value real, primary key (tag, metric, ts)
) without rowid;

-- No logger feeds this plant, so the view replays the last recorded day up to the present moment.
create table replay_days (day integer primary key, recorded_after timestamp);
create view readings as
  select tag, metric, ts, value from recorded_readings
  union all
  select tag, metric, datetime(ts, '+' || day || ' days'), value
  from replay_days cross join recorded_readings
  where day <= (select julianday('now') - julianday(recorded_after) from replay_days where day = 1)
    and ts > recorded_after
    and ts <= datetime('now', '-' || day || ' days');
