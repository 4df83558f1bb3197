import sqlite3
from contextlib import closing

import duckdb
import pytest

from plantgate.config import targets
from plantgate.config.targets import config_for
from plantgate.core.errors import SetupError
from tests.support.workbooks import write_workbook


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(targets, "user_state_path", lambda *_, **__: tmp_path / "user state")
    return tmp_path


def tables(*named):
    return {name: table.path.name for name, table in config_for(named).sources["files"].files.items()}


def test_no_target_is_the_config_in_this_folder(folder):
    (folder / "plantgate.yaml").write_text("timezone: Asia/Tokyo")
    assert config_for([]).file == folder / "plantgate.yaml"


def test_databases_are_known_by_their_content(folder):
    with closing(sqlite3.connect(folder / "line #1 50%.db")) as database:
        database.execute("create table t (n)")
    duckdb.connect(folder / "history.db").close()
    config = config_for(["line #1 50%.db", "history.db", "postgresql://reader:hush-1@db.example/erp?sslmode=require"])
    engines = {name: source.engine for name, source in config.sources.items()}
    assert engines == {"line_1_50": "sqlite", "history": "duckdb", "erp": "postgres"}
    assert config.sources["line_1_50"].database_file == folder / "line #1 50%.db"
    assert config.audit.parent == config.state == folder / "user state"


def test_a_url_takes_the_tls_keys():
    erp = config_for(["postgresql://reader@db.example/erp?tls=unverified&application_name=a%20b"]).sources["erp"]
    assert (erp.tls_mode, erp.address.query) == ("unverified", "application_name=a%20b")


def test_files_globs_and_folders_give_the_same_tables(folder):
    names = ["2026 Limits.CSV", "flow_2026-01-01.csv", "flow_2026-01-02.csv", "pump1.csv", "pump2.csv"]
    for name in [*names, "README.txt", "photo.png"]:
        (folder / name).touch()
    expected = {"data_2026_limits": names[0], "flow": "flow_*.csv", "pump1": "pump1.csv", "pump2": "pump2.csv"}
    assert tables(*names) == tables(".") == tables(names[0], "*.csv") == expected


def test_a_pattern_never_takes_in_a_file_that_was_not_named(folder):
    for name in ("flow_2025.csv", "flow_2026.csv", "flow_private.csv"):
        (folder / name).touch()
    assert list(tables("flow_2025.csv", "flow_2026.csv")) == ["flow_2025", "flow_2026"]


def test_each_sheet_of_a_workbook_is_a_table(folder):
    write_workbook(folder / "plant.xlsx", {"Assets": [["id"]], "Alarm limits": [["id"]]})
    assert tables("plant.xlsx") == {"assets": "plant.xlsx", "alarm_limits": "plant.xlsx"}


@pytest.mark.parametrize(
    ("named", "advice"),
    [
        (["nothing.csv"], "No file matches nothing.csv"),
        (["."], "holds no data files"),
        (["a.yaml", "b.csv"], "served alone"),
        (["mqtt://broker.example"], "needs a config file"),
        (["postgresql://reader:hush/hush@db.example/erp"], "malformed"),
        (["reader:hush@db.example/erp"], "neither a file nor a URL"),
        (["jdbc:postgresql://db.example/erp?password=hush"], "neither a file nor a URL"),
    ],
)
def test_a_wrong_target_is_explained_without_its_password(named, advice):
    with pytest.raises(SetupError, match=advice) as caught:
        config_for(named)
    assert "hush" not in str(caught.value)
