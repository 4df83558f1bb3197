"""The manual is run: its examples work, its links lead somewhere, and it leaves nothing out."""

import json
import re
import runpy
import shlex
import subprocess
import sys
from functools import cache
from pathlib import Path

import click
import pytest
from anyio import to_thread
from click.testing import CliRunner
from mcp import Client, StdioServerParameters

from plantgate.cli import COMMANDS, main
from plantgate.config.document import read_document
from plantgate.config.settings import Config
from plantgate.onboarding.hosts import host_file

PROJECT = Path(__file__).parents[1]
DOCS = PROJECT / "docs"
PAGES = [PROJECT / "README.md", *sorted(DOCS.glob("*.md"))]
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@cache
def text_of(page):
    return page.read_text("utf-8")


def blocks(page, *languages):
    return [(language, code) for language, code in FENCED.findall(text_of(page)) if language in languages]


def command_named(name):
    return main.get_command(click.Context(main), name)


def options_of(command):
    return {flag for option in command.params if isinstance(option, click.Option) for flag in option.opts}


def shows(printed, shown):
    """In a page, `...` stands for anything."""
    parts = (r"\s+".join(map(re.escape, part.split())) for part in shown.split("..."))
    return re.fullmatch(".*?".join(parts), printed.strip(), re.DOTALL)


@pytest.mark.anyio
async def test_the_tutorial_reaches_a_right_answer_through_the_installed_entry(tmp_path, monkeypatch):
    home, folder = tmp_path / "home", tmp_path / "empty"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr(Path, "home", lambda: home)
    for variable in ("XDG_CONFIG_HOME", "APPDATA", "LOCALAPPDATA"):
        monkeypatch.delenv(variable, raising=False)

    def follow(page):
        for language, code in blocks(page, "python", "sh", "console"):
            if language == "python":
                Path("make_exports.py").write_text(code, "utf-8")
                continue
            steps = re.split(r"(?m)^\$ ", code)[1:] if language == "console" else code.splitlines()
            for line, _, shown in (step.partition("\n") for step in steps):
                program, *words = shlex.split(line)
                if program == "python":
                    runpy.run_path(*words)
                    continue
                done = CliRunner().invoke(main, words, catch_exceptions=False)
                assert done.exit_code == 0 and shows(done.output, shown or "..."), f"{line}\n{done.output}"

    await to_thread.run_sync(follow, DOCS / "tutorial.md")

    monkeypatch.chdir(home)
    entry = json.loads(host_file("claude-desktop", sys.platform, home, {}).read_bytes())["mcpServers"]["plantgate"]
    async with Client(StdioServerParameters(**entry)) as client:
        answer = (await client.call_tool("check_thresholds", {"asset_id": "pump 2"})).structured_content
    [check] = answer["checks"]
    assert (check["asset_id"], check["verdict"], check["value"], check["high"]) == ("PUMP-02", "breach", 91.5, 85)


def test_the_python_example_runs_on_the_demo(demo):
    [(_, code)] = blocks(DOCS / "python.md", "python")
    assert subprocess.check_output([sys.executable, "-c", code], cwd=demo, text=True).startswith("not_found")


@each_page
def test_yaml_examples_fit_the_config_models(page, tmp_path):
    for _, code in blocks(page, "yaml"):
        file = tmp_path / "plantgate.yaml"
        file.write_text(re.sub(r"\$\{[^}]*\}", "secret", code), "utf-8")
        Config.model_validate(read_document(file)[0], context={"folder": tmp_path})


@each_page
def test_command_lines_parse(page):
    lines = [line.removeprefix("$ ") for _, code in blocks(page, "sh", "console") for line in code.splitlines()]
    mentions = re.findall(r"`(plantgate [^`]+)`", FENCED.sub("", text_of(page)))
    for line in [*(line for line in lines if line.startswith("plantgate ")), *mentions]:
        _, name, *words = shlex.split(re.split(r" [>|] ", line)[0], comments=True)
        if name in ("COMMAND", "--version", "--help"):
            continue
        assert name in COMMANDS, line
        if line in mentions:  # Prose leaves arguments out, or has placeholders for them.
            assert set(re.findall(r"(?<![\w=-])--[a-z-]+", line)) <= options_of(command_named(name)), line
        else:
            command_named(name).make_context(name, words)


def test_every_command_and_option_is_in_the_reference():
    shared, *sections = text_of(DOCS / "commands.md").split("\n## ")[1:]
    own = {re.match(r"`(\w+)", section)[1]: section for section in sections}
    assert list(own) == list(COMMANDS)
    for name, section in own.items():
        taken = "".join(row.split("|")[1] for row in shared.splitlines() if f"`{name}`" in row)
        documented = set(re.findall(r"`(--?[a-z-]+)", section + taken))
        assert documented == options_of(command_named(name)), name


def test_every_config_key_is_documented():
    schema = Config.model_json_schema()
    keys = {key for model in (schema, *schema["$defs"].values()) for key in model.get("properties", ())}
    manual = "\n".join(map(text_of, PAGES))
    assert not {key for key in keys if not re.search(rf"`([\w.]+\.)?{key}[`:]|[ {{\n]{key}:", manual)}


def test_every_built_in_tool_and_argument_is_documented():
    """The saved definitions are held to the real ones in cli/test_tools.py."""
    manual = "\n".join(text_of(DOCS / name) for name in ("tools.md", "telemetry.md", "sql.md"))
    tools = json.loads((DOCS / "tools.json").read_bytes())["tools"]
    names = {name for tool in tools for name in (tool["name"], *tool["inputSchema"]["properties"])}
    assert len(tools) >= 9 and not {name for name in names if not re.search(rf"`{name}\??`", manual)}


@each_page
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", FENCED.sub("", text_of(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", FENCED.sub("", text_of(target)))
            assert anchor in (re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings), link


def test_the_readme_leads_to_every_page():
    assert not [page.name for page in PAGES[1:] if f"(docs/{page.name}" not in text_of(PAGES[0])]


def test_only_one_page_has_a_table_of_limits():
    assert [page.name for page in PAGES if re.search(r"(?m)^\|(.*\|)? Limit \|", text_of(page))] == ["limits.md"]
