"""What the approval flow needs of an action, whether the config or a Python function carries it out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import Any, Protocol

import orjson

from plantgate.actions.templates import Values
from plantgate.config.actions import ActionTerms
from plantgate.config.settings import Config
from plantgate.config.sources import SourceSettings
from plantgate.core.caller import Origin
from plantgate.reading.reader import Reader, Statement


class Call(Protocol):
    """The gate's call in flight."""

    origin: Origin
    reader: Reader
    tools: Mapping[str, Any]
    audit: dict[str, object]


class Action(ABC):
    """`definition` changes with anything that could change what an approval means."""

    reads: tuple[Statement, ...] = ()

    def __init__(self, name: str, terms: ActionTerms, config: Config, sources: Iterable[str], code: str = "") -> None:
        self.name = name
        self.terms = terms
        self.definition = digest(
            [
                terms.model_dump(mode="json", exclude={"description", "title"}),
                {source: _address(config.sources[source]) for source in sources},
                code,
            ]
        )

    @abstractmethod
    def destination(self, values: Values) -> str:
        """Where the effect goes, for the approver. Raises `invalid_arguments` if the values do not fit there."""

    @abstractmethod
    async def check(self, call: Call, values: Values) -> None:
        """Raises `refused` unless the preconditions hold."""

    @abstractmethod
    async def perform(self, call: Call, values: Values, action_id: str) -> object:
        """Causes the effect. A `GateError` means that it did not happen; any other exception, that it may have."""


def digest(value: object) -> str:
    return sha256(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)).hexdigest()


def _address(source: SourceSettings) -> list[object]:
    """Without the password, so that rotating one voids no approval."""
    address = source.address
    return [address.scheme, address.hostname, address.port, address.path, address.query, source.login[0]]
