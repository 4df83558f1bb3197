import pytest

from plantgate.core.errors import SetupError
from tests.support.servers import only

pytestmark = [pytest.mark.anyio, only("sqlite")]


def config(engine, sql, parameters="{}"):
    engine.create("users", {"name": "text", "since": "date"}, [("a", "2026-01-01"), ("b", "2026-02-01")])
    return f"""\
        sources: {{db: {engine.source()}}}
        tools:
          latest_users:
            description: The newest users.
            source: db
            sql: "{sql}"
            parameters: {parameters}
    """


async def test_a_default_applies_and_bounds_hold(engine, open_gate):
    sql = "select name, ':no' /* :nor */ from users order by since desc limit :count"
    gate = await open_gate(config(engine, sql, "{count: {type: integer, minimum: 1, maximum: 20, default: 1}}"))
    reply = await gate.reply("latest_users")
    assert (reply.title, reply.body["rows"]) == ("Latest users", [["b", ":no"]])
    assert len((await gate.ask("latest_users", count="2"))["rows"]) == 2
    assert "from 1 to 20" in (await gate.ask("latest_users", count=-1))["message"]


async def test_a_date_may_be_relative_but_not_nonsense(engine, open_gate):
    gate = await open_gate(
        config(engine, "select name from users where since < :day", "{day: {format: date, default: today}}")
    )
    assert (await gate.ask("latest_users"))["rows"] == [["a"], ["b"]]
    assert (await gate.ask("latest_users", day="2026-02-01"))["rows"] == [["a"]]
    assert "The argument day must be a time" in (await gate.ask("latest_users", day="2026-02-30"))["message"]


@pytest.mark.parametrize(
    ("sql", "parameters", "problem"),
    [
        ("select :cuont", "{count: {}}", r"yaml:6: .* uses :cuont, which is not a parameter. Did you mean count\?$"),
        ("select :tenant", "{}", "Declare it under `parameters`"),
        ("select ':name'", "{name: {}}", "yaml:7: .* never uses the parameter name"),
        ("select :day", "{day: {format: date, default: soon}}", "default is no time"),
        ("select :pump", "{pump: {type: asset}}", "Add `plant.assets`"),
        ("select 1 /* open", "{}", "never closed"),
    ],
)
async def test_a_mistake_is_a_config_error(engine, open_gate, sql, parameters, problem):
    with pytest.raises(SetupError, match=problem):
        await open_gate(config(engine, sql, parameters))


@pytest.mark.parametrize(
    ("condition", "hours"),
    [
        ("at >= :t", [11, 12]),
        ('logs.\\"at\\">:t', [12]),
        (":t > at", [10]),
        ("not at <= :t", [12]),
        ("(:none is null or at < :none) and at = :t", [11]),
        ("at <> :t and 1", [10, 12]),
        ("at between :t and :t", [11]),
        ("cast(strftime('%H', :t) as integer) = hour", [11]),
    ],
)
async def test_sqlite_compares_times_as_times_however_they_are_spelt(engine, open_gate, condition, hours):
    spellings = [("2026-03-01 {:02}:00:00", 0), ("2026-03-01T{:02}:00", 0), ("2026-03-01T{:02}:00:00.000Z", -1)]
    spellings += [("2026-03-01 {:02}:00:00-05:00", -6), ("2026-03-01T{:02}:00:00+0900", 8)]
    rows = [(hour, spelling.format(hour + shift)) for hour in (10, 11, 12) for spelling, shift in spellings]
    engine.create("logs", {"hour": "integer", "at": "text"}, rows)
    sql = f"select hour, count(*), :none from logs where {condition} group by hour"
    parameters = "{t: {format: date-time}, none: {format: date-time, required: false}}"
    gate = await open_gate(config(engine, sql, parameters) + "    timezone: Europe/Berlin")
    assert (await gate.ask("latest_users", t="2026-03-01T11:00"))["rows"] == [[hour, 5, None] for hour in hours]
