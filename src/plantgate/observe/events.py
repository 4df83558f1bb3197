"""What happened, told once to whoever listens. An event holds no secret, argument or row."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from plantgate.core.caller import Origin

SECONDS_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 30)


class CallEnded(NamedTuple):
    origin: Origin
    tool: str
    outcome: str
    seconds: float
    rows: int
    details: Mapping[str, object]

    def as_record(self) -> dict[str, object]:
        origin = self.origin
        return {
            "caller": origin.caller.name,
            "role": origin.caller.role,
            "tool": self.tool,
            "outcome": self.outcome,
            "duration_ms": round(self.seconds * 1000, 3),
            "rows": self.rows,
            "transport": origin.transport,
            "protocol_version": origin.protocol_version,
            **self.details,
        }


class ConfigReloaded(NamedTuple):
    """`problem` is set when the new file was refused and the old config stays."""

    problem: str | None = None


Event = CallEnded | ConfigReloaded
Listener = Callable[[Event], None]

_listeners: list[Listener] = []


def listen(listener: Listener) -> None:
    if listener not in _listeners:
        _listeners.append(listener)


def publish(event: Event) -> None:
    for listener in _listeners:
        listener(event)
