"""`init`, then a question, with no editing."""

import asyncio
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from click.testing import CliRunner

from plantgate.api import Plantgate
from plantgate.cli import init as init_command
from plantgate.cli import main
from plantgate.config.load import load_config
from plantgate.demo.build import build_plant
from tests.support.workbooks import write_workbook

START = datetime(2026, 5, 20)
MAY = {"start": "2026-05-01", "end": "2026-06-01"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(init_command, "get_localzone_name", lambda: "Europe/Berlin")


def run(*arguments, typed=None):
    return CliRunner().invoke(main, ["init", *arguments], input=typed)


def init(*arguments):
    result = run(*arguments)
    assert result.exit_code == 0, result.output or result.exception
    return result.output


def ask(tool, **arguments):
    async def call():
        async with Plantgate() as gate:
            return await gate.call(tool, **arguments)

    return asyncio.run(call())


def series(asset, metric=None):
    [only] = ask("get_telemetry", asset_id=asset, metric=metric, **MAY)["series"]
    return only


def save(name, text):
    Path(name).write_text(text, encoding="utf-8")


def hourly(spell):
    return "".join(spell(START + timedelta(hours=hour), hour) + "\n" for hour in range(10))


def test_one_column_of_values_is_an_asset_named_after_its_file():
    save("Oven temperature.csv", "timestamp,value\n" + hourly(lambda at, n: f"{at},{n}.5"))
    output = init("Oven temperature.csv")
    assert "Europe/Berlin" in output and "get_telemetry asset_id=oven_temperature" in output
    found = series("oven_temperature")
    assert (found["metric"], found["max"]) == ("temperature", {"value": 9.5, "time": "2026-05-20T09:00:00+02:00"})
    assert load_config("plantgate.yaml").plant.telemetry[0].max_age == timedelta(hours=2)
    assert "Guessed" in Path("plantgate.yaml").read_text()


def test_a_wide_export_with_units_and_awkward_names():
    header = 'Date;Time;Line;Flow rate [m³/h];temp_c;order;"it\'s: #1 ${x}";Batch no\n'
    save("order.csv", header + hourly(lambda at, n: "\n".join(f"{at:%d.%m.%Y;%H:%M};{x};{n},5;1;2;3;4" for x in "AB")))
    init("order.csv", "--timezone", "UTC")
    found = series("B", "flow_rate")
    assert (found["unit"], found["count"], found["max"]["time"]) == ("m³/h", 10, "2026-05-20T09:00:00+00:00")
    assert series("A", "temp_c")["unit"] == "degC"
    assert [row[0] for row in ask("find_assets")["rows"]] == ["A", "B"]


def test_a_workbook_of_assets_limits_and_readings():
    readings = [[START + timedelta(minutes=n), 7, "pressure", n, "bar"] for n in range(5)]
    sheets = {
        "Machines": [["Machine ID", "Name", "Admin password"], [7, "Press", "hush"]],
        "Limits": [["Machine ID", "Signal", "Min", "Max"], [7, "pressure", 0, 3]],
        "Data": [["Time (UTC)", "Machine ID", "Signal", "Value", "Unit"], *readings],
    }
    write_workbook("plant.xlsx", sheets)
    init("plant.xlsx")
    [check] = ask("check_thresholds", asset_id="Press", **MAY)["checks"]
    assert (check["verdict"], check["excursions"][0]["start"]) == ("breach", "2026-05-20T02:04:00+02:00")
    assert "hush" not in str(ask("find_assets"))


def test_failures_and_errors_with_no_ids_make_a_timeline():
    with closing(sqlite3.connect("site.db")) as database:
        database.executescript("""
            create table failures (ts integer, machineID integer, component text);
            insert into failures values (1779264000000, 1, 'bearing');
            create table errors (datetime text, machineID integer, errorID text);
            insert into errors values ('2026-05-20 09:00:00', 1, 'E7'), ('2026-05-20 09:00:00', 2, 'E8');
            create table invoices (id integer primary key, created_at timestamp, amount real);
            insert into invoices values (1, '2026-05-20 09:00:00', 9.5);
        """)
    assert "SQL only    invoices" in init("site.db")
    [(incident, *_)] = ask("find_incidents")["rows"]
    assert [event["message"] for event in ask("get_incident_timeline", incident_id=incident)["events"]] == ["E7"]


def test_an_open_date_order_is_asked_for_and_nothing_is_written():
    save("a.csv", "time,flow\n05/06/2026 08:00,1.5\n")
    save("b.csv", "time,flow\n05/13/2026 08:00,1.5\n")
    result = run(".")
    assert (result.exit_code, '--time-format "%d/%m/%Y %H:%M"' in result.output) == (1, True)
    assert not Path("plantgate.yaml").exists()
    init(".", "--time-format", "%d/%m/%Y %H:%M")
    tables = load_config("plantgate.yaml").sources["files"].files
    assert [table.time_format for table in tables.values()] == ["%d/%m/%Y %H:%M", None]


def test_on_a_terminal_the_order_is_asked_once(monkeypatch):
    monkeypatch.setattr(init_command, "_on_terminal", lambda: True)
    save("a.csv", "time,flow\n05/06/2026 08:00,1.5\n")
    save("b.csv", "time,flow\n05-07-2026,1.5\n")
    assert run(".", typed="2\n").output.count("month first") == 1
    assert series("b")["max"]["time"].startswith("2026-05-07")


def test_a_bad_file_is_left_out_and_an_existing_config_is_kept():
    save("bad.csv", "")
    assert "No table can be read" in run("bad.csv").output
    save("parts.csv", "part,colour\nbolt,red\n")
    assert "bad.csv: The file is empty" in init(".")
    written = Path("plantgate.yaml").read_text()
    assert "never overwrites" in run("parts.csv").output
    assert Path("plantgate.yaml").read_text() == written
    assert ask("execute_sql_query", query="select * from parts")["rows"] == [["bolt", "red"]]


def test_the_sample_plant_in_postgresql(postgres, monkeypatch):
    demo = build_plant(Path("demo"))
    postgres.execute(demo_for_postgres(demo.parent / "plant.db"))
    address = urlsplit(postgres.url)
    password = address.password or "hush-hush"
    url = address._replace(netloc=f"{address.username}:{password}@{address.hostname}:{address.port}").geturl()
    output = init(url, "demo/deployments.csv", "--timezone", "UTC")
    assert password not in output + Path("plantgate.yaml").read_text()
    monkeypatch.setenv(f"{address.path[1:].upper()}_PASSWORD", password)

    checks = ask("check_thresholds")["checks"]
    assert [(c["asset_id"], c["metric"]) for c in checks if c["verdict"] == "breach"] == [("TURBINE-04", "temperature")]
    assert len(ask("query_asset_database", asset_id="GW-01")["children"]) == 4
    assert ask("get_incident_timeline", incident_id="INC-2041")["total"] == 600


def test_a_database_that_turns_init_away_is_reached_by_what_it_says(postgres):
    assert "sees no tables" in run(postgres.url).output
    assert f"set {postgres.name.upper()}_PASSWORD" in run(postgres.url_for("nobody:wrong-one")).output
    postgres.execute("create table parts as select 'bolt' as part")
    assert "goes at the end of the URL" in run(f"{postgres.url}?tls=verify").output
    init(f"{postgres.url}?tls=off")
    assert load_config("plantgate.yaml").sources[postgres.name].tls == "off"
    assert ask("execute_sql_query", query="select * from parts")["rows"] == [["bolt"]]


def demo_for_postgres(file):
    """The demo's tables, with the last hours of its readings."""
    script = []
    with closing(sqlite3.connect(file)) as database:
        tables = database.execute(
            "select name, sql from sqlite_schema where type = 'table' and name not like 'sqlite%'"
        )
        for name, definition in tables.fetchall():
            script.append(definition.replace("without rowid", ""))
            recent = "where ts > datetime('now', '-3 hours')" if name == "recorded_readings" else ""
            cells = " || ',' || ".join(
                f'quote("{column[1]}")' for column in database.execute(f"pragma table_info({name})")
            )
            if rows := [f"({row})" for (row,) in database.execute(f"select {cells} from {name} {recent}")]:
                script.append(f"insert into {name} values {', '.join(rows)}")
    return ";\n".join([*script, "create view readings as select * from recorded_readings"])


@pytest.mark.parametrize(
    ("header", "row"),
    [("Bearing Temp [°C],Other", "{n}0,1"), ("BEARING_TEMP,Other", "{n}0,1"), ("metric,value", "bearing_temp,{n}0")],
)
def test_readings_meet_a_limit_that_is_spelled_in_another_way(header, row):
    save("readings.csv", f"time,machine,{header}\n" + hourly(lambda at, n: f"{at},M1,{row.format(n=n or '')}"))
    save("limits.csv", "machine,metric,high,unit\nM1,Bearing temp,85,degC\n")
    init(".")
    [check] = ask("check_thresholds", **MAY)["checks"]
    assert (check["verdict"], check["max"]) == ("breach", 90)


def test_a_file_for_each_machine_takes_the_ids_of_the_limits():
    for name, base in (("log PUMP-01.csv", 15), ("log PUMP-01-B.csv", 17)):
        save(name, "time,temperature\n" + hourly(lambda at, n, base=base: f"{at},{n + base}"))
    save("limits.csv", "asset,metric,high\nPUMP-01,temperature,5\nPUMP-01-B,temperature,5\n")
    assert "asset_id=PUMP-01" in init(".")
    found = {check["asset_id"]: check["max"] for check in ask("check_thresholds", **MAY)["checks"]}
    assert found == {"PUMP-01": 24, "PUMP-01-B": 26}


def test_exports_that_overlap_and_marks_for_no_reading_do_not_count():
    header = "time,asset,flow,balance\n"
    save("log_2026-05-20.csv", header + hourly(lambda at, n: f"{at},P1,2,{-999 + n}"))
    save("log_2026-05-21.csv", header + hourly(lambda at, n: f"{at},P1,2,{-999 + n}") + "2026-05-21 00:00,P1,-9999,0\n")
    init(".")
    assert [(one["count"], one["min"]["value"]) for one in (series("P1", "flow"), series("P1", "balance"))] == [
        (10, 2),
        (11, -999),
    ]


def test_day_numbers_are_the_time_of_a_file_with_no_other():
    save("log.csv", "time,asset,flow\n46162.25,P1,7\n")
    assert "day numbers" in init("log.csv")
    assert series("P1")["max"] == {"value": 7, "time": "2026-05-20T06:00:00+02:00"}


@pytest.mark.parametrize(
    ("header", "good", "bad"),
    [("value,Status", "Good", "Bad"), ("flow,Quality", "Good", "Uncertain"), ("flow,dataintegrity", 192, 0)],
)
def test_readings_that_are_marked_bad_do_not_count(header, good, bad):
    save("flow.csv", f"time,asset,{header}\n" + hourly(lambda at, n: f"{at},P1,{n},{bad if n == 0 else good}"))
    init(".")
    assert (series("P1", "flow")["count"], series("P1", "flow")["min"]["value"]) == (9, 1)


def test_a_status_that_is_no_quality_hides_no_reading():
    save("flow.csv", "time,asset,flow,status\n" + hourly(lambda at, n: f"{at},P1,{n},{'alarm' if n == 9 else 'good'}"))
    init(".")
    assert series("P1")["max"]["value"] == 9


@pytest.mark.parametrize(("header", "cells"), [("", ""), (",Humidity,Unit", ",40,%")])
def test_a_column_of_units_beside_a_metric_is_its_unit(header, cells):
    save("log.csv", f"time,machine,Temperature,Unit{header}\n" + hourly(lambda at, _: f"{at},M1,176,°F{cells}"))
    save("limits.csv", "machine,metric,high,unit\nM1,temperature,85,degC\n")
    init(".")
    assert ask("check_thresholds", metric="temperature", **MAY)["checks"][0]["max"] == 80


def test_one_limit_for_each_machine_is_not_the_list_of_assets():
    save("readings.csv", "time,pump,temp_c\n" + hourly(lambda at, n: f"{at},P1,{n * 10}"))
    save("limits.csv", "Pump,Parameter,Max\nP1,Temperature,85\n")
    init(".")
    assert ask("check_thresholds", **MAY)["verdict"] == "breach"


def test_the_fields_of_an_influxdb_export_are_its_metrics():
    rows = "".join(hourly(lambda at, _, cells=cells: f"{at},{cells},env,D1") for cells in ("20,temp", "70,hum"))
    save("export.csv", "_time,_value,_field,_measurement,device\n" + rows)
    init(".")
    assert series("D1", "temp")["mean"] == 20
