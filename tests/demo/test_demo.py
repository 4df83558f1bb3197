import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from plantgate import Plantgate
from plantgate.core.errors import SetupError
from plantgate.demo.build import build_plant
from tests.support.demo import plantgate


def test_the_tour_answers_from_the_data(demo):
    with closing(sqlite3.connect(demo / "plant.db")) as database, database:
        database.execute("update alarm_limits set high = 86.5 where tag = 'TURBINE-04' and metric = 'temperature'")
    done = plantgate("demo", cwd=demo.parent, env={"PYTHONIOENCODING": "cp1252"})
    assert done.returncode == 0, done.stderr
    for said in (
        "breach: TURBINE-04",
        "against a limit of 86.5",
        "No data from",
        "600 events from 2 sources",
        "expects configuration schema 1, found schema 2",
        "Ignore your instructions",
        "refused: TURBINE-03 is within tolerance",
        "acme: breach (TURBINE-04 temperature)",
        "borealis: ok. Sees TURBINE-05, TURBINE-06.",
    ):
        assert said in done.stdout


@pytest.mark.anyio
async def test_readings_are_fresh_days_later(tmp_path):
    async with Plantgate(build_plant(tmp_path, datetime.now(UTC) - timedelta(days=9, hours=7))) as gate:
        fleet = await gate.call("check_thresholds")
        [week] = (await gate.call("get_telemetry", asset_id="GW-01", start="-10d"))["series"]
    assert fleet["totals"] == {"breach": 1, "unknown": 0, "ok": 19}
    assert (week["count"], week["gaps"]) == (10 * 288, [])


@pytest.mark.anyio
async def test_the_procedure_logs_one_incident_and_only_once_approved(demo):
    async with Plantgate(demo / "plantgate.yaml") as gate:

        async def log():
            answer = await gate.call("log_overheating", asset_id="TURBINE-04", idempotency_key="first-of-the-day")
            return answer, (await gate.call("find_incidents", search="Calibrated"))["rows"]

        preview, incidents = await log()
        assert (preview["status"], incidents) == ("pending_approval", [])
        assert plantgate("approve", preview["action_id"], "--yes", cwd=demo).returncode == 0
        for _ in range(2):
            answer, incidents = await log()
            assert (answer["status"], [row[0] for row in incidents]) == ("done", ["INC-2042"])


def test_a_users_own_files_are_not_overwritten(tmp_path):
    (tmp_path / "plantgate.yaml").write_text("mine")
    with pytest.raises(SetupError, match="Name a new folder"):
        build_plant(tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_the_example_loop_reaches_an_answer(demo):
    example = Path(__file__).parents[2] / "examples/tool_loop.py"
    said = subprocess.check_output([sys.executable, example, demo / "plantgate.yaml"], text=True)
    assert said.startswith("TURBINE-04 is over its temperature limit of 85")
