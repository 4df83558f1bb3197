"""One requested action, as the ledger keeps it."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any


class Status(StrEnum):
    PENDING = "pending_approval"
    APPROVED = "approved"
    RUNNING = "running"
    DONE = "done"
    DENIED = "denied"
    EXPIRED = "expired"
    FAILED = "failed"
    UNKNOWN = "unknown"


# The whole state machine: the statuses from which each status can be reached. Nothing leads back to
# APPROVED, so an entry starts RUNNING at most once. A runner that was only slow, and was taken for dead,
# may still replace UNKNOWN with what happened.
REACHED_FROM = {
    Status.APPROVED: {Status.PENDING},
    Status.DENIED: {Status.PENDING, Status.APPROVED},
    Status.EXPIRED: {Status.PENDING, Status.APPROVED},
    Status.RUNNING: {Status.APPROVED},
    Status.DONE: {Status.RUNNING, Status.UNKNOWN},
    Status.FAILED: {Status.APPROVED, Status.RUNNING, Status.UNKNOWN},
    Status.UNKNOWN: {Status.RUNNING, Status.UNKNOWN},
}


@dataclass(frozen=True, slots=True)
class Request:
    """What was asked for and shown to the approver. It never changes.

    `claims` are those of the caller's that their role's rules use. `assets` maps each asset parameter to
    its id and name. `challenge` is what an elicitation answer must carry back.
    """

    role: str | None
    claims: dict[str, Any]
    definition: str
    arguments: dict[str, Any]
    assets: dict[str, dict[str, Any]]
    effect: str
    destination: str
    challenge: str


@dataclass(frozen=True, slots=True)
class Entry:
    """Times are seconds since 1970.

    `lapses` is when a status that waits on someone runs out: a request or an approval expires, and a
    runner that has stopped renewing it is taken for dead. It is None once the status is final.
    """

    id: str
    caller: str
    key: str
    action: str
    target: str
    status: Status
    created: float
    lapses: float | None
    request: Request
    decided_by: str | None = None
    started: float | None = None
    notice: str | None = None
    result: Any = None

    @property
    def is_open(self) -> bool:
        """Whether a person can still stop it."""
        return self.status in (Status.PENDING, Status.APPROVED)
