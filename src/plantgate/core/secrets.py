"""The last line of defence for credentials: text that leaves the process passes through `redact`."""

from urllib.parse import quote

_known: list[str] = []


def remember_secret(secret: str) -> None:
    spellings = {secret, quote(secret, safe=""), repr(secret)[1:-1]} - {""}
    # Longest first, so that a secret which contains another is not left half shown.
    _known[:] = sorted({*_known, *spellings}, key=len, reverse=True)


def redact(text: str) -> str:
    for secret in _known:
        text = text.replace(secret, "***")
    return text
