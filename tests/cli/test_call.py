import json
import subprocess
import sys

import pytest
from click.testing import CliRunner
from rich.console import Console

from plantgate.cli import main
from plantgate.cli.answers import sparkline
from plantgate.cli.grid import Grid, cell
from tests.support.demo import plantgate


def test_help_imports_no_server_and_no_driver():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "plantgate", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "approvals" in done.stdout
    assert not imported & {"mcp", "pydantic", "asyncpg", "duckdb", "sqlite3", "sqlglot", "starlette", "rich"}


def test_json_is_the_models_answer_for_that_caller(demo):
    done = plantgate(
        "call", "find_assets", "search=gateway", "--json", "--role", "customer", "--claim", "tenant=borealis", cwd=demo
    )
    assert [row[0] for row in json.loads(done.stdout)["rows"]] == ["GW-02"]


def test_a_series_gets_a_sparkline_and_a_chart(demo):
    done = plantgate(
        "call", "get_telemetry", "asset_id=TURBINE-04", "metric=temperature", "start=-30d", "--chart", "a.png", cwd=demo
    )
    assert "█" in done.stdout
    assert (demo / "a.png").read_bytes().startswith(b"\x89PNG")


def test_data_cannot_drive_the_terminal(demo):
    query = "select char(27) || '[2J[bold]温度' as \"[red]\""
    done = plantgate(
        "call", "execute_sql_query", "source=plant", f"query={query}", cwd=demo, env={"PYTHONIOENCODING": "cp1252"}
    )
    assert "\\x1b[2J[bold]温度" in done.stdout
    assert "[red]" in done.stdout


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["get_telemetry", "asset_id=TURBNE-04"], "Did you mean TURBINE-04"),
        (["get_telemtry"], "Did you mean get_telemetry"),
        (["find_assets", "-c", "missing.yaml"], "plantgate init"),
        (["find_assets", "--role", "custmer"], "Did you mean customer"),
        (["find_assets", "turbine"], "name=value"),
        ([], "get_incident_timeline incident_id= [max_events=]"),
    ],
)
def test_a_mistake_gets_its_fix_and_no_traceback(demo, words, says):
    done = plantgate("call", *words, cwd=demo)
    assert done.returncode in (1, 2)
    assert says in done.stderr
    assert "Traceback" not in done.stderr


def test_a_sparkline_shows_a_dip_as_well_as_a_spike():
    rows = [[0, 5, 5, 5], [1, 0, 5, 6], [2, 4, 5, 10]]
    series = {"mean": 5, "columns": ["time", "min", "mean", "max"], "rows": rows}
    assert (sparkline(series, 80), sparkline(series, 2)) == ("▅▁█", "▁█")


@pytest.mark.parametrize("width", [40, 400])
def test_no_value_is_split_at_any_width(width):
    console = Console(width=width)
    with console.capture() as captured:
        console.print(Grid([f"column{index}" for index in range(12)], [[123456789 + index for index in range(12)]]))
    assert all(str(123456789 + index) in captured.get() for index in range(12))


def test_what_all_rows_share_is_said_once_where_the_table_is_too_wide():
    console = Console(width=30)
    with console.capture() as captured:
        console.print(Grid(["id", "site", "value"], [[name, "North Ridge wind", 7.5] for name in ("T-01", "T-02")]))
        console.print(Grid(["id", "site", "value"], [[f"TURBINE-0{n}", "North Ridge wind", n] for n in (1, 2)]))
    assert (captured.get().count("North Ridge wind"), captured.get().count("site=North Ridge wind")) == (3, 1)


def test_nested_values_are_named_one_by_one():
    asset = {"id": "T-01", "parent": None, "attributes": {"site": "North Ridge"}, "gateway": {"id": "GW-01"}}
    assert cell("asset", asset).plain == "id=T-01  site=North Ridge  gateway=(id=GW-01)"


def test_a_misspelt_command_gets_a_suggestion():
    assert "Did you mean check?" in CliRunner().invoke(main, ["chekc"]).output
