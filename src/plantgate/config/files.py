"""One table of a `files` source."""

from pydantic import model_validator

from plantgate.config.base import ConfigPath, Section


class FileTable(Section):
    path: ConfigPath
    """A file or a glob."""
    time_format: str | None = None
    """How dates are spelled, in strptime codes, where the file leaves it open."""
    missing: tuple[str | int | float, ...] = ()
    """Values that mean "no reading"."""

    @model_validator(mode="before")
    @classmethod
    def _path_alone(cls, value: object) -> object:
        return {"path": value} if isinstance(value, str) else value
