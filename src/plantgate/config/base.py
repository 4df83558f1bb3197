"""What every section of the config has in common."""

import re
from datetime import timedelta
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    StringConstraints,
    ValidationInfo,
    WithJsonSchema,
)

from plantgate.core.suggest import did_you_mean

_DURATION = r"^(\d+(?:\.\d+)?) ?(ms|s|m|h|d)$"
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


class Section(BaseModel):
    """A validator's ValueError is shown with the file and line, so its text names the cause and the fix."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        defer_build=True,
        hide_input_in_errors=True,
    )


def _duration(value: object) -> timedelta:
    if isinstance(value, timedelta):
        return value
    match = re.match(_DURATION, str(value))
    if not match or not 0 < float(match[1]) < 100_000:
        raise ValueError(f"{value!r} is not a duration. Write a positive number and a unit: 500ms, 30s, 15m, 2h, 7d.")
    return timedelta(seconds=float(match[1]) * _SECONDS[match[2]])


def _zone(value: object) -> ZoneInfo:
    try:
        return ZoneInfo(str(value))
    except (KeyError, ValueError, OSError):
        fix = did_you_mean(str(value), available_timezones(), "Use an IANA name, such as Europe/Berlin or UTC.")
        raise ValueError(f"{value!r} is not a time zone. {fix}") from None


def config_folder(info: ValidationInfo) -> Path:
    return Path(info.context["folder"]) if info.context else Path.cwd()


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    return config_folder(info) / path.expanduser()


Duration = Annotated[timedelta, BeforeValidator(_duration), WithJsonSchema({"type": "string", "pattern": _DURATION})]
Zone = Annotated[ZoneInfo, BeforeValidator(_zone)]
ConfigPath = Annotated[Path, AfterValidator(_beside_config)]
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_-]{0,63}$")]
