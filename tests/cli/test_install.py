import json
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from mcp import Client, StdioServerParameters

from plantgate.cli import main
from plantgate.onboarding.hosts import HOSTS, host_file


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for variable in ("XDG_CONFIG_HOME", "APPDATA", "LOCALAPPDATA", "CLAUDE_CONFIG_DIR"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "home")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("n\n7\n")
    (tmp_path / "plantgate.yaml").write_text("sources: {s: {files: {t: t.csv}}}")
    return tmp_path / "home"


def install(*arguments):
    return CliRunner().invoke(main, ["install", *arguments])


def file_of(host, content=None):
    file = host_file(host, sys.platform, Path.home(), {})
    if content is not None:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content, encoding="utf-8")
    return file


@pytest.mark.parametrize(
    ("host", "platform", "path"),
    [
        ("claude-desktop", "win32", "AppData/Roaming/Claude/claude_desktop_config.json"),
        ("claude-desktop", "darwin", "Library/Application Support/Claude/claude_desktop_config.json"),
        ("claude-desktop", "linux", ".config/Claude/claude_desktop_config.json"),
        ("claude-code", "win32", ".claude.json"),
        ("cursor", "darwin", ".cursor/mcp.json"),
        ("vscode", "win32", "AppData/Roaming/Code/User/mcp.json"),
        ("vscode", "darwin", "Library/Application Support/Code/User/mcp.json"),
        ("vscode", "linux", ".config/Code/User/mcp.json"),
    ],
)
def test_where_each_host_keeps_its_servers(home, host, platform, path):
    assert host_file(host, platform, home, {}) == home / path


def test_the_packaged_claude_desktop_has_a_folder_of_its_own(home):
    packaged = home / "AppData/Local/Packages/Claude_abc/LocalCache/Roaming/Claude"
    packaged.mkdir(parents=True)
    assert host_file("claude-desktop", "win32", home, {}).parent == packaged


@pytest.mark.parametrize("host", HOSTS)
def test_other_entries_are_kept_and_backed_up(host, tmp_path):
    key = "servers" if host == "vscode" else "mcpServers"
    before = {"theme": "dünkel", key: {"other": {"env": {"TOKEN": "hush"}}}}
    file = file_of(host, json.dumps(before))
    file.chmod(0o640)
    mode = file.stat().st_mode

    dry = install(host, "--dry-run").output
    assert "plantgate.yaml" in dry and "hush" not in dry
    assert list(file.parent.iterdir()) == [file] and json.loads(file.read_bytes()) == before

    assert install(host).exit_code == 0
    assert "already registered" in install(host).output
    after = json.loads(file.read_bytes())
    assert after[key].pop("plantgate")["args"][-1] == str(tmp_path / "plantgate.yaml")
    [backup] = file.parent.glob("*.bak")
    assert after == before == json.loads(backup.read_bytes())
    assert file.stat().st_mode == mode


@pytest.mark.anyio
async def test_the_entry_starts_a_server_that_answers_from_any_folder(home):
    install("cursor")
    entry = json.loads(file_of("cursor").read_bytes())["mcpServers"]["plantgate"]
    async with Client(StdioServerParameters(command=entry["command"], args=entry["args"], cwd=home)) as client:
        answer = await client.call_tool("execute_sql_query", {"query": "select n from t"})
    assert answer.structured_content["rows"] == [[7]]


@pytest.mark.parametrize("content", ['{\n// mine\n"servers": {}}', "[]", '{"servers": 1}'])
def test_a_file_that_cannot_be_rewritten_safely_is_left_alone(content):
    file = file_of("vscode", content)
    result = install("vscode")
    assert (result.exit_code, '"command"' in result.output, file.read_text()) == (1, True, content)


def test_no_secret_reaches_the_host(tmp_path, monkeypatch):
    monkeypatch.setenv("ERP_PASSWORD", "hush-hush")
    (tmp_path / "plantgate.yaml").write_text(
        'sources: {erp: {url: "postgresql://db/erp", password: "${ERP_PASSWORD}"}}'
    )
    output = install("claude-code").output
    assert "plantgate secret erp" in output
    assert "hush" not in output + file_of("claude-code").read_text()


def test_a_config_with_roles_needs_one(tmp_path):
    (tmp_path / "plantgate.yaml").write_text(
        "sources: {erp: {url: 'sqlite:///a.db'}}\nroles: {customer: {tables: {erp.t: {where: 'owner = :tenant'}}}}"
    )
    assert "--claim tenant=VALUE" in install("cursor", "--role", "customer").output
    assert "--role" in install("cursor").output
    assert "Did you mean customer?" in install("cursor", "--role", "custmer").output
    assert not file_of("cursor").exists()
    install("cursor", "--name", "acme", "--role", "customer", "--claim", "tenant=acme")
    arguments = json.loads(file_of("cursor").read_bytes())["mcpServers"]["acme"]["args"]
    assert arguments[-4:] == ["--role", "customer", "--claim", "tenant=acme"]
