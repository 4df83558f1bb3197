"""The failures that every source has in common, worded once."""

from plantgate.core.errors import Code, GateError

MEND_THE_QUERY = "Mend the query and try again. describe_table lists a table's columns and their types."


class ConnectionLostError(GateError):
    """A connection broke in use. The pool drops it, and tries a read once more on a new one."""

    def __init__(self, source: str, cause: object) -> None:
        super().__init__(
            Code.SOURCE_UNAVAILABLE,
            f"The connection to source {source} was lost: {sentence(cause)}",
            "Try again shortly. Plantgate reconnects by itself.",
        )


class ServerFullError(GateError):
    """The server or the login takes no more connections. The pool makes do with those it has."""

    def __init__(self, source: str, cause: object) -> None:
        super().__init__(
            Code.SOURCE_UNAVAILABLE,
            f"Source {source} takes no more connections: {sentence(cause)}",
            f"Try again shortly. If it lasts, raise the login's limit or lower `sources.{source}.connections`.",
        )


def sentence(cause: object) -> str:
    return f"{str(cause).strip().rstrip('.') or type(cause).__name__}."


def unavailable(source: str, cause: object, hint: str | None = None) -> GateError:
    return GateError(
        Code.SOURCE_UNAVAILABLE,
        f"Source {source} is unavailable: {sentence(cause)}",
        hint
        or f"Try again shortly. If it lasts, check that the server is running and `sources.{source}.url` is right.",
    )


def login_refused(source: str, cause: object) -> GateError:
    return unavailable(source, cause, f"Check the `username` and `password` of `sources.{source}`.")


def timed_out(source: str) -> GateError:
    return GateError(
        Code.TIMEOUT,
        f"Source {source} did not answer in time, and the query was stopped.",
        "Ask for less: filter on an indexed column, narrow the time range, or aggregate.",
    )


def write_refused(cause: object) -> GateError:
    return GateError(
        Code.REFUSED,
        f"The database refused a statement that is not a plain read: {sentence(cause)}",
        "Send one SELECT.",
    )


def too_large(cause: object) -> GateError:
    return GateError(
        Code.QUERY_FAILED,
        f"The query needs too much memory: {sentence(cause)}",
        "Select fewer or shorter values, for example with substr(column, 1, 1000), or filter before you aggregate.",
    )


def query_failed(cause: object, hint: str | None = None, **facts: object) -> GateError:
    """With an `unknown_column` or `unknown_table` among the facts, the reader adds near names."""
    return GateError(Code.QUERY_FAILED, f"The query failed: {sentence(cause)}", hint or MEND_THE_QUERY, **facts)
