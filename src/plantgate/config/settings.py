"""The whole config file."""

from pathlib import Path
from zoneinfo import ZoneInfo

from pydantic import Field, PrivateAttr

from plantgate.config.actions import ActionSettings
from plantgate.config.auth import Auth
from plantgate.config.base import ConfigPath, Name, Section, Zone
from plantgate.config.http import HttpSettings
from plantgate.config.plant import PlantSettings
from plantgate.config.roles import Limits, Role
from plantgate.config.sources import SourceSettings
from plantgate.config.tools import NamedTool, Prompt

KeyPath = tuple[str | int, ...]


class Config(Section):
    timezone: Zone | None = None
    """The zone of answers, and of times typed without one. Default UTC."""
    instructions: str | None = None
    """Added to the server's own instructions."""
    state: ConfigPath | SourceSettings = Path(".plantgate")
    """A folder for the action ledger, or a postgresql:// URL that replicas share."""
    audit: ConfigPath = Path(".plantgate/audit.jsonl")
    limits: Limits = Field(default_factory=Limits)
    sources: dict[Name, SourceSettings] = Field(default_factory=dict)
    plant: PlantSettings = Field(default_factory=PlantSettings)
    tools: dict[Name, NamedTool] = Field(default_factory=dict)
    actions: dict[Name, ActionSettings] = Field(default_factory=dict)
    modules: tuple[ConfigPath, ...] = ()
    resources: dict[Name, ConfigPath] = Field(default_factory=dict)
    prompts: dict[Name, Prompt] = Field(default_factory=dict)
    roles: dict[Name, Role] = Field(default_factory=dict)
    auth: Auth = Field(default_factory=Auth)
    http: HttpSettings = Field(default_factory=HttpSettings)

    _file: Path | None = PrivateAttr(default=None)
    _lines: dict[KeyPath, int] = PrivateAttr(default_factory=dict)

    @property
    def file(self) -> Path | None:
        return self._file

    @property
    def zone(self) -> ZoneInfo:
        return self.timezone or ZoneInfo("UTC")

    @property
    def cache_folder(self) -> Path:
        """For what can be made again, such as loaded files."""
        return (self.state if isinstance(self.state, Path) else self.audit.parent) / "cache"

    def stored_zone(self, source: str) -> ZoneInfo | None:
        """The zone of a source's zone-less stamps, or None if the config does not say."""
        return self.sources[source].timezone or self.timezone

    def place(self, *keys: str | int) -> str:
        """`plantgate.yaml:12`, for a key path such as ("plant", "telemetry", 0, "sql")."""
        return place(self._file, self._lines, keys)


def place(file: Path | None, lines: dict[KeyPath, int], keys: KeyPath) -> str:
    if file is None:
        return ".".join(map(str, keys))
    nearest = next((lines[keys[:end]] for end in range(len(keys), 0, -1) if keys[:end] in lines), 1)
    return f"{file.name}:{nearest}"
