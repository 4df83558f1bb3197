"""The errors that a caller or an operator is meant to read."""

from enum import StrEnum


class Code(StrEnum):
    INVALID_ARGUMENTS = "invalid_arguments"
    NOT_FOUND = "not_found"
    REFUSED = "refused"
    QUERY_FAILED = "query_failed"
    TIMEOUT = "timeout"
    SOURCE_UNAVAILABLE = "source_unavailable"
    RATE_LIMITED = "rate_limited"
    CONFLICT = "conflict"
    INTERNAL = "internal"


class GateError(Exception):
    """A call that failed: `message` names the cause and `hint` the fix. `details` join the answer."""

    def __init__(self, code: Code, message: str, hint: str, **details: object) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.hint = hint
        self.details = details


class UnknownToolError(Exception):
    """The tool does not exist, or is not the caller's. The two look alike on purpose."""


class SetupError(Exception):
    """Something that the operator must mend. The text names the place, the cause and the fix."""
