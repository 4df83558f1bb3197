"""What a load is asked for, and what it tells."""

from contextlib import suppress
from dataclasses import dataclass, field
from math import isfinite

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

    @property
    def missing_numbers(self) -> list[float]:
        """Compared as numbers, so that -200 also stands for -200,0."""
        numbers = []
        for value in self.missing:
            with suppress(ValueError):
                numbers.append(float(value))
        return list(filter(isfinite, numbers))


@dataclass(slots=True)
class Findings:
    """`notes` go with every answer. `remarks` are only for someone who looks at the table's description."""

    notes: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    units: dict[str, str] = field(default_factory=dict)


def unreadable(cause: str, fix: str, **details: object) -> GateError:
    """The file's content is at fault, so trying again is no use until the file or its options change.

    Where one `option` would settle it, `choices` gives that option's value for each way to read the file.
    """
    return GateError(Code.INVALID_ARGUMENTS, cause, fix, **details)


def quoted(value: str) -> str:
    """A cell, safe and short enough for a message."""
    return repr(value if len(value) <= 60 else value[:60] + "…")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
