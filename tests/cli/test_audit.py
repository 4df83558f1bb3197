import json

import pytest
from click.testing import CliRunner

from plantgate.cli import main
from tests.support.demo import plantgate

RECORDS = [
    {"v": 1, "time": "2026-03-01T22:30:00+00:00", "caller": "key:bot", "tool": "find_assets", "outcome": "ok"},
    {"v": 1, "time": "2026-03-01T23:30:00+00:00", "caller": "key:bot", "tool": "note", "outcome": "refused"},
    {"v": 1, "time": "2026-03-02T10:00:00+00:00", "caller": "oidc:\x1b[2J", "tool": "note", "outcome": "ok"},
]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "plantgate.yaml").write_text("timezone: Europe/Berlin\naudit: audit.jsonl")
    (tmp_path / "audit.jsonl").write_text("".join(json.dumps(record) + "\n" for record in RECORDS) + '{"v":1,"ti')
    return tmp_path


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        (["--caller", "bot", "--outcome", "ok"], [0]),
        (["--since", "2026-03-02", "--until", "2026-03-02T09:00"], [1]),
        (["--tool", "note", "--last", "1"], [2]),
    ],
)
def test_filters(folder, options, shown):
    lines = plantgate("audit", "--json", *options, cwd=folder).stdout.splitlines()
    assert [json.loads(line) for line in lines] == [RECORDS[index] for index in shown]


def test_the_table_is_in_local_time_and_names_a_torn_line(folder):
    done = plantgate("audit", cwd=folder)
    assert "2026-03-02 00:30:00" in done.stdout
    assert "\x1b" not in done.stdout
    assert "torn record at audit.jsonl:4" in done.stderr


def test_an_outcome_that_no_record_has_gets_those_that_some_do(folder):
    assert "The trail has: ok, refused." in plantgate("audit", "--outcome", "error", cwd=folder).stdout


def test_with_no_config_it_is_the_trail_of_servers_that_have_none(folder, monkeypatch):
    (folder / "elsewhere").mkdir()
    monkeypatch.chdir(folder / "elsewhere")
    monkeypatch.setattr("plantgate.config.targets.user_state_path", lambda *_, **__: folder)
    assert len(CliRunner().invoke(main, ["audit", "--json"]).stdout.splitlines()) == 3
    assert "No such file" in CliRunner().invoke(main, ["audit", "-c", "misspelt.yaml"]).stderr
