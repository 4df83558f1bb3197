"""Where each assistant keeps its list of MCP servers, and how to add one to it."""

import json
import os
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from plantgate.core.errors import SetupError


@dataclass(frozen=True, slots=True)
class Host:
    title: str
    servers_key: str
    names_transport: bool
    next_step: str


HOSTS = {
    "claude-desktop": Host("Claude Desktop", "mcpServers", False, "Quit Claude Desktop completely and start it again."),
    "claude-code": Host("Claude Code", "mcpServers", True, "Start a new session. /mcp shows the server."),
    "cursor": Host("Cursor", "mcpServers", True, "Restart Cursor. Its MCP settings show the server."),
    "vscode": Host("VS Code", "servers", True, "In VS Code, run the command MCP: List Servers, and start it."),
}


def host_file(host: str, platform: str, home: Path, environment: Mapping[str, str]) -> Path:
    """The user's own list, which applies in every project."""
    if host == "claude-code":
        return Path(environment.get("CLAUDE_CONFIG_DIR") or home) / ".claude.json"
    if host == "cursor":
        return home / ".cursor" / "mcp.json"
    if platform == "win32":
        settings = Path(environment.get("APPDATA") or home / "AppData" / "Roaming")
    elif platform == "darwin":
        settings = home / "Library" / "Application Support"
    else:
        settings = Path(environment.get("XDG_CONFIG_HOME") or home / ".config")
    if host == "vscode":
        return settings / "Code" / "User" / "mcp.json"
    folder = settings / "Claude"
    if platform == "win32":
        # Installed as a Windows package, it reads a private copy of that folder.
        packages = Path(environment.get("LOCALAPPDATA") or home / "AppData" / "Local") / "Packages"
        folder = next(packages.glob("Claude_*/LocalCache/Roaming/Claude"), folder)
    return folder / "claude_desktop_config.json"


def server_entry(host: Host, arguments: list[str], environment: Mapping[str, str]) -> dict[str, Any]:
    """Hosts start a server in any folder and with a bare PATH, so the interpreter is named in full."""
    entry: dict[str, Any] = {"type": "stdio"} if host.names_transport else {}
    entry |= {"command": sys.executable, "args": ["-P", "-m", "plantgate", "serve", *arguments]}
    return entry | {"env": dict(environment)} if environment else entry


def read_settings(file: Path, host: Host) -> dict[str, Any]:
    try:
        settings = json.loads(file.read_text("utf-8-sig").strip() or "{}")
    except FileNotFoundError:
        settings = {}
    except (ValueError, RecursionError) as error:
        where = f" (line {error.lineno})" if isinstance(error, json.JSONDecodeError) else ""
        raise SetupError(f"{file} is not plain JSON{where}. Rewriting it would lose any comments in it.") from None
    if not isinstance(settings, dict) or not isinstance(settings.setdefault(host.servers_key, {}), dict):
        raise SetupError(f"{file} does not hold a JSON object with `{host.servers_key}` as {host.title} expects.")
    return settings


def write_settings(file: Path, settings: Mapping[str, Any]) -> Path | None:
    """Replaces the file in one step, and gives the backup of what it held."""
    # Through a link, so that a file kept among dotfiles stays there.
    file = file.resolve()
    file.parent.mkdir(parents=True, exist_ok=True)
    backup = None
    # Temporary files are private, and the host's file may hold other servers' secrets.
    with NamedTemporaryFile("w", encoding="utf-8", errors="backslashreplace", dir=file.parent, delete=False) as draft:
        draft.write(json.dumps(settings, indent=2, ensure_ascii=False) + "\n")
        draft.flush()
        os.fsync(draft.fileno())
    if file.exists():
        prefix = f"{file.name}.{datetime.now():%Y%m%d-%H%M%S}-"
        with NamedTemporaryFile(dir=file.parent, prefix=prefix, suffix=".bak", delete=False) as copy:
            copy.write(file.read_bytes())
        backup = Path(copy.name)
        shutil.copymode(file, draft.name)
    Path(draft.name).replace(file)
    return backup
