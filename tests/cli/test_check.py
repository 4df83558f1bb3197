import pytest

from tests.support.demo import plantgate
from tests.support.processes import free_port


def test_the_demo_is_sound(demo):
    done = plantgate("check", cwd=demo)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "plantgate.yaml: no problems, no warnings.")


def test_every_problem_is_reported_at_once(demo):
    config = demo / "plantgate.yaml"
    text = config.read_text()
    for old, new in (
        ("sources:\n", f"sources:\n  down: {{url: 'postgresql://reader:MARKED@127.0.0.1:{free_port()}/erp'}}\n"),
        ("ts as time, metric", "ts as stamp, metric"),
        ("select name, email, registered_at", "select name, emial, registered_at"),
        ("hide: [password_hash]", "hide: [pasword_hash]"),
    ):
        text = text.replace(old, new)
    config.write_text(text)
    done = plantgate("check", cwd=demo)
    problems = {line.split(None, 1)[1] for line in done.stdout.splitlines() if line.startswith("problem")}
    assert problems == {"source down", "plant.telemetry.0", "tool get_latest_registered_user", "role customer"}
    assert done.returncode == 1
    assert "MARKED" not in done.stdout + done.stderr


def test_a_broken_rule_is_told_once_and_so_is_a_missing_claim(demo):
    config = demo / "plantgate.yaml"
    text = config.read_text().replace('"tenant = :tenant"}', '"tenant = acme"}')
    config.write_text(text.replace("{role: engineer}", "{role: customer, claims: {tenat: acme}}"))
    told = plantgate("check", cwd=demo).stdout
    assert "1 problem, 1 warning" in told
    assert "single quotes" in told
    assert "auth.local lacks the claim tenant" in told


@pytest.mark.parametrize(
    ("columns", "name", "status", "says"),
    [
        ("kind as metric, power as value", "powr", 1, "Did you mean power?"),
        ("kind as metric, power as value", "flow", 0, "1 warning"),
        ("power", "Power", 1, "Did you mean power?"),
    ],
)
def test_a_unit_for_no_metric_is_named(tmp_path, columns, name, status, says):
    (tmp_path / "log.csv").write_text("asset,time,kind,power\nP-1,2026-03-01 06:00,power,1500\n")
    (tmp_path / "plantgate.yaml").write_text(
        "timezone: UTC\nsources: {exports: {files: {log: log.csv}}}\n"
        f"plant: {{telemetry: [{{source: exports, sql: 'select asset, time, {columns} from log',\n"
        f"  units: {{{name}: kW}}}}]}}"
    )
    done = plantgate("check", cwd=tmp_path)
    assert done.returncode == status
    assert f"plantgate.yaml:4: `units` names {name}" in done.stdout
    assert says in done.stdout


def test_the_advice_for_a_login_that_can_write_and_a_missing_index_works(postgres, tmp_path):
    postgres.execute('create table "Log" (tag text, ts timestamptz, temperature float8)')
    (tmp_path / "plantgate.yaml").write_text(
        f"sources: {{erp: {{url: '{postgres.url}'}}}}\n"
        "plant: {telemetry: [{source: erp, sql: 'select tag as asset, ts as time, temperature from \"Log\"'}]}"
    )
    done = plantgate("check", cwd=tmp_path)
    assert done.returncode == 0
    assert "grant select" in done.stdout.lower()
    postgres.execute(next(line for line in done.stdout.splitlines() if "CREATE INDEX" in line))
    assert "no problems, 1 warning." in plantgate("check", cwd=tmp_path).stdout
