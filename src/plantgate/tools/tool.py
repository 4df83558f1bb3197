"""What the gate needs to know of a tool, and what a tool is given."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from plantgate.config.parameters import Parameter
from plantgate.core.answer import Answer
from plantgate.core.caller import Origin
from plantgate.reading.reader import Reader, Statement

Arguments = Mapping[str, Any]


@dataclass(slots=True)
class Call:
    """One call in flight. `audit` adds fields to its audit record: never a secret or result data."""

    origin: Origin
    reader: Reader
    tools: Mapping[str, "Tool"]
    audit: dict[str, object] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Tool:
    """`run` gets validated arguments with every parameter present: one that was left out is None.

    `reads` is the operator's SQL that the tool depends on. A role with the tool must have its tables.
    """

    name: str
    title: str
    description: str
    parameters: Mapping[str, Parameter]
    output_schema: Mapping[str, Any]
    run: Callable[[Call, Arguments], Awaitable[Answer]]
    reads: tuple[Statement, ...] = ()
    is_action: bool = False
