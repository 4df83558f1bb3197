"""The driver's errors as ours, sorted by SQLSTATE: the server may word its messages in any language."""

import re

import asyncpg

from plantgate.core.errors import Code, GateError
from plantgate.sources import failures, tls

DRIVER_ERRORS = (asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError, OSError)

_NAME_PART = r'(?:"(?:[^"]|"")+"|[\w$]+)'
_LAST_OF_DOTTED_NAME = re.compile(rf"(?:{_NAME_PART}\s*\.\s*)*({_NAME_PART})")
_FACT_OF_STATE = {"42703": "unknown_column", "42P01": "unknown_table"}


def sqlstate(error: BaseException) -> str:
    return getattr(error, "sqlstate", None) or ""


def _message(error: BaseException) -> str:
    # Not str(error): that adds the DETAIL, which can quote whole rows.
    return str(error.args[0]) if isinstance(error, asyncpg.PostgresError) else str(error) or type(error).__name__


def connect_failure(source: str, error: Exception, *, encrypted: bool) -> GateError:
    state, message = sqlstate(error), _message(error)
    if state == "53300":
        return failures.ServerFullError(source, message)
    if state.startswith("28"):
        advice = "" if encrypted else " If the server demands encryption, set `tls: verify`."
        refusal = failures.login_refused(source, message)
        return GateError(refusal.code, refusal.message, refusal.hint + advice)
    if state == "3D000":
        return failures.unavailable(source, message, f"End `sources.{source}.url` with the name of a database.")
    # The driver has no error class of its own for a server that offers no TLS.
    if encrypted and type(error) is ConnectionError:
        return tls.no_tls(source, message)
    return tls.connect_failure(source, error)


def query_failure(source: str, error: Exception, sql: str, *, closed: bool) -> GateError:
    state, message = sqlstate(error), _message(error)
    if closed or state in ("57P01", "57P02", "57P03", "08000", "08003", "08006"):
        return failures.ConnectionLostError(source, message)
    if state == "25006":
        return failures.write_refused(message)
    if state == "42501":
        hint = f"Read something else, or have it granted to the login of source {source}."
        return GateError(Code.REFUSED, f"The database refused the query: {failures.sentence(message)}", hint)
    if state == "57014":
        return failures.timed_out(source)
    if state == "55P03":
        message = f"The query gave up waiting for a lock that another session holds in source {source}."
        return GateError(Code.TIMEOUT, message, "Try again shortly.")
    if state.startswith("40"):
        return failures.query_failed(message, "It collided with another session. Try again.")
    if state in ("53200", "53400", "54000"):
        return failures.too_large(message)
    if state in _FACT_OF_STATE:
        # The server's own hint is left out: it may suggest a name that the caller must not know.
        return failures.query_failed(message, None, **_name_at_fault(_FACT_OF_STATE[state], error, sql))
    return failures.query_failed(message, getattr(error, "hint", None))


def _name_at_fault(fact: str, error: Exception, sql: str) -> dict[str, str]:
    position = getattr(error, "position", None)
    match = _LAST_OF_DOTTED_NAME.match(sql, int(position) - 1) if position else None
    if not match:
        return {}
    name = match[1]
    return {fact: name[1:-1].replace('""', '"') if name.startswith('"') else name}
