"""What a load is asked for, and how it says that it cannot be done."""

from dataclasses import dataclass

from plantgate.core.errors import Code, GateError


@dataclass(frozen=True, slots=True)
class Options:
    """A `FileTable` without pydantic, which the loading process would take long to import."""

    time_format: str | None = None
    missing: tuple[str | int | float, ...] = ()
    decimal: str | None = None
    separator: str | None = None
    encoding: str | None = None
    header_line: int | None = None
    sheet: str | None = None
    text: tuple[str, ...] = ()
    file_column: str | None = None


def unreadable(cause: str, fix: str) -> GateError:
    """The file's content is at fault, so trying again is no use until the file or its options change."""
    return GateError(Code.INVALID_ARGUMENTS, cause, fix)


def quoted(value: str) -> str:
    """A cell, safe and short enough for a message."""
    return repr(value if len(value) <= 60 else value[:60] + "…")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
