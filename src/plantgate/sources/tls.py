"""What `tls`, `tls_ca`, `tls_cert` and `tls_key` mean, for every source."""

import ssl
from collections.abc import Iterator

from plantgate.config.sources import SourceSettings
from plantgate.core.errors import GateError
from plantgate.sources.failures import unavailable


def ssl_context(source: str, settings: SourceSettings) -> ssl.SSLContext | None:
    """None means no TLS. Reads certificate files, which takes a while: call it on a thread, and keep the result."""
    if settings.tls_mode == "off":
        return None
    try:
        context = ssl.create_default_context(cafile=settings.tls_ca)
    except OSError as error:
        hint = f"Set `sources.{source}.tls_ca` to a readable PEM certificate."
        raise unavailable(source, f"its certificate authority cannot be loaded: {error}", hint) from None
    if settings.tls_mode == "unverified":
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    if settings.tls_cert:
        try:
            # With no password given, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(settings.tls_cert, settings.tls_key, password="")
        except OSError as error:
            hint = f"Set `tls_cert` and `tls_key` of `sources.{source}` to a PEM certificate and its unencrypted key."
            raise unavailable(source, f"its client certificate cannot be loaded: {error}", hint) from None
    return context


def untrusted(source: str, cause: object) -> GateError:
    return unavailable(
        source,
        f"its certificate is not trusted: {cause}",
        f"Use the host name in the certificate, and trust a private authority with `sources.{source}.tls_ca`. "
        "`tls: unverified` encrypts without checking.",
    )


def no_tls(source: str, cause: object) -> GateError:
    return unavailable(
        source,
        f"no TLS connection could be made: {cause}",
        f"Turn on TLS at the server, or set `tls: off` in `sources.{source}` to send everything unencrypted. "
        "If the server wants a client certificate, set `tls_cert` and `tls_key`.",
    )


def hung_up(source: str, *, encrypted: bool) -> GateError:
    """Many servers hang up without a word on a client that speaks TLS where they do not, and the other way round."""
    cause = "the server closed the connection"
    if encrypted:
        return no_tls(source, cause)
    return unavailable(source, cause, f"If that port expects TLS, set `tls: verify` in `sources.{source}`.")


def was_reset(error: BaseException) -> bool:
    return any(isinstance(cause, ConnectionResetError) for cause in _causes(error))


def connect_failure(source: str, error: BaseException) -> GateError:
    """Tells a TLS failure from an unreachable server."""
    for cause in _causes(error):
        if isinstance(cause, ssl.SSLCertVerificationError):
            return untrusted(source, getattr(cause, "verify_message", cause))
        if isinstance(cause, ssl.SSLError):
            return no_tls(source, getattr(cause, "reason", None) or cause)
    return unavailable(source, error)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """Drivers wrap an error several times over."""
    while error:
        yield error
        error = error.__cause__ or error.__context__
