from datetime import timedelta
from textwrap import dedent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plantgate.config.load import load_config
from plantgate.config.settings import Config
from plantgate.core.errors import SetupError

PASSWORD = "a@b#c/d%41;e}$f g"
SOURCE = "sources: {erp: {url: 'sqlite:///a.db'}}\n"


@pytest.fixture
def load(tmp_path):
    def load_text(text, encoding="utf-8"):
        (tmp_path / "plantgate.yaml").write_text(dedent(text), encoding=encoding)
        return load_config(tmp_path / "plantgate.yaml")

    return load_text


def test_defaults_and_paths_are_relative_to_the_file(load, tmp_path):
    config = load(SOURCE)
    assert config.sources["erp"].database_file == tmp_path / "a.db"
    assert (config.state, config.audit) == (tmp_path / ".plantgate", tmp_path / ".plantgate/audit.jsonl")
    assert (config.limits.rows, config.limits.timeout, config.zone.key) == (200, timedelta(seconds=30), "UTC")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(load, encoding):
    assert load("instructions: Kühler\r\n", encoding).instructions == "Kühler"


@pytest.mark.parametrize("text", ["no", "12:30", "007", "2026-03-01", "1_000"])
def test_yaml_does_not_retype_text(load, text):
    assert load(f"auth: {{local: {{claims: {{tenant: {text} }}}}}}").auth.local.claims == {"tenant": text}


@pytest.mark.parametrize("reference", ["${ERP_PASSWORD}", "${file:secret.txt}"])
def test_secrets_come_from_outside_and_are_never_shown(load, tmp_path, monkeypatch, reference):
    monkeypatch.setenv("ERP_PASSWORD", PASSWORD)
    (tmp_path / "secret.txt").write_text(PASSWORD + "\r\n  \n")
    config = load(f"sources: {{erp: {{url: 'postgresql://reader@localhost/erp', password: '{reference}'}}}}")
    assert config.sources["erp"].login == ("reader", PASSWORD)
    assert PASSWORD not in repr(config)


def test_an_empty_secret_file_is_named(load, tmp_path):
    (tmp_path / "secret.txt").write_text("\n")
    with pytest.raises(SetupError, match=r"secret\.txt is empty"):
        load("sources: {erp: {url: 'postgresql://reader@localhost/erp', password: '${file:secret.txt}'}}")


def test_a_secret_is_never_expanded_into_what_the_model_reads(load, monkeypatch):
    monkeypatch.setenv("ERP_PASSWORD", PASSWORD)
    assert load("instructions: ${ERP_PASSWORD}").instructions == "${ERP_PASSWORD}"


def test_state_in_postgresql(load):
    assert load("state: postgresql://gate@localhost/state").state.engine == "postgres"


@pytest.mark.parametrize(
    ("text", "line", "says"),
    [
        (SOURCE + "timezon: UTC", 2, "Did you mean timezone?"),
        (SOURCE + "timezone: Europe/Berln", 2, "Europe/Berlin"),
        (SOURCE + "limits:\n  timeout: 30", 3, "30s"),
        (SOURCE + "limits:\n  rows: 0", 3, "greater than or equal to 1"),
        (SOURCE + "plant:\n  assets:\n    source: erp", 3, "Add `sql:`"),
        (SOURCE + "plant:\n  assets:\n    sql: select 1\n    source: erpp", 5, "Did you mean erp?"),
        (SOURCE + "plant:\n  telemetry:\n    - source: erp\n      sql: x\n      maxage: 1m", 6, "max_age"),
        (SOURCE + "plant:\n  telemetry:\n    source: erp", 3, "Expected a list"),
        (SOURCE + "roles: {a: {}}\nauth:\n  local: {role: b}", 4, "no role called b"),
        (SOURCE + "auth:\n  local:\n    claims: {a: {b: c}}", 4, "claims.a"),
        (SOURCE + "resources: {guide: missing.md}", 2, "no file"),
        (SOURCE + "state: mysql://localhost/x", 2, "postgresql://"),
        (SOURCE + "sources: {}", 2, "twice"),
        ("sources:\n  erp:\n    url: x\n    pasword: y", 4, "Did you mean password?"),
        ("sources:\n  erp:\n    url: postgress://localhost/x", 2, "postgres"),
        ("sources:\n  erp:\n    url: ${NOT_SET_ANYWHERE}", 3, "NOT_SET_ANYWHERE is not set"),
        ("sources:\n  my erp: {url: 'sqlite:///a.db'}", 2, "Rename it"),
        ("sources:\n\terp: 1", 2, "spaces"),
        ('sources:\n  a: {files: {t: "C:\\data\\x.csv"}}', 2, "single quotes"),
        (SOURCE + "limits:\n\xa0\xa0rows: 5", 3, "no-break space"),
        (SOURCE + "limits:\n  rows:\xa05", 3, "no-break space"),
        (SOURCE + "limits:\n  timeout:", 3, "has no value"),
        ("sources:\n  a: {files: {t: {path: x.csv, time_format: dd/mm/yyyy}}}", 2, "%d/%m/%Y"),
        ("", 1, "plantgate init"),
    ],
)
def test_an_error_names_the_line_and_the_fix(load, text, line, says):
    with pytest.raises(SetupError) as error:
        load(text)
    assert str(error.value).startswith(f"plantgate.yaml:{line}: ")
    assert says in str(error.value)


def test_all_problems_are_reported_at_once(load):
    with pytest.raises(SetupError) as error:
        load("timezon: UTC\nlimits: {rows: many}")
    assert len(str(error.value).splitlines()) == 2


@pytest.mark.parametrize(
    "source",
    [
        "url: postgresql://reader:MARKED#1@localhost/erp",
        "url: postgresql://reader:MARKED/1@localhost/erp",
        "url: postgresql://reader:[MARKED@localhost/erp",
        "url: MARKED:x@localhost",
        "password: *MARKED",
        "password: !MARKED x",
        "password: [MARKED]",
        "password: a\n    password: MARKED",
    ],
)
def test_an_error_never_quotes_a_password(load, source):
    with pytest.raises(SetupError) as error:
        load(f"sources:\n  erp:\n    {source}")
    assert "marked" not in str(error.value).lower()


def test_anchors_that_explode_are_refused(load):
    levels = [f"k{level}: &k{level} [{', '.join([f'*k{level - 1}'] * 10)}]" for level in range(1, 12)]
    with pytest.raises(SetupError, match="anchors"):
        load("\n".join(["k0: &k0 x", *levels]))


WORDS = [*Config.model_fields, "erp", "url", "files", "telemetry", "tables", "keys"]
PIECES = [*WORDS, ": ", "\n", "\n  ", "\n    ", "- ", "{", "}", "[", "]", ", ", "1", "null", "&a ", "*a", "? ", "<<"]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_no_text_gives_a_traceback(tmp_path_factory, text):
    file = tmp_path_factory.getbasetemp() / "any.yaml"
    file.write_text(text)
    try:
        assert load_config(file).file == file
    except SetupError as error:
        assert str(error).startswith("any.yaml")
