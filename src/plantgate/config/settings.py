"""The whole config file."""

from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import Field, PrivateAttr, ValidationInfo, ValidatorFunctionWrapHandler, WithJsonSchema, field_validator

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
    state: Annotated[ConfigPath | SourceSettings, WithJsonSchema({"type": ["string", "object"]})] = Field(
        default=Path(".plantgate"), validate_default=True
    )
    """A folder for the action ledger, or a postgresql:// URL that replicas share."""
    audit: ConfigPath = Field(default=Path(".plantgate/audit.jsonl"), validate_default=True)
    """The audit trail's file."""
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

    def model_post_init(self, context: Any) -> None:
        if context and "file" in context:
            self._file, self._lines = context["file"], context["lines"]

    @field_validator("state", mode="wrap")
    @classmethod
    def _folder_or_database(cls, value: object, folder: ValidatorFunctionWrapHandler, info: ValidationInfo) -> object:
        if isinstance(value, str) and "://" in value:
            value = {"url": value}
        if not isinstance(value, dict):
            return folder(value)
        database = SourceSettings.model_validate(value | {"writable": True}, context=info.context)
        if database.engine != "postgres":
            raise ValueError("State is kept in a folder or in PostgreSQL. Give a path or a postgresql:// URL.")
        return database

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
